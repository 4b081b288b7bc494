---
galaxy_info:
  author: The gpufleet.nvidia maintainers
  description: Install, pin and load an NVIDIA driver
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
