"""Steps for a Slurm node."""

from typing import Dict, List, Optional, Sequence, Tuple

from .._catalog import paths, services
from .._model.finding import Finding, info, refusal
from .._model.host import Gpu, Host
from .._model.mesos_values import tokens
from .._model.slurm import Setup, SlurmState
from .._model.state import Files, Outlook
from .._model.step import Plan, StartSlurmd, Step, deferred
from .._model.wanted import SlurmWanted
from .._rules import slurm as rules
from .._rules.readiness import judge_driver_presence, waiting_for
from .._rules.selection import select
from .._rules.slurm_gres import Gres, declared_cores, declared_gpus, gres_of, gres_value
from . import slurm_files
from .files import changes_in, command, daemon_reload, is_restart_owed, owe_restart, write
from .reload import hold_steps

_DROP_IN = f"{paths.HEADER}[Unit]\nAfter={services.DEVICES_UNIT}\n"


def _busy(change: str, work: Sequence[str], remedy: str) -> Finding:
    return refusal("gpu-busy", f"{change}, but {'; '.join(work[:3])}.", remedy, work)


def _take_over(host: Host, state: SlurmState, wanted: SlurmWanted, gpus: Sequence[Gpu]) -> Plan:
    """A Mesos agent that has other GPUs than this node's may stay."""
    mesos = host.schedulers.mesos
    if not mesos or not mesos.unit or not (mesos.enabled or mesos.active):
        return Plan()
    listed = set(tokens(mesos.flags.get("nvidia_gpu_devices", ""), ","))
    is_apart = listed and not listed & {str(gpu.index) for gpu in gpus}
    if is_apart or not (wanted.take_over or listed or "gpu/nvidia" in mesos.flags.get("isolation", "")):
        return Plan()
    if not wanted.take_over:
        summary = f"{mesos.unit} is enabled, and would book the same GPUs as slurmd."
        return Plan((refusal("scheduler-conflict", summary, "Set gpu_host_scheduler: slurm, or disable it."),))
    if not rules.is_configured(state.setup):
        summary = "slurmd could not start, so the Mesos agent is not stopped."
        return Plan((refusal("slurm-not-configured", summary, "Install a slurm.conf that has this node."),))
    if state.mesos_tasks:
        running = [f"{task} is running" for task in state.mesos_tasks]
        return Plan((_busy("Moving to Slurm stops the Mesos agent", running, "Drain it first (mesos_drain)."),))
    return Plan(steps=(command("systemctl", "disable", "--no-reload", "--now", mesos.unit),))


def _found(host: Host, setup: Setup, wanted: SlurmWanted, gpus: Sequence[Gpu]) -> List[Gres]:
    node = rules.declaration(setup)
    # Where slurm.conf counts the cores otherwise than the hardware, any numbers could be wrong; none are always safe.
    fits = wanted.cores and declared_cores(node) in (None, sum(socket.cores for socket in host.platform.sockets))
    types = [wanted.type] if wanted.type else list(declared_gpus(node.get("gres", "")))
    found = gres_of(gpus, host.platform.sockets if fits else (), types)
    return _as_the_operator_had_them(
        found, slurm_files.operators_gres(setup), declared_gpus(node.get("gres", "")), wanted
    )


def _as_the_operator_had_them(
    found: List[Gres], theirs: Sequence[Gres], declared: Dict[str, int], wanted: SlurmWanted
) -> List[Gres]:
    """Their types, links and flags stay; so does their choice of GPUs, where slurm.conf declares just that many."""
    by_files = {gres.files: gres for gres in theirs}
    chosen = [gres for gres in found if gres.files in by_files]
    if wanted.gpus is None and 0 < len(chosen) == len(theirs) == sum(declared.values()):
        found = chosen
    kept = []
    for gres in found:
        old = by_files.get(gres.files, Gres("", ()))
        has_type = (
            old.type and not wanted.type and (old.type in declared or not any(declared)) and len(chosen) == len(found)
        )
        links = old.links if len(chosen) == len(found) == len(theirs) else ""  # they count the node's GPUs
        kept.append(gres._replace(type=old.type if has_type else gres.type, links=links, flags=old.flags))
    return kept


def _contents(state: SlurmState, found: Optional[Sequence[Gres]]) -> Tuple[Files, List[Finding]]:
    """What the two files should hold, of those that may be edited. Without `found`, our lines are taken back."""
    setup, files, findings = state.setup, {}, []
    for name in ("gres.conf", "cgroup.conf"):
        path = setup.beside(name)
        other = slurm_files.elsewhere(setup) if name == "gres.conf" else None
        reason = state.unwritable.get(path) or (other and f"takes this node's GPUs from {other}")
        if name == "gres.conf" and found and not rules.declaration(setup) and slurm_files.has_lines_for_all(setup):
            reason = reason or "has lines that work under any name, and this node's is not known"
        if found is None:
            files.update({} if reason else {path: slurm_files.without_ours(setup, name).files[path]})
        elif not reason:
            files[path] = slurm_files.gres_conf(setup, found) if name == "gres.conf" else slurm_files.cgroup_conf(setup)
        else:
            lines = slurm_files.gres_lines(setup, found) if name == "gres.conf" else ["ConstrainDevices=yes"]
            findings.append(
                info(
                    "slurm-config-shared",
                    f"{path} {reason}, so it is not edited.",
                    "The evidence has this node's lines.",
                    lines,
                )
            )
    return files, findings


