"""What is wrong with a Slurm node's GPUs, including what `slurmd -G` exits 0 on."""

from collections import Counter
from typing import Dict, Iterator, List, Optional, Sequence

from .._model import slurm_config as config
from .._model.error import FleetError
from .._model.finding import Finding, error, warning
from .._model.host import Host
from .._model.ranges import expand_names, expand_numbers
from .._model.slurm import NodeView, Setup, SlurmState
from .._model.version import at_least
from .slurm_gres import Gres, declared_cores, declared_gpus, gres_of, gres_value

_AUTODETECT = ("nvml", "nvidia", "rsmi", "oneapi", "nrt", "off")
APPLY = "Apply the slurm_node role."


def declaration(setup: Setup) -> Dict[str, str]:
    nodes = config.declarations(config.lines_of(setup.files, setup.slurm_conf))
    return setup.dynamic or next((n for n in nodes if setup.node in expand_names(n.get("nodename", ""))), {})


def is_configured(setup: Setup) -> bool:
    """A configless slurmd that is not running has nothing to show yet."""
    return bool(declaration(setup)) or (setup.is_configless and setup.files[setup.slurm_conf] is None)


def own_lines(setup: Setup) -> List[config.Line]:
    return [line for line in config.lines_of(setup.files, setup.beside("gres.conf")) if line.is_for(setup.node)]


def is_gpu(line: config.Line) -> bool:
    return line.settings.get("name", "").lower() == "gpu"


def autodetect(lines: Sequence[config.Line]) -> str:
    """A node's own line overrides the one for all."""
    local = [line for line in lines if "nodename" in line.settings]
    return (config.setting(local, "autodetect") or config.setting(lines, "autodetect") or "off").lower()


def configured(lines: Sequence[config.Line]) -> List[Gres]:
    found: List[Gres] = []
    for settings in (line.settings for line in lines if is_gpu(line)):
        several = tuple(expand_names(settings.get("multiplefiles", "")))
        groups = [several] if several else [(path,) for path in expand_names(settings.get("file", ""))]
        found += (
            Gres(settings.get("type", ""), files, *(settings.get(key, "") for key in ("cores", "links", "flags")))
            for files in groups
        )
    return found


def judge_declared(setup: Setup, found: Sequence[Gres], suggested: str) -> Optional[Finding]:
    """Slurm drains a node that has less than slurm.conf declares, and ignores what it has more."""
    given = declaration(setup).get("gres", "")
    declared = {name.lower(): count for name, count in declared_gpus(given).items()}
    counts = dict(Counter("" if "" in declared else gres.type.lower() for gres in found))
    if counts == declared or not declaration(setup):
        return None
    is_short = any(count > counts.get(name, 0) for name, count in declared.items())
    summary = (
        f"slurm.conf declares {f'Gres={given}' if declared else 'no GPU'} for {setup.node}, which has "
        f"{gres_value(found).replace('::', ':') or 'none'}, so Slurm "
        f"{'drains the node' if is_short else 'leaves GPUs unused'}."
    )
    remedy = (
        f"Put Gres={suggested} on the node's line in slurm.conf, on every host." if suggested else "Check its GPUs."
    )
    return (error if is_short else warning)("slurm-gres-mismatch", summary, remedy)


def judge_cluster(setup: Setup) -> Iterator[Finding]:
    """What only slurm.conf can put right."""
    lines = config.lines_of(setup.files, setup.slurm_conf)
    if setup.is_configless and not lines:
        return
    if not is_configured(setup):
        what = (
            "does not exist" if setup.files[setup.slurm_conf] is None else f"has no node for this host ({setup.node})"
        )
        remedy = "Install the cluster's slurm.conf with this node in it, or give slurmd its name with -N."
        yield warning("slurm-not-configured", f"{setup.slurm_conf} {what}, so slurmd is left as it is.", remedy)
        return
    if "gpu" not in config.setting(lines, "grestypes").split(","):
        yield warning("slurm-gres-mismatch", "GresTypes in slurm.conf lacks gpu, so no job can ask for one.", "Add it.")
    if "cgroup" not in config.setting(lines, "taskplugin"):
        summary = "TaskPlugin in slurm.conf lacks task/cgroup, so every job can open every GPU."
        yield warning("slurm-devices-unconstrained", summary, "Add it, with ProctrackType=proctrack/cgroup.")


