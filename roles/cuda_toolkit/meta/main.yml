---
galaxy_info:
  author: The gpufleet.nvidia maintainers
  description: Install and pin CUDA toolkits
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
