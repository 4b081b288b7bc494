"""Measures commands: wall time, CPU time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from lab.machine import PROJECT, LabError

PROGRAMS = Path(os.environ.get("GPUFLEET_LAB_ANSIBLE") or Path(sys.executable).parent)


class Cost(NamedTuple):
    wall: float
    controller: float  # CPU seconds
    hosts: float = 0
    peak_mib: float = 0

    @property
    def cpu(self) -> float:
        return self.controller + self.hosts

    def beyond(self, other: "Cost", count: int) -> "Cost":
        """Per host, less what an empty run costs."""
        return Cost(*((mine - theirs) / count for mine, theirs in zip(self, other, strict=True)))._replace(
            peak_mib=self.peak_mib
        )


def middle(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def measure(
    argv: Sequence[str | Path], folder: Path, environment: Mapping[str, str], statuses: Sequence[int] = (0,)
) -> tuple[Cost, str]:
    variables = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": f"{PROJECT}/.collections:{PROJECT}/.venv/collections",
        **environment,
    }
    # Ansible's own modules come compiled, and the collection's are compiled on first use.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    variables["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(
            [PROGRAMS / argv[0], *argv[1:]],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode not in statuses:
        raise LabError(f"{' '.join(map(str, argv))} ended with {process.returncode}:\n{text[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, 0, usage.ru_maxrss / 1024), text
