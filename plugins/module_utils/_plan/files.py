"""Steps that bring files to their wanted contents."""

from typing import Iterable, List, Optional, Tuple

from .._model.state import Files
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
