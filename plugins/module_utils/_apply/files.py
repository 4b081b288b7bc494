"""Changes files and links, each in one step."""

import os
import stat
import tempfile
from contextlib import suppress
from typing import Iterable

from .._model.error import FleetError
from .._model.step import ChangeFile, ChangeLink, Validate
from .._probe.child import find_program
from .._probe.files import link_target
from .shell import attempt, tail


def _staging_folder(folder: str) -> str:
    """A stray file in a Mesos flag folder would become a flag, so one left by a crash must lie outside it."""
    top = "/" + folder.split("/")[1]
    return top if os.stat(top).st_dev == os.stat(folder).st_dev else folder


def _write(path: str, text: str, mode: int) -> None:
    folder = os.path.dirname(path)
    previous_mask = os.umask(0o022)
    try:
        os.makedirs(folder, exist_ok=True)
    finally:
        os.umask(previous_mask)
    descriptor, temporary = tempfile.mkstemp(prefix=".gpufleet-", dir=_staging_folder(folder))
    try:
        with open(descriptor, "w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(descriptor)
        with suppress(FileNotFoundError):
            old = os.stat(path)
            os.chown(temporary, old.st_uid, old.st_gid)
            mode = stat.S_IMODE(old.st_mode) | mode & 0o111
        os.chmod(temporary, mode)
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
    if os.path.exists("/sys/fs/selinux/enforce") and find_program("restorecon"):
        attempt(["restorecon", folder, path])


def change_file(change: ChangeFile) -> None:
    try:
        if change.after is not None:
            _write(os.path.realpath(change.path), change.after, change.mode)
        elif os.path.lexists(change.path):
            os.unlink(change.path)
    except OSError as problem:
        raise FleetError(f"Cannot write {change.path}: {problem.strerror}.") from None


def change_files(changes: Iterable[ChangeFile]) -> None:
    for change in changes:
        change_file(change)


def change_link(change: ChangeLink) -> None:
    # Where update-alternatives owns the link, the next package would undo a change made behind its back.
    owner = link_target(change.path) or ""
    select = ["update-alternatives", "--set", os.path.basename(owner), change.target or ""]
    if change.target and owner.startswith("/etc/alternatives/") and not attempt(select).status:
        return
    with suppress(FileNotFoundError):
        os.unlink(change.path + ".gpufleet" if change.target else change.path)
    if change.target:
        os.symlink(change.target, change.path + ".gpufleet")
        os.replace(change.path + ".gpufleet", change.path)


def validate(check: Validate) -> None:
    output = attempt(check.argv, timeout=60)
    if output.status:
        change_files(check.undo)
        raise FleetError(
            f"{check.argv[0]} rejects its configuration, so the earlier one is back:\n{tail(output.text, 5)}"
        )