def constrains_devices(setup: Setup) -> bool:
    value = config.setting(config.lines_of(setup.files, setup.beside("cgroup.conf")), "constraindevices")
    return value.lower() in ("yes", "true", "up", "1")


def _judge_autodetect(host: Host, state: SlurmState, method: str) -> Iterator[Finding]:
    version = host.schedulers.slurm.version if host.schedulers.slurm else None
    reason = (
        "is not a method that Slurm knows"
        if method.split(",")[0] not in _AUTODETECT
        else "needs the plugin gpu_nvml.so, which this Slurm lacks"
        if method == "nvml" and state.has_nvml_plugin is False
        else f"needs Slurm 24.11, and this is {version}"
        if method == "nvidia" and version and not at_least(version, "24.11")
        else None
    )
    if reason:
        yield error("slurm-nvml-autodetect-unavailable", f"AutoDetect={method} in gres.conf {reason}.", APPLY)


def _are_cores(text: str, total: Optional[int]) -> bool:
    try:
        return not total or max(expand_numbers(text.strip("[]")), default=0) < total
    except FleetError:
        return False


def judge_files(host: Host, state: SlurmState) -> Iterator[Finding]:
    """gres.conf and cgroup.conf as they are."""
    setup = state.setup
    if setup.is_configless and setup.files[setup.slurm_conf] is None:
        return
    lines = own_lines(setup)
    method, found = autodetect(lines), configured(lines)
    yield from _judge_autodetect(host, state, method)
    missing = sorted(
        {
            path
            for gres in found
            for path in gres.files
            if "nvidia" in path and path.replace("//", "/") not in state.nodes
        }
    )
    if missing:
        summary = f"gres.conf names {', '.join(missing[:4])}, without which slurmd does not start."
        yield error("slurm-gres-device-missing", summary, "Apply the gpu_devices and slurm_node roles.", missing)
    total = declared_cores(declaration(setup)) or sum(socket.cores for socket in host.platform.sockets)
    for cores in sorted({gres.cores for gres in found if not _are_cores(gres.cores, total)})[:1]:
        summary = f"Cores={cores} in gres.conf does not fit the node's {total} cores. Slurm does not count threads."
        yield error("slurm-gres-mismatch", summary, APPLY)
    working = [gpu for gpu in host.own_gpus if gpu.status == "ok"]
    actual = gres_of(working, (), list(declared_gpus(declaration(setup).get("gres", ""))), takes_any=method == "off")
    if method == "off" or host.nvml_answered:
        yield from filter(None, [judge_declared(setup, found if method == "off" else actual, gres_value(actual))])
    if not constrains_devices(setup):
        summary = "cgroup.conf lacks ConstrainDevices=yes, so every job can open every GPU."
        yield warning("slurm-devices-unconstrained", summary, APPLY)


def judge_view(node: str, view: NodeView) -> Optional[Finding]:
    if view.silence:
        summary = f"The controller could not be asked whether it sees the GPUs of {node}: {view.silence}."
        return warning("slurm-controller-unreachable", summary, f"See `scontrol show node {node}`.")
    if "INVALID_REG" in view.states:
        return error(
            "slurm-gres-mismatch", f"The controller rejects {node}: {view.reason}.", "Correct its line in slurm.conf."
        )
    if view.is_drained_for_gres:
        summary = f"{node} is still drained for an earlier fault: {view.reason}."
        return warning("slurm-gres-mismatch", summary, f"Run `scontrol update NodeName={node} State=RESUME`.")
    return None
