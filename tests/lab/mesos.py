"""Installs a Mesos agent on a lab host, in any of its layouts: the stand-in, or the build that MESOS_PREFIX names."""

import os
import re
import shutil
from pathlib import Path

from .cache import cached
from .debian import AGENT_UNIT, launcher
from .machine import SOURCE, LabError, run
from .root import base
from .spec import Mesos

_SERVICE = "[Service]\n{}\nRestart=always\nRestartSec=20\n[Install]\nWantedBy=multi-user.target\n"
_DCOS_FILES = (
    "/opt/mesosphere/etc/mesos-slave-common",
    "/var/lib/dcos/mesos-slave-common",
    "/var/lib/dcos/mesos-resources",
)
_DCOS_RESOURCES = (
    """MESOS_RESOURCES='[{"name": "ports", "type": "RANGES", "ranges": {"range": [{"begin": 1025, "end": 2180}]}}]'\n"""
)


def real_prefix() -> Path | None:
    prefix = os.environ.get("MESOS_PREFIX")
    if prefix and not Path(prefix, "sbin/mesos-agent").exists():
        raise LabError(f"MESOS_PREFIX is {prefix}, which has no sbin/mesos-agent")
    return Path(prefix).resolve() if prefix else None


def real_shares(prefix: Path) -> dict[str, Path]:
    """The build, and those of its libraries that the root tree lacks. It must have been built on Debian 12."""

    def copy_libraries(folder: Path) -> None:
        for name, path in re.findall(
            r"(\S+) => (/\S+)", run("ldd", prefix / "sbin/mesos-agent", prefix / "sbin/mesos-master")
        ):
            if not path.startswith(str(prefix)) and not (base() / "usr/lib/x86_64-linux-gnu" / name).exists():
                shutil.copy(path, folder / name)

    libraries = cached(
        "mesos-libraries", "collecting Mesos's libraries", copy_libraries, base(), prefix / "sbin/mesos-agent"
    )
    return {str(prefix).lstrip("/"): prefix, "opt/lab-mesos": libraries}


def _wrapper(unit: str, folder: str, is_clusterd_style: bool, master: str) -> dict[str, str]:
    script = (SOURCE / "guest/mesos-init-wrapper").read_text().replace("/etc/mesos-agent", f"/etc/{folder}")
    script = script.replace("/etc/default/mesos-agent", f"/etc/default/{folder}")
    return {
        "/usr/bin/mesos-init-wrapper": script
        if is_clusterd_style
        else script.replace("dotglob ", "").replace("&& ! -L $1 ", ""),
        f"/usr/lib/systemd/system/{unit}.service": AGENT_UNIT.replace("Delegate=true\n", ""),
        f"/etc/default/{folder}": "MASTER=`cat /etc/mesos/zk`\n",
        "/etc/mesos/zk": master + "\n",
        f"/etc/{folder}/work_dir": "/var/lib/mesos\n",
    }


def _layout(mesos: Mesos, master: str) -> dict[str, str]:
    unit = f"/usr/lib/systemd/system/{mesos.unit}.service"
    if mesos.layout == "clusterd":
        return {"/etc/mesos/zk": master + "\n"}
    if mesos.layout in ("mesosphere", "apache"):
        return _wrapper(mesos.unit, "mesos-slave" if mesos.layout == "mesosphere" else "mesos-agent", False, master)
    if mesos.layout == "systemd":
        environment = (
            f'Environment=MESOS_MASTER={master} MESOS_WORK_DIR=/var/lib/mesos "MESOS_RESOURCES=cpus:1;mem:1024"'
        )
        return {unit: _SERVICE.format(f"{environment}\nExecStart=/usr/bin/mesos-agent")}
    common = f"MESOS_MASTER={master}\nMESOS_WORK_DIR=/var/lib/mesos/slave\nMESOS_RECONFIGURATION_POLICY=additive\n"
    return {
        unit: _SERVICE.format(
            "".join(f"EnvironmentFile=-{path}\n" for path in _DCOS_FILES) + "ExecStart=/usr/bin/mesos-agent"
        ),
        _DCOS_FILES[0]: common + "MESOS_ISOLATION=cgroups/all,disk/du,filesystem/linux,gpu/nvidia\n",
        _DCOS_FILES[2]: _DCOS_RESOURCES,
    }


def _real_programs(prefix: Path) -> dict[str, str]:
    master = f"ExecStart={prefix}/sbin/mesos-master --work_dir=/var/lib/mesos-master --allocation_interval=200ms"
    return {
        "/usr/bin/mesos-agent": (
            f'#!/bin/sh\nexport MESOS_REGISTRATION_BACKOFF_FACTOR=10ms\nexec {prefix}/sbin/mesos-agent "$@"\n'
        ),
        "/etc/ld.so.conf.d/zz-lab-mesos.conf": "/opt/lab-mesos\n",
        "/usr/lib/systemd/system/mesos-master.service": _SERVICE.format(master),
    }


def agent_files(mesos: Mesos, master: str, address: str) -> dict[str, str]:
    """A real agent gets a real master, at `address`."""
    prefix = mesos.real and real_prefix()
    files = _layout(mesos, f"{address}:5050" if prefix else master) | {"/etc/lab/mesos-version": mesos.version + "\n"}
    return files | (_real_programs(prefix) if prefix else {"/usr/bin/mesos-agent": launcher("mesos_agent")})


def first_boot(mesos: Mesos, name: str) -> str:
    script = "dpkg -i /srv/debian/pool/main/aventer-mesos_*.deb\n" if mesos.layout == "clusterd" else ""
    if mesos.real and real_prefix():
        script += "ldconfig\n" + "systemctl enable --now mesos-master\n" * (mesos.master in ("", name))
    return f"{script}systemctl enable {mesos.unit}\n"
