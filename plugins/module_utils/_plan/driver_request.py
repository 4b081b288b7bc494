"""What to ask the package manager for, to get from the installed packages to an offer."""

import re
from typing import List, Optional, Sequence, Tuple

from .._catalog import packages as names
from .._model.host import Host
from .._model.package import Package, Request, Transaction
from .._model.state import Kernel
from .._rules.offers import Offer, newest


def headers_for(host: Host, available: Sequence[Package], kernel: Kernel) -> Optional[Package]:
    if host.platform.family != "el":
        return newest(available, f"linux-headers-{kernel.release}")
    release, __, variant = kernel.release.partition("+")
    name = f"kernel-{variant}-devel" if variant else "kernel-devel"
    return next(
        (p for p in available if p.name == name and f"{p.version}.{host.platform.architecture}" == release), None
    )


def prerequisites(
    host: Host, installed: Sequence[Package], available: Sequence[Package], kernels: Sequence[Kernel]
) -> List[Package]:
    present = {package.name for package in installed}
    found = [headers_for(host, available, kernel) for kernel in kernels if not kernel.has_headers]
    # The headers' metapackage brings the headers, and with them the module, to every later kernel.
    for image in (package for package in installed if re.match(r"linux-image-[a-z](?!nsigned)", package.name)):
        name = image.name.replace("image", "headers")
        found += [p for p in available if p.name == name and p.version == image.version and name not in present][:1]
    return list(filter(None, found))


def _wanted(
    offer: Offer, available: Sequence[Package], installed: Sequence[Package], nvswitch: Optional[str]
) -> Tuple[Package, ...]:
    has_fabric = nvswitch or any(map(names.is_fabric_manager, installed))
    extra = [newest(available, name) for name in names.INFINIBAND_FABRIC] if nvswitch == "infiniband" else []
    asked = (*offer.packages, *(offer.fabric if has_fabric else ()), *filter(None, extra))
    present = {package.name for package in installed}
    # What has a version of its own is installed if missing, and otherwise left as it is.
    return tuple(package for package in asked if package.upstream == offer.version or package.name not in present)


def requests(
    offer: Offer,
    installed: Sequence[Package],
    available: Sequence[Package],
    needed: Sequence[Package],
    nvswitch: Optional[str],
) -> List[Request]:
    """Two requests: one that takes along every installed part of the driver, then one that lets optional parts go.

    Every member is named because NVIDIA's dependencies are `>=`: a downgrade would leave newer ones in place.
    """
    core = (*_wanted(offer, available, installed, nvswitch), *needed)
    named = {package.label for package in core}
    move: List[Package] = []
    remove: List[Package] = []
    for package in installed:
        if package.label in named or not names.has_driver_version(package):
            continue
        fits = names.flavour_of(package.name, offer.source) in (None, offer.flavour)
        successor = newest(available, package.name, offer.version, offer.packages[0]) if fits else None
        if successor:
            move.append(successor._replace(foreign_arch=package.foreign_arch))
        elif not names.is_helper(package.name) and not (fits and package.upstream == offer.version):
            remove.append(package)
    options = (Request((*core, *move), tuple(remove), streams=True), Request(core, tuple(remove), streams=True))
    return list(dict.fromkeys(options))


def strays(offer: Offer, installed: Sequence[Package], transaction: Transaction) -> List[Package]:
    """Parts of the driver that would end up at another version."""
    return [
        package
        for package in transaction.applied_to(tuple(installed))
        if names.has_driver_version(package)
        and package.upstream != offer.version
        and (package in transaction.installs or not names.is_helper(package.name))
    ]


def tightened(request: Request, offer: Offer, loose: Sequence[Package], available: Sequence[Package]) -> Request:
    """Name the strays too, at the offer's version."""
    fixes = (newest(available, package.name, offer.version, offer.packages[0]) for package in loose)
    return request._replace(install=tuple(dict.fromkeys((*request.install, *filter(None, fixes)))))
