---
galaxy_info:
  author: The gpufleet.nvidia maintainers
  description: Keep NVIDIA device nodes in place across boots
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
