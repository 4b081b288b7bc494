---
namespace: gpufleet
name: nvidia
version: 0.1.0
readme: README.md
authors:
  - The gpufleet.nvidia maintainers
description: Pinned NVIDIA drivers and CUDA, GPU facts, and Mesos agents that advertise their GPUs
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, nvidia, gpu, cuda, mesos]
repository: https://gpufleet.example/nvidia
build_ignore:
  - ".*"
  - "*.tar.gz"
  - Makefile
  - bench.json
  - gpufleet-report
  - molecule
  - pyproject.toml
  - requirements-dev.*
  - scripts
  - tests
