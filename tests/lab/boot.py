"""Runs one host: boots its systemd in new namespaces, and again whenever it reboots.

Started as `python -m lab.boot supervise FOLDER`, already inside the host's network namespace.
"""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from .machine import run

# reboot(2) inside a PID namespace ends its init as if by SIGHUP.
_REBOOTED = (-signal.SIGHUP, 128 + signal.SIGHUP)
_DROPPED = "-sys_module,-sys_time,-sys_rawio,-syslog"


def remove_cgroups(cgroups: Iterable[Path]) -> None:
    deadline = time.monotonic() + 20
    for cgroup in cgroups:
        while cgroup.exists():
            try:
                for folder, _, _ in os.walk(cgroup, topdown=False):
                    os.rmdir(folder)
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)


def _make_cgroup(cgroup: Path) -> None:
    """A new v1 cpuset takes no process until it has CPUs and memory."""
    for folder in (cgroup.parent, cgroup):
        folder.mkdir(exist_ok=True)
        for name in ("cpuset.cpus", "cpuset.mems") if (folder / "cpuset.mem_exclusive").exists() else ():
            (folder / name).write_text((folder.parent / name).read_text())


def supervise(folder: Path) -> None:
    cgroups = [Path(path) for path in json.loads((folder / "boot.json").read_text())["cgroups"].values()]
    unshare = ["unshare", "--mount", "--pid", "--ipc", "--uts", "--cgroup", "--fork", "--kill-child"]
    running: list[subprocess.Popen[bytes]] = []

    def power_off(*_: object) -> None:
        for process in running:
            process.kill()
        sys.exit()

    signal.signal(signal.SIGTERM, power_off)
    while True:
        join: list[str] = []
        for cgroup in cgroups:
            _make_cgroup(cgroup)
            join += ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(cgroup)]
        running[:] = [subprocess.Popen([*join, *unshare, sys.executable, "-B", "-m", "lab.boot", "init", str(folder)])]
        status = running[0].wait()
        remove_cgroups(cgroups)
        if status not in _REBOOTED:
            sys.exit(f"init ended with {status}")


def _tmpfs(path: Path, options: str = "mode=755") -> None:
    run("mount", "-t", "tmpfs", "-o", options, "tmpfs", path)


def _bind(source: str | Path, target: Path, options: str = "ro") -> None:
    run("mount", "--bind", "-o", options, source, target)


def _mount_proc(root: Path) -> None:
    run("mount", "-t", "proc", "proc", root / "proc")
    _bind(root / "proc/sys", root / "proc/sys")
    # These belong to the host's own network namespace.
    _bind(root / "proc/sys/net", root / "proc/sys/net", "rw")
    run("mount", "-o", "remount,bind,rw", root / "proc/sys/net")
    state = root / "run/lab"
    state.mkdir()
    (state / "boot_id").write_text(f"{uuid.uuid4()}\n")
    _bind(state / "boot_id", root / "proc/sys/kernel/random/boot_id")
    # The kernel stand-in picks dynamic majors that no real driver of this machine has.
    (state / "real-devices").write_text(Path("/proc/devices").read_text())
    (state / "devices").touch()
    _bind(state / "devices", root / "proc/devices")
    _tmpfs(root / "proc/driver")
    for name in ("sysrq-trigger", "kmsg", "modules"):
        if (root / "proc" / name).exists():
            _bind("/dev/null", root / "proc" / name)


def _mount_sys(root: Path) -> None:
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", root / "sys")
    for name in ("module", "bus", "firmware", "devices"):
        _tmpfs(root / "sys" / name)
    (root / "sys/devices/system").mkdir()
    _bind("/sys/devices/system", root / "sys/devices/system")


def _mount_cgroups(root: Path, is_hybrid: bool, hierarchies: Iterable[str]) -> None:
    """On a machine with only cgroup v2, a hybrid host has the hybrid layout but no v1 controller."""
    top = root / "sys/fs/cgroup"
    if not is_hybrid:
        run("mount", "-t", "cgroup2", "cgroup2", top)
        return
    _tmpfs(top)
    for name in hierarchies:
        (top / name).mkdir()
        options = "none,name=systemd" if name == "systemd" else name
        run(
            "mount",
            *(("-t", "cgroup2") if name == "unified" else ("-t", "cgroup", "-o", options)),
            "cgroup",
            top / name,
        )
    # systemd would mount every other controller that this file lists.
    listed = Path("/proc/cgroups").read_text().splitlines(keepends=True) if Path("/proc/cgroups").exists() else []
    (root / "run/lab/cgroups").write_text(
        "".join(line for line in listed if line[0] == "#" or line.split()[0] in hierarchies)
    )
    if listed:
        _bind(root / "run/lab/cgroups", root / "proc/cgroups")


def _mount_dev(root: Path) -> None:
    dev = root / "dev"
    # Where the machine has a real NVIDIA driver, a lab node with major 195 must not reach it.
    _tmpfs(dev, "mode=755,nodev" if Path("/sys/module/nvidia").exists() else "mode=755")
    for name in ("null", "zero", "full", "random", "urandom", "tty"):
        (dev / name).touch()
        _bind(f"/dev/{name}", dev / name, "rw")
    (dev / "shm").mkdir()
    (dev / "pts").mkdir()
    run("mount", "-t", "devpts", "-o", "newinstance,ptmxmode=666,gid=5,mode=620", "devpts", dev / "pts")
    (dev / "ptmx").symlink_to("pts/ptmx")


def init(folder: Path) -> None:
    settings = json.loads((folder / "boot.json").read_text())
    root = folder / "root"
    # A volatile overlay skips every sync, and refuses a work folder that it has used before.
    run("rm", "-rf", folder / "work/work")
    layers = f"lowerdir={':'.join(settings['layers'])},upperdir={folder}/upper,workdir={folder}/work"
    run("mount", "-t", "overlay", "-o", f"{layers},volatile,index=off,metacopy=off", "overlay", root)
    for target, source in settings["shares"].items():
        (root / target).mkdir(parents=True, exist_ok=True)
        _bind(source, root / target)
    _tmpfs(root / "run")
    _mount_proc(root)
    _mount_sys(root)
    _mount_cgroups(root, settings["is_hybrid"], list(settings["cgroups"]))
    _mount_dev(root)
    os.chdir(root)
    run("pivot_root", ".", "mnt")
    start = (
        "umount -l /mnt && mount --make-rshared / && cd / && lab-kernel boot && "
        f"exec setpriv --bounding-set={_DROPPED} /lib/systemd/systemd"
    )
    os.execve("/bin/sh", ["sh", "-c", start], {"container": "lab", "PATH": "/usr/local/sbin:/usr/sbin:/usr/bin"})


if __name__ == "__main__":
    {"supervise": supervise, "init": init}[sys.argv[1]](Path(sys.argv[2]))