def _gpus_change(before: Setup, after: Setup) -> bool:
    def essence(setup: Setup) -> object:
        lines = rules.own_lines(setup)
        return rules.autodetect(lines), sorted((gres.files, gres.type) for gres in rules.configured(lines))

    return essence(before) != essence(after)


def _start_steps(state: SlurmState, edits: Sequence[Step], gpus: Optional[int]) -> List[Step]:
    unit = state.unit
    if unit.pid and not edits and not is_restart_owed(state.files, unit):
        return []
    undo = tuple(change.reverse() for change in changes_in(edits))
    summary = f"{'Restart' if unit.pid else 'Start'} {unit.name}, and confirm its GPUs with the controller"
    return [Step(summary, StartSlurmd(gpus, bool(unit.pid), undo))]


def _plan_gpus(host: Host, state: SlurmState, wanted: SlurmWanted, gpus: Sequence[Gpu], outlook: Outlook) -> Plan:
    setup, unit = state.setup, state.unit
    found = _found(host, setup, wanted, gpus)
    files, findings = _contents(state, found)
    after = setup._replace(files={**setup.files, **files})
    is_ours = setup.beside("gres.conf") in files
    # Nodes that the devices role is about to create count as there.
    coming = tuple(path for gres in found for path in gres.files) if outlook.nodes_are_coming else ()
    faults = list(rules.judge_files(host, state._replace(setup=after, nodes=(*state.nodes, *coming))))
    lines = slurm_files.gres_lines(setup, found)
    by_hand = f"Have gres.conf say: {'; '.join(lines)}. cgroup.conf needs ConstrainDevices=yes."
    for fault in faults:
        is_blocking = is_ours and fault.severity == "error"
        findings.append(
            fault._replace(blocking=is_blocking, remedy=by_hand if fault.remedy == rules.APPLY else fault.remedy)
        )
    edits = [step for path in sorted(files) for step in write(setup.files, path, files[path])]
    if state.jobs and (_gpus_change(setup, after) or (not edits and is_restart_owed(state.files, unit))):
        remedy = f"Drain the node (`scontrol update NodeName={setup.node} State=DRAIN Reason=gpus`) and converge again."
        findings.append(_busy("The node's GPUs would change", state.jobs, remedy))
    steps = [*(owe_restart(state.files, unit) if edits else ()), *edits]
    hold = hold_steps(state.files, ())
    steps += [*hold, daemon_reload()] if hold else []
    steps += [] if unit.enabled else [command("systemctl", "enable", "--no-reload", unit.name)]
    start = _start_steps(state, edits, len(found) if is_ours and not faults else None)
    if start and (not rules.is_configured(setup) or any(fault.severity == "error" for fault in faults)):
        start = [deferred(f"Start {unit.name}", "its configuration is right")]
    findings += filter(
        None, [None if start or not rules.is_configured(setup) else rules.judge_view(setup.node, state.view)]
    )
    results = {"gres": gres_value(found), "gres_lines": lines, "node_name": setup.node}
    return Plan(tuple(findings), (*steps, *start), results=results)


def _plan_removal(state: SlurmState) -> Plan:
    setup = state.setup
    files = _contents(state, None)[0]
    edits = [step for path in sorted(files) for step in write(setup.files, path, files[path])]
    findings = []
    if state.jobs and _gpus_change(setup, setup._replace(files={**setup.files, **files})):
        findings.append(_busy("The node would lose its GPUs", state.jobs, "Drain it first."))
    elif edits and state.unit.pid:
        summary = "slurmd keeps its GPUs until it is restarted."
        findings.append(info("slurm-gres-mismatch", summary, "Take them out of slurm.conf, then restart it."))
    drop_in = write(state.files, paths.SLURM_DROP_IN, None)
    return Plan(tuple(findings), (*edits, *drop_in, *([daemon_reload()] if drop_in else [])))


def plan_slurm(host: Host, state: SlurmState, wanted: SlurmWanted, outlook: Outlook) -> Plan:
    if wanted.state == "absent":
        return _plan_removal(state)
    wait = waiting_for(host, outlook)
    gpus, found = select(host, wanted.gpus, "slurm_node_gpus", not wait, takes_mig=True)
    if not wait and any(gpu.minor is None or (gpu.mig_enabled is None and not host.nvml_answered) for gpu in gpus):
        found += (
            refusal(
                "gpu-unresponsive",
                "NVML did not describe every GPU, so gres.conf is left as it is.",
                "Make `nvidia-smi` work.",
                host.nvml_silence,
            ),
        )
    rival = _take_over(host, state, wanted, gpus)
    findings = (*judge_driver_presence(host, outlook), *found, *rival.findings, *rules.judge_cluster(state.setup))
    if any(finding.blocking for finding in found):
        return Plan(findings)
    drop_in = write(state.files, paths.SLURM_DROP_IN, _DROP_IN)
    steps = (*rival.steps, *drop_in, *([daemon_reload()] if drop_in or state.unit.needs_reload else []))
    plan = (
        Plan(steps=(deferred("Give slurmd its GPUs and start it", wait),))
        if wait
        else _plan_gpus(host, state, wanted, gpus, outlook)
    )
    return plan._replace(findings=(*findings, *plan.findings), steps=(*steps, *plan.steps))
