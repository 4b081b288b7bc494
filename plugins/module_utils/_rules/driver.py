"""Whether the installed driver is the wanted one, and what stands in the way of another."""

from typing import List, NamedTuple, Optional, Sequence

from .._catalog import packages as names
from .._catalog.paths import DNF_LOCK_PLUGIN
from .._catalog.platforms import SUPPORTED, distribution_of
from .._catalog.services import FABRIC_MANAGER
from .._model.finding import Finding, error, info, refusal, warning
from .._model.host import Host
from .._model.package import Package
from .._model.state import ModuleState
from .._model.version import DriverRequest, branch_of, numbers, package_order
from .._model.wanted import DriverWanted
from .compatibility import flavours_in_order, judge_driver, judge_novelty, works
from .cuda import judge_cuda
from .mesos_health import judge_caps
from .offers import Offer, breaks_mesos, needs_fabric_manager


class Target(NamedTuple):
    version: str
    flavour: str


def platform_name(host: Host) -> str:
    platform = host.platform
    return (
        f"{platform.distribution or 'this distribution'} {platform.distribution_version or ''} on "
        f"{platform.architecture}"
    )


def judge_platform(host: Host, wanted: DriverWanted) -> Optional[Finding]:
    """None where the driver can be managed. Elsewhere a working driver is left alone unless one is asked for."""
    driver = host.driver
    present = driver.installed_version or driver.loaded_version
    if driver.source == "runfile" or (driver.installed_version and not driver.packages):
        id, summary = (
            "runfile-install",
            f"Driver {present or driver.library_version} was not installed from packages, "
            "so it cannot be changed or pinned.",
        )
        way = "remove it with nvidia-uninstall and converge again"
    elif not distribution_of(host.platform):
        id, summary = (
            "unsupported-platform",
            f"The driver cannot be managed on {platform_name(host)}, only on {SUPPORTED}.",
        )
        way = "install the driver by other means"
    else:
        return None
    is_asked_for = wanted.version or wanted.kernel_module != "auto" or wanted.state == "absent" or not present
    remedy = f"Set nvidia_driver_state: unmanaged to manage everything else, or {way}."
    return (refusal if is_asked_for else warning)(id, summary, remedy)


def judge_version(host: Host, wanted: DriverWanted, version: str) -> List[Finding]:
    findings = judge_novelty(host.own_gpus, version)
    if wanted.version:
        flavours = flavours_in_order(wanted.kernel_module, version, None)
        findings += judge_driver(host.own_gpus, version, flavours)
    if version != host.driver.installed_version:
        cuda = (
            found for release in wanted.cuda_versions for found in judge_cuda(host.own_gpus, release, version, False)
        )
        findings += (found for found in cuda if found.id == "driver-too-old-for-cuda")
        caps = (
            judge_caps(host.schedulers.mesos, version)
            if host.schedulers.mesos and breaks_mesos(host, wanted, version)
            else None
        )
        findings += [caps._replace(blocking=True)] if caps else []
    return findings


def keepable(host: Host, installed: Sequence[Package], wanted: DriverWanted) -> Optional[str]:
    """The installed version, if the wanted state admits it."""
    versions = names.driver_versions(installed)
    on_disk = host.driver.installed_version or host.driver.next_boot_version
    version = on_disk if on_disk in versions else versions[-1] if versions else None
    members = names.driver_members(installed, version)
    if not version or wanted.update or (wanted.version and not any(wanted.version.admits(p.version) for p in members)):
        return None
    flavours = flavours_in_order(wanted.kernel_module, version, None)
    drives = any(works([gpu], version, flavour) for gpu in host.own_gpus for flavour in flavours)
    return version if drives or wanted.version else None


def narrowed_to(wanted: DriverWanted, version: Optional[str]) -> DriverWanted:
    is_exact = wanted.version and wanted.version.is_exact
    return wanted._replace(version=DriverRequest(version)) if version and not is_exact else wanted


def has_fabric_manager(installed: Sequence[Package], state: ModuleState, version: str) -> bool:
    packaged = [package for package in installed if names.is_fabric_manager(package)]
    return all(p.upstream == version for p in packaged) and bool(packaged or state.units[FABRIC_MANAGER].exists)


