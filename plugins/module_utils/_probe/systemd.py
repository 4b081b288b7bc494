"""Unit states."""

import os
from typing import Dict, List, Sequence, Tuple

from .._model.state import Unit
from .child import Deadline, Unanswered, run

_PROPERTIES = "Id,LoadState,UnitFileState,ActiveState,MainPID,KillMode,NeedDaemonReload"


def is_running() -> bool:
    return os.path.isdir("/run/systemd/system")


def _unit(name: str, block: str) -> Unit:
    values = {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}
    if values.get("LoadState") == "not-found" or values.get("Id", name) != name:  # an alias of another unit
        return Unit(name)
    return Unit(
        name,
        exists=True,
        enabled=values.get("UnitFileState") == "enabled",
        masked=values.get("LoadState") == "masked",
        active=values.get("ActiveState") in ("active", "activating", "reloading"),
        pid=int(values.get("MainPID", 0)),
        kill_mode=values.get("KillMode", ""),
        needs_reload=values.get("NeedDaemonReload") == "yes",
    )


def read_units(names: Sequence[str], deadline: Deadline) -> Dict[str, Unit]:
    if not is_running():
        raise Unanswered("systemd is not running")
    blocks = run(["systemctl", "show", "--property", _PROPERTIES, *names], deadline).text.strip().split("\n\n")
    if len(blocks) != len(names) or "Id=" not in blocks[0]:
        raise Unanswered("systemctl could not show the units")
    return {name: _unit(name, block) for name, block in zip(names, blocks)}


def show(unit: str, properties: str, deadline: Deadline) -> List[Tuple[str, str]]:
    """A property that is a list may come several times."""
    lines = run(["systemctl", "show", "--property", properties, unit], deadline).text.splitlines()
    return [(name, value) for name, _, value in (line.partition("=") for line in lines)]
