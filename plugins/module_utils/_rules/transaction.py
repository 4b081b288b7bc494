"""A package transaction may change only what it is about."""

from typing import Callable, List, Sequence

from .._catalog.packages import has_driver_version
from .._model.finding import Finding, refusal
from .._model.package import Package, Transaction
from .._model.version import package_order


def judge_transaction(
    what: str, installed: Sequence[Package], transaction: Transaction, is_ours: Callable[[str], bool]
) -> List[Finding]:
    """Other packages may be added or upgraded as dependencies, but no part of the driver, and none that is held."""
    before = {package.label: package for package in installed}
    foreign = [f"remove {package.label}" for package in transaction.removals if not is_ours(package.name)]
    for package in (package for package in transaction.installs if not is_ours(package.name)):
        old = before.get(package.label)
        # rpm keeps several versions of a kernel package side by side.
        goes_back = (
            old
            and package_order(package.version) < package_order(old.version)
            and not package.name.startswith("kernel-")
        )
        if has_driver_version(package) or goes_back or (old and old.held):
            foreign.append(
                f"install {package.label} {package.version}" + (" over a held version" if old and old.held else "")
            )
    if not foreign:
        return []
    summary = f"{what} would also {', '.join(foreign)}."
    return [
        refusal("package-conflict", summary, "Nothing was changed. Deal with those packages yourself first.", foreign)
    ]


def unresolvable(what: str, reason: str) -> Finding:
    remedy = (
        "On EL, dkms comes from EPEL: enable that repository."
        if "dkms" in reason and "nothing provides" in reason
        else "Check the host's repositories and held packages."
    )
    return refusal("package-conflict", f"{what} cannot be resolved: {reason}", remedy)