def complete(
    host: Host, installed: Sequence[Package], state: ModuleState, wanted: DriverWanted, version: str
) -> Optional[Target]:
    """The target, if the installed packages need no change to be the wanted driver at this version."""
    driver = host.driver
    kernel_parts = [names.flavour_of(package.name) for package in names.driver_members(installed, version)]
    flavour = driver.installed_kernel_module or next(filter(None, kernel_parts), None)
    if not flavour or wanted.kernel_module not in ("auto", flavour):
        return None
    required = {name.replace("{branch}", str(branch_of(version))) for name in wanted.packages}
    could_serve_more = any(
        sum(works([gpu], version, other) for gpu in host.own_gpus)
        > sum(works([gpu], version, flavour) for gpu in host.own_gpus)
        for other in flavours_in_order(wanted.kernel_module, version, None)
    )
    checks = (
        names.driver_versions(installed) == (version,),
        driver.library_version and driver.libcuda and any(kernel_parts),
        all(package.configured for package in installed if names.belongs_to_driver(package.name)),
        all(kernel.has_headers or (kernel.module and kernel.module.version == version) for kernel in state.kernels),
        wanted.source == "auto" or driver.source in (None, wanted.source),
        required <= {package.name for package in installed},
        not needs_fabric_manager(host, wanted) or has_fabric_manager(installed, state, version),
        host.platform.family != "el" or state.files[DNF_LOCK_PLUGIN] is not None,
        not could_serve_more,
    )
    return Target(version, flavour) if all(checks) else None


def unavailable(
    wanted: DriverWanted, offers: Sequence[Offer], usable: Sequence[Offer], notes: Sequence[str]
) -> Finding:
    """`usable` are the offers that would serve this host, whatever their version."""
    module = "" if wanted.kernel_module == "auto" else f" with the {wanted.kernel_module} kernel module"
    versions = sorted({offer.version for offer in offers}, key=package_order)
    flavours = {
        version: sorted({offer.flavour for offer in offers if offer.version == version}) for version in versions
    }
    listed = ", ".join(version + ("" if len(both) > 1 else f" ({both[0]})") for version, both in flavours.items())
    summary = (
        f"{f'Driver {wanted.version}' if wanted.version else 'A driver for this host'}{module} is not on offer. "
        f"On offer: {listed or 'none'}."
    )
    remedy = "Check the host's repositories, nvidia_driver_source and nvidia_driver_add_repos."
    if usable:
        asked = (*numbers(wanted.version.version), 9999) if wanted.version else (9999, 9999)
        best = min(usable, key=lambda offer: [abs(a - b) for a, b in zip(asked[:2], numbers(offer.version))])
        remedy = f'The nearest that works: nvidia_driver_version: "{best.version}"'
        remedy += (
            "."
            if wanted.kernel_module in ("auto", best.flavour)
            else f" with nvidia_driver_kernel_module: {best.flavour}."
        )
    return refusal("version-unavailable", summary, remedy, notes)


def judge_fabric(wanted: DriverWanted, offer: Offer, offers: Sequence[Offer]) -> Finding:
    """For an offer without Fabric Manager, on a host that needs it."""
    others = sorted({other.version for other in offers if other.fabric}, key=package_order)
    summary = (
        f"No Fabric Manager is on offer for driver {offer.version}. "
        "Without it CUDA fails on an NVSwitch host with error 802."
    )
    remedy = (
        f"Take a version that has one: {', '.join(others)}."
        if others
        else "Install it from NVIDIA's repository (nvidia_driver_source: nvidia)."
    )
    return (refusal if others or wanted.fabric_manager else error)("fabric-manager-mismatch", summary, remedy)


def judge_secure_boot(host: Host, state: ModuleState) -> List[Finding]:
    """For a host that is about to get a newly built module."""
    if not host.platform.secure_boot or state.key_enrolled:
        return []
    key = "/var/lib/shim-signed/mok/MOK.der" if host.platform.family == "ubuntu" else "/var/lib/dkms/mok.pub"
    doubt = "is not" if state.key_enrolled is False else "may not be"
    summary = (
        f"Secure Boot is on and the key that DKMS signs with {doubt} enrolled, "
        "so the kernel would reject the new module."
    )
    remedy = (
        f"Run `mokutil --import {key}` (DKMS creates it with its first build), reboot, "
        "and confirm the enrolment at the console."
    )
    would_lose_driver = host.driver.loaded_version and state.key_enrolled is False
    return [(refusal if would_lose_driver else warning)("secure-boot-unsigned", summary, remedy)]


def busy(change: str, state: ModuleState) -> Finding:
    work = state.activity.work
    summary = f"{change} needs an idle host, but {'; '.join(work[:3])}{' and more' if len(work) > 3 else ''}."
    remedy = "Drain the host and converge again, or roll the change out with the `upgrade` playbook."
    return refusal("gpu-busy", summary, remedy, work)


def no_gpu(host: Host) -> Finding:
    kept = "Every NVIDIA GPU of this host is bound to vfio-pci" if host.gpus else "This host has no NVIDIA GPU"
    return info("no-gpu", f"{kept}, so it is left unchanged.")
