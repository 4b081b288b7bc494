"""Steps that bring files to their wanted contents."""

from typing import Iterable, List, Optional, Tuple

from .._catalog.paths import RESTART_OWED
from .._model.state import Files, Unit
from .._model.step import ChangeFile, Command, Step


def change(files: Files, path: str, content: Optional[str], mode: int = 0o644) -> List[ChangeFile]:
    return [] if files.get(path) == content else [ChangeFile(path, files.get(path), content, mode)]


def file_steps(changes: Iterable[ChangeFile]) -> List[Step]:
    return [Step(f"{'Remove' if item.after is None else 'Write'} {item.path}", item) for item in changes]


def write(files: Files, path: str, content: Optional[str], mode: int = 0o644) -> List[Step]:
    return file_steps(change(files, path, content, mode))


def command(*argv: str) -> Step:
    return Step(f"Run {' '.join(argv)}", Command(argv))


def changes_in(steps: Iterable[Step]) -> Tuple[ChangeFile, ...]:
    return tuple(step.action for step in steps if isinstance(step.action, ChangeFile))


def daemon_reload() -> Step:
    """Only for a unit that changed: a reload can take the GPUs away from running containers."""
    return command("systemctl", "daemon-reload")


def _restart_note(unit: Unit) -> Tuple[str, str]:
    return RESTART_OWED.format(unit=unit.name), f"{unit.pid}\n"


def owe_restart(files: Files, unit: Unit) -> List[Step]:
    """Goes before the change that it is about. It names the running process, so any restart settles it."""
    return write(files, *_restart_note(unit)) if unit.pid else []


def is_restart_owed(files: Files, unit: Unit) -> bool:
    path, text = _restart_note(unit)
    return files.get(path) == text


def unit_steps(files: Files, path: str, content: str, unit: Unit) -> List[Step]:
    """Install and enable a unit of ours, with at most one reload."""
    changed = write(files, path, content)
    enable = [] if unit.enabled else [command("systemctl", "enable", "--no-reload", unit.name)]
    return [*changed, *enable, *([daemon_reload()] if changed or unit.needs_reload or not unit.exists else [])]
