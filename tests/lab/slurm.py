"""A real Slurm cluster on lab hosts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .machine import cgroup1_roots
from .root import layer
from .spec import HostSpec

# Slurm's cgroup/v2 plugin refuses a machine in hybrid mode, so the lab's nodes use these.
_CONTROLLERS = {"devices", "freezer", "cpuset"}
_CONFIGURATION = """\
ClusterName=lab
SlurmctldHost={controller}
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdLogFile=/var/log/slurm/slurmd.log
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
GresTypes=gpu
{nodes}PartitionName=all Nodes=ALL Default=YES
"""


# Before a host becomes a layer for others.
FORGET = "systemctl stop slurmctld; rm -rf /var/lib/slurm/*/* /var/log/slurm/* /etc/systemd/system/slurmd.service"


def obstacle() -> str:
    """Why Slurm cannot run on this machine, if it cannot."""
    missing = sorted(_CONTROLLERS - set(cgroup1_roots()))
    return (
        f"Slurm in the lab needs cgroup v1, and this machine has no {', '.join(missing)} hierarchy" if missing else ""
    )


def packages(suite: str) -> Path:
    return layer("slurm", suite, "slurmd slurmctld slurm-client munge")


def files(cluster: Sequence[HostSpec]) -> Mapping[str, str]:
    nodes = "".join(f"NodeName={spec.name} CPUs=2 Gres=gpu:{len(spec.gpus)}\n" for spec in cluster if spec.gpus)
    return {
        "/etc/slurm/slurm.conf": _CONFIGURATION.format(controller=cluster[0].name, nodes=nodes),
        "/etc/slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n",
    }


def masked(spec: HostSpec, cluster: Sequence[HostSpec]) -> list[str]:
    return [*([] if spec == cluster[0] else ["slurmctld.service"]), *([] if spec.gpus else ["slurmd.service"])]
