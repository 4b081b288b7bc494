"""The facts about an installed Mesos."""

import ctypes
import os
from contextlib import suppress
from typing import List, Optional

from .._catalog import mesos as catalog
from .._catalog import paths
from .._model.error import FleetError
from .._model.host import Agent, Mesos
from .._model.mesos_config import flags_of
from .._model.package import Package
from .._standalone import mesos_prepare
from .child import Deadline, Unanswered, call
from .files import link_target, read, read_bytes
from .mesos_layout import read_config

_GPU_FLAGS = (
    "isolation",
    "resources",
    "nvidia_gpu_devices",
    "containerizers",
    "image_providers",
    "launcher",
    "attributes",
    "default_role",
    "modules_dir",
)


def _missing_symbols() -> List[str]:
    """Opening the library, unlike initialising it, does not touch the driver."""
    library = ctypes.CDLL("libnvidia-ml.so.1")
    return [name for name in catalog.NVML_SYMBOLS if not hasattr(library, name)]


def _stale_volume() -> Optional[str]:
    version = read("/sys/module/nvidia/version")
    target = link_target(f"{mesos_prepare.VOLUME}{version}/lib64/libcuda.so.1")
    return target if target and target != f"libcuda.so.{version}" else None


def read_mesos(agent: Agent, package: Optional[Package], deadline: Deadline) -> Mesos:
    cache = read_bytes(mesos_prepare.CACHE)
    mesos = Mesos(
        *agent,
        package_version=package.version if package else None,
        clusterd=agent.package in catalog.CLUSTERD_PACKAGES,
        prepared=os.path.exists(paths.MESOS_DROP_IN.format(unit=agent.unit)),
        ldcache_readable=mesos_prepare.mesos_can_parse(cache) if cache else None,
        stale_volume=_stale_volume(),
    )
    with suppress(Unanswered):
        mesos = mesos._replace(missing_nvml_symbols=tuple(call("NVML", _missing_symbols, deadline.share(0.5))))
    if agent.unit:
        with suppress(FleetError):
            config = read_config(agent.unit, deadline)
            given = flags_of(config)
            flags = {name: given[name] for name in _GPU_FLAGS if name in given}
            # These two may hold secrets: keep only what the rules look for.
            flags.update({"modules": "{}"} if "modules" in given else {})
            if "LD_LIBRARY_PATH" in given.get("executor_environment_variables", ""):
                flags["executor_environment_variables"] = '{"LD_LIBRARY_PATH":"..."}'
            mesos = mesos._replace(layout=config.layout, flags=flags)
    return mesos
