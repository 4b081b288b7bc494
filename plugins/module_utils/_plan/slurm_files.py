"""gres.conf and cgroup.conf as they should be: the operator's own lines, plus ours."""

import re
from typing import List, Optional, Sequence

from .._model import slurm_config as config
from .._model.ranges import compress_names, expand_names
from .._model.slurm import Setup
from .._rules.slurm import autodetect, configured, constrains_devices, is_gpu, own_lines
from .._rules.slurm_gres import Gres


def without_ours(setup: Setup, name: str) -> Setup:
    path = setup.beside(name)
    return setup._replace(files={**setup.files, path: config.restored(setup.files[path])})


def _replaced(setup: Setup) -> List[config.Line]:
    own = own_lines(without_ours(setup, "gres.conf"))
    nvidias = [line for line in own if is_gpu(line) and all("nvidia" in gres.files[0] for gres in configured([line]))]
    return [line for line in own if line in nvidias or {"nodename", "autodetect"} == set(line.settings)]


def operators_gres(setup: Setup) -> List[Gres]:
    return configured(_replaced(setup))


def has_lines_for_all(setup: Setup) -> bool:
    return any("nodename" not in line.settings for line in _replaced(setup))


def gres_lines(setup: Setup, found: Sequence[Gres]) -> List[str]:
    """AutoDetect would take our lines as checks, and drain the node over any difference."""
    replaced = _replaced(setup)
    kept = [line for line in own_lines(without_ours(setup, "gres.conf")) if line not in replaced]
    switch = [] if autodetect(kept) == "off" else [f"NodeName={setup.node} AutoDetect=off"]
    return [*switch, *(gres.line(setup.node) for gres in found)]


def elsewhere(setup: Setup) -> Optional[str]:
    """An included file that has lines for this node's GPUs."""
    return next((line.path for line in _replaced(setup) if line.path != setup.beside("gres.conf")), None)


def gres_conf(setup: Setup, found: Sequence[Gres]) -> Optional[str]:
    replaced, shared = _replaced(setup), []
    for line in replaced:
        others = [name for name in expand_names(line.settings.get("nodename", "")) if name != setup.node]
        rest = re.sub(r"(?i)nodename\s*=\s*\S+\s*", "", line.text)
        shared += [f"NodeName={compress_names(others)} {rest}"] if others else []
    text = config.restored(setup.files[setup.beside("gres.conf")])
    return config.edited(text, replaced, [*shared, *gres_lines(setup, found)])


def cgroup_conf(setup: Setup) -> Optional[str]:
    own, path = without_ours(setup, "cgroup.conf"), setup.beside("cgroup.conf")
    if constrains_devices(own):
        return own.files[path]
    replaced = [line for line in config.parse(own.files[path]) if "constraindevices" in line.settings]
    rests = (re.sub(r"(?i)constraindevices\s*=\s*\S*", "", line.text).strip() for line in replaced)
    return config.edited(own.files[path], replaced, [*filter(None, rests), "ConstrainDevices=yes"])
