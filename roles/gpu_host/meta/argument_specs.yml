---
# Written by `make docs` from plugins/modules/plan_info.py.
argument_specs:
  main:
    short_description: Bring a GPU host from any state to one where its scheduler runs GPU jobs
    description:
      - Checks the whole wanted state against the host, then runs those of C(nvidia_driver), C(cuda_toolkit), C(gpu_devices)
        and C(mesos_agent) that have work, with their variables.
      - A converged host costs one remote execution, and a host without an NVIDIA GPU is left unchanged.
    options:
      gpu_host_scheduler:
        description:
          - The scheduler to set up. V(auto) takes the one whose agent is enabled. Slurm is not configured by this
            release.
        type: str
        choices:
          - auto
          - mesos
          - slurm
          - none
        default: auto
      gpu_host_expected_gpus:
        description:
          - How many GPUs the host should have. Fewer is a blocking finding.
        type: int
      gpu_host_ignore_findings:
        description:
          - Ids of findings that neither stop the run nor warn.
        type: list
        elements: str
        default: []
