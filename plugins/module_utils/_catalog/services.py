"""The units and processes that have to do with GPUs."""

DEVICES_UNIT = "gpufleet-devices.service"
CDI_UNIT = "gpufleet-cdi.service"
NVIDIA_CDI_UNITS = ("nvidia-cdi-refresh.path", "nvidia-cdi-refresh.service")
MESOS_UNITS = (
    "mesos-agent.service",
    "mesos-slave.service",
    "dcos-mesos-slave.service",
    "dcos-mesos-slave-public.service",
)
SLURM_UNIT = "slurmd.service"
AGENT_UNITS = (*MESOS_UNITS, SLURM_UNIT)
FABRIC_MANAGER = "nvidia-fabricmanager.service"

# They keep the driver open but run nobody's job. In the order in which they start.
HELPER_UNITS = (
    "nvidia-persistenced.service",
    DEVICES_UNIT,
    CDI_UNIT,
    FABRIC_MANAGER,
    "nvidia-imex.service",
    "nvidia-gridd.service",
    "nvidia-topologyd.service",
    "nvidia-powerd.service",
    "nvidia-dcgm.service",
    "dcgm-exporter.service",
    "nvidia-dcgm-exporter.service",
    "nvsm.service",
)

# Tasks outlive their agent. The names are cut to the kernel's 15 characters.
MESOS_TASK_PROCESSES = ("mesos-executor", "mesos-container", "mesos-docker-ex", "mesos-default-e")
SLURM_TASK_PROCESSES = ("slurmstepd",)
CONTAINER_PROCESSES = ("containerd-shim",)
