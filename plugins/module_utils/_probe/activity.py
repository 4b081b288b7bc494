"""Whether a host is idle: who has a GPU open, which tasks run, which agents accept work."""

import re
from typing import Dict, List, Optional, Tuple

from .._catalog.services import AGENT_UNITS, HELPER_UNITS, MESOS_UNITS, TASK_PROCESSES
from .._model.state import Activity, Unit
from . import mesos_api
from .files import entries, link_target, process_ids, read
from .mesos_process import running_flags


def _has_gpu_open(pid: str) -> bool:
    return any(
        (link_target(f"/proc/{pid}/fd/{fd}") or "").startswith("/dev/nvidia") for fd in entries(f"/proc/{pid}/fd")
    )


def _unit_of(pid: str) -> Optional[str]:
    match = re.search(r"/([^/\n]+\.service)$", read(f"/proc/{pid}/cgroup") or "", re.MULTILINE)
    return match.group(1) if match else None


def task_processes() -> Tuple[str, ...]:
    names = ((pid, read(f"/proc/{pid}/comm")) for pid in process_ids())
    return tuple(f"{name} (pid {pid})" for pid, name in names if name in TASK_PROCESSES)


def read_activity(units: Dict[str, Unit]) -> Activity:
    agents = [units[name] for name in AGENT_UNITS if name in units]
    # An agent's tasks may share its cgroup, so only its main process is excused.
    excused = {str(agent.pid) for agent in agents}
    processes = [
        f"{read(f'/proc/{pid}/comm')} (pid {pid})"
        for pid in process_ids()
        if pid not in excused and _has_gpu_open(pid) and _unit_of(pid) not in HELPER_UNITS
    ]
    tasks = list(task_processes())
    accepting: List[str] = []
    for agent in agents:
        if agent.pid and agent.name in MESOS_UNITS:
            view = mesos_api.look(running_flags(agent.pid))
            tasks += (f"Mesos task {task.name}" for task in view.tasks or ())
            if view.tasks is not None and view.listing and view.listing.deactivated:
                continue
        if agent.pid:
            accepting.append(agent.name)
    return Activity(
        gpu_processes=tuple(processes),
        tasks=tuple(tasks),
        accepting_agents=tuple(accepting),
        holders=tuple(name for name in HELPER_UNITS + AGENT_UNITS if name in units and units[name].active),
        dormant_agents=tuple(agent.name for agent in agents if agent.enabled and not agent.active),
    )
