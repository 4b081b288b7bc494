"""Background processes that outlive the command which started them, found again by a pid file."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from .machine import SOURCE, LabError


def _start_time(pid: int) -> str | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]


def start_in_new_network(folder: Path, module: str, *arguments: str) -> int:
    argv = ["unshare", "--net", sys.executable, "-B", "-m", module, *arguments]
    with (folder / "log").open("a") as log:
        redirect = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
        outputs = [(os.POSIX_SPAWN_DUP2, log.fileno(), 1), (os.POSIX_SPAWN_DUP2, log.fileno(), 2)]
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(SOURCE.parent)}
        pid = os.posix_spawnp(argv[0], argv, environment, file_actions=[*redirect, *outputs], setsid=True)
    (folder / "pid").write_text(f"{pid} {_start_time(pid)}")
    # Nothing may be configured through this pid while it still shares the machine's network.
    while os.readlink(f"/proc/{running(folder)}/ns/net") == os.readlink("/proc/self/ns/net"):
        time.sleep(0.01)
    return pid


def find(folder: Path) -> int | None:
    """The start time guards against a pid that now belongs to someone else."""
    try:
        pid, started = (folder / "pid").read_text().split()
    except FileNotFoundError:
        return None
    return int(pid) if _start_time(int(pid)) == started else None


def running(folder: Path) -> int:
    pid = find(folder)
    if pid is None:
        log = folder / "log"
        raise LabError(f"{folder.name} is not running\n{log.read_text()[-3000:] if log.exists() else ''}")
    return pid


def stop(folder: Path) -> None:
    pid = find(folder)
    if pid is None:
        return
    os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + 30
    while find(folder):
        if time.monotonic() > deadline:
            raise LabError(f"process {pid} of {folder.name} did not end")
        time.sleep(0.02)
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)


def in_network(folder: Path) -> list[str]:
    return ["nsenter", f"--net=/proc/{running(folder)}/ns/net"]


def capture(*argv: str | Path, stdin: str = "", timeout: float = 900) -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=timeout, check=False)
