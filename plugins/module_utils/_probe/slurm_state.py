"""All that planning needs to know of a Slurm node."""

import os
import re
from glob import glob
from typing import Optional

from .._catalog import paths
from .._catalog.services import SLURM_UNIT
from .._model import slurm_config as config
from .._model.slurm import NodeView, Setup, SlurmState
from .activity import mesos_tasks, slurm_jobs
from .files import read, snapshot
from .host import Reading
from .slurm import look, read_setup

_SHARED = re.compile(r"nfs\d?|lustre|gpfs|cifs|smb3|ceph|beegfs|panfs|wekafs|9p|virtiofs|ocfs2|gfs2|afs|fuse(\..*)?")
_CONTROLLER_KEYS = ("slurmctldhost", "controlmachine", "backupcontroller")
_PLUGIN_FOLDERS = ("/usr/lib*/slurm", "/usr/lib/*/slurm-wlm", "/usr/local/lib*/slurm", "/opt/slurm/lib*/slurm")


def why_unwritable(path: str, mounts: str) -> Optional[str]:
    reason = None
    longest = -1
    for __, point, kind, options in (line.split()[:4] for line in mounts.splitlines()):
        folder = point.replace("\\040", " ").rstrip("/")
        if (path + "/").startswith(folder + "/") and len(folder) >= longest:
            is_read_only = "ro" in options.split(",")
            longest = len(folder)
            reason = (
                f"is on a shared file system ({kind})"
                if _SHARED.fullmatch(kind)
                else "is on a read-only mount"
                if is_read_only
                else None
            )
    return reason


def _has_nvml_plugin(setup: Setup) -> Optional[bool]:
    named = config.setting(config.lines_of(setup.files, setup.slurm_conf), "plugindir")
    folders = [folder for pattern in (named.split(":") if named else _PLUGIN_FOLDERS) for folder in glob(pattern)]
    return any(os.path.exists(f"{folder}/gpu_nvml.so") for folder in folders) if folders else None


def _why_not_its_own(setup: Setup, path: str, hostname: str) -> Optional[str]:
    lines, real = config.lines_of(setup.files, setup.slurm_conf), os.path.realpath(path)
    controllers = {
        re.split(r"[.(]", line.settings[key])[0] for line in lines for key in _CONTROLLER_KEYS if key in line.settings
    }
    exports = (line.split()[0] for line in (read("/var/lib/nfs/etab") or "").splitlines() if line.strip())
    if setup.is_configless:
        return "comes from the controller (configless)"
    if (
        "enable_configless" in config.setting(lines, "slurmctldparameters")
        and hostname.partition(".")[0] in controllers
    ):
        return "is served to the other nodes (configless)"
    if any(real.startswith(folder.rstrip("/") + "/") for folder in exports):
        return "is exported over NFS"
    return why_unwritable(real, read("/proc/self/mounts") or "")


def read_slurm_state(reading: Reading) -> SlurmState:
    setup, unit = read_setup(), reading.units[SLURM_UNIT]
    reasons = {
        path: _why_not_its_own(setup, path, reading.host.platform.hostname)
        for path in map(setup.beside, ("gres.conf", "cgroup.conf"))
    }
    view = look(setup) if setup.files[setup.slurm_conf] is not None else NodeView()
    return SlurmState(
        setup=setup,
        unit=unit,
        files=snapshot((paths.SLURM_DROP_IN, paths.RESTART_OWED.format(unit=SLURM_UNIT), *paths.AGENT_HOLDS)),
        unwritable={path: reason for path, reason in reasons.items() if reason},
        nodes=(*glob("/dev/nvidia*"), *glob("/dev/nvidia-caps/*")),
        has_nvml_plugin=_has_nvml_plugin(setup),
        view=view,
        jobs=slurm_jobs(view),
        mesos_tasks=mesos_tasks(reading.units),
    )
