"""The driver's three versions: loaded, on disk and in user space."""

import os
import re
from contextlib import suppress
from typing import Dict, Optional, Sequence

from .._catalog import packages as names
from .._catalog import paths
from .._catalog.branches import BRANCHES
from .._model.host import Driver, Platform
from .._model.package import Package
from .._model.pin import pinned_versions
from .._model.state import KernelModule
from .._model.version import branch_of
from . import procfs
from .child import Deadline, Unanswered, run
from .files import read
from .packages import manager_of


def is_loaded() -> bool:
    return os.path.isdir("/sys/module/nvidia") or os.path.exists(f"{procfs.ROOT}/version")


def module_on_disk(kernel: str, deadline: Deadline) -> Optional[KernelModule]:
    # Debian installs the module under another name, and reaches the active one through an install rule.
    rule = re.findall(r"^install nvidia modprobe -i (\S+)", read("/etc/modprobe.d/nvidia.conf") or "", re.MULTILINE)
    text = run(["modinfo", "-k", kernel, *rule, *names.MODULE_NAMES], deadline).text
    path, version, licence = (
        re.search(rf"^{key}:\s*(.+)", text, re.MULTILINE) for key in ("filename", "version", "license")
    )
    if not version or not re.match(r"\d+\.\d+", version.group(1)):
        return None
    flavour = "open" if licence and "GPL" in licence.group(1) else "proprietary"
    return KernelModule(version.group(1).strip(), flavour, path.group(1) if path else "")


def _libraries(deadline: Deadline) -> Dict[str, str]:
    """Where the loader would find each library. Its first 64-bit entry wins."""
    found = re.findall(
        r"^\s*(lib(?:nvidia-ml|cuda)\.so\.1) \([^)]*64[^)]*\) => (.+)$",
        run(["ldconfig", "-p"], deadline).text,
        re.MULTILINE,
    )
    return {name: os.path.realpath(path) for name, path in reversed(found) if os.path.exists(path)}


def _source(members: Sequence[Package], platform: Platform) -> Optional[str]:
    if os.path.exists("/usr/bin/nvidia-uninstall"):
        return "runfile"
    if not members:
        return None
    if any(package.origin == "nvidia" for package in members):
        return "nvidia"
    installed = {package.name for package in members}
    branch = branch_of(members[0].upstream)
    for row in names.SETS:
        if row.family == platform.family and installed >= set(row.names.format(branch=branch).split()):
            return row.source
    return next((package.origin for package in members if package.origin), None)


def _is_pinned(members: Sequence[Package], manager: str) -> bool:
    pins = pinned_versions(manager, read(paths.pin_file(manager, "driver")))
    return bool(members) and all(package.held or pins.get(package.name) == package.version for package in members)


def read_driver(platform: Platform, installed: Sequence[Package], deadline: Deadline) -> Driver:
    loaded = procfs.read_loaded()
    loaded_version = read("/sys/module/nvidia/version") or (loaded.version if loaded else None)
    on_disk = next_boot = None
    libraries: Dict[str, str] = {}
    with suppress(Unanswered):
        libraries = _libraries(deadline)
    with suppress(Unanswered):
        on_disk = module_on_disk(platform.kernel, deadline)
        next_boot = (
            on_disk if platform.next_kernel == platform.kernel else module_on_disk(platform.next_kernel, deadline)
        )
    library = re.search(r"\.so\.(\d{3,}[\d.]+)$", libraries.get("libnvidia-ml.so.1", ""))
    library_version = library.group(1) if library else None
    versions = names.driver_versions(installed)
    members = [package for version in versions for package in names.driver_members(installed, version)]
    newest = loaded_version or library_version
    branch = BRANCHES.get(branch_of(newest)) if newest else None
    future = on_disk or next_boot
    differs = future and (future.version != loaded_version or (loaded and loaded.flavour != future.flavour))
    return Driver(
        loaded_version=loaded_version,
        installed_version=on_disk.version if on_disk else None,
        library_version=library_version,
        kernel_module=loaded.flavour if loaded else on_disk.flavour if on_disk else None,
        installed_kernel_module=on_disk.flavour if on_disk else None,
        next_boot_version=next_boot.version if next_boot else None,
        cuda_version=branch.native_cuda if branch else None,
        libcuda=libraries.get("libcuda.so.1"),
        source=_source(members, platform),
        packages={package.label: package.version for package in members},
        pinned=_is_pinned(members, manager_of(platform)),
        reboot_required=bool(
            differs or os.path.exists(paths.RELOAD_OWED) if loaded_version else next_boot and not on_disk
        ),
    )
