"""A running lab host, reached over SSH as a user would reach it."""

import base64
import shlex
import subprocess
import time
from pathlib import Path

from . import process
from .machine import LabError


class Host:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.address = (folder / "address").read_text()

    def _ssh(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return process.capture(self.folder.parent.parent / "ssh", f"root@{self.address}", *arguments, stdin=stdin)

    def attempt(self, script: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return self._ssh(f"DEBIAN_FRONTEND=noninteractive bash -ec {shlex.quote(script)}", stdin=stdin)

    def run(self, script: str, stdin: str = "") -> str:
        done = self.attempt(script, stdin)
        if done.returncode:
            raise LabError(f"{self.name}: `{script}` ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def write(self, path: str, text: str) -> None:
        mode = "755" if text.startswith("#!") else "644"
        self.run(f"install -D -m {mode} /dev/stdin {shlex.quote(path)}", text)

    def put(self, path: str, content: bytes) -> None:
        self.run(f"base64 -d | install -D -m 644 /dev/stdin {shlex.quote(path)}", base64.b64encode(content).decode())

    def boot_id(self) -> str:
        return self.run("cat /proc/sys/kernel/random/boot_id")

    def wait(self, other_boot_than: str = "") -> None:
        deadline = time.monotonic() + 120
        while True:
            process.running(self.folder)
            done = self.attempt("cat /proc/sys/kernel/random/boot_id; systemctl is-system-running --wait")
            answer = done.stdout.split()
            if answer[1:] in (["running"], ["degraded"]) and answer[0] != other_boot_than:
                return
            if time.monotonic() > deadline:
                raise LabError(f"{self.name} did not come up: {done.stdout}{done.stderr}")
            time.sleep(0.2)

    def reboot(self) -> None:
        before = self.boot_id()
        self.attempt("systemctl reboot")
        self.wait(other_boot_than=before)
