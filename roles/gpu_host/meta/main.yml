---
galaxy_info:
  author: The gpufleet.nvidia maintainers
  description: Bring a GPU host from any state to one where its scheduler runs GPU jobs
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
