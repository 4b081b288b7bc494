"""Which scheduler's agent a host is set up for, and whether it has the GPUs that it should."""

from typing import List, Optional, Tuple

from .._model.finding import Finding, info, refusal, warning
from .._model.host import Host


def choose_scheduler(host: Host, wanted: str, installs_mesos: bool) -> Tuple[str, List[Finding]]:
    mesos, slurm = host.schedulers
    in_use = [name for name, agent in (("mesos", mesos), ("slurm", slurm)) if agent and (agent.enabled or agent.active)]
    if wanted == "auto" and installs_mesos and "mesos" not in in_use:
        in_use.insert(0, "mesos")
    if wanted == "auto" and len(in_use) > 1:
        summary = "Both a Mesos agent and slurmd are enabled, and they would book the same GPUs."
        return "none", [refusal("scheduler-conflict", summary, "Disable one of them, or set gpu_host_scheduler.")]
    chosen = wanted if wanted != "auto" else in_use[0] if in_use else "none"
    if chosen == "slurm":
        report = refusal if wanted == "slurm" else warning
        return "none", [
            report("scheduler-unmanaged", "This release does not configure Slurm.", "Set gpu_host_scheduler: none.")
        ]
    if wanted == "auto" and mesos and not in_use:
        return "none", [
            info(
                "scheduler-unmanaged",
                "Mesos is installed but no agent is enabled, so it is left alone.",
                "To set it up: gpu_host_scheduler: mesos.",
            )
        ]
    return chosen, []


def judge_expected_gpus(host: Host, expected: Optional[int]) -> List[Finding]:
    present = [gpu.pci_address for gpu in host.own_gpus if gpu.status != "lost"]
    if expected is None or len(present) == expected:
        return []
    report = refusal if len(present) < expected else warning
    summary = f"This host has {len(present)} usable GPUs where {expected} are expected."
    return [report("gpu-missing", summary, "Check the hardware, or change gpu_host_expected_gpus.", present)]
