---
galaxy_info:
  author: The gpufleet.nvidia maintainers
  description: Let containers take GPUs through CDI
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
