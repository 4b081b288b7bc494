"""Whether a driver runs a CUDA version."""

from typing import Optional

from .._catalog.cuda import FORWARD_BRANCHES, MINOR_COMPATIBLE_FROM, NATIVE_FROM, OLDEST_FORWARD_BRANCH
from .._model.version import at_least, branch_of, cuda_release, numbers


def native_driver(cuda: str) -> Optional[str]:
    """The driver that a release or one of its updates came with; None if the catalog does not know it."""
    rows = [row for row in NATIVE_FROM if cuda_release(row) == cuda_release(cuda) and numbers(row) <= numbers(cuda)]
    return NATIVE_FROM[max(rows, key=numbers)] if rows else None


def oldest_driver(cuda: str) -> Optional[str]:
    """The oldest driver that runs it without the forward-compatibility package."""
    native = native_driver(cuda)
    return native and min(native, MINOR_COMPATIBLE_FROM.get(branch_of(cuda), native), key=numbers)


def cuda_support(driver: str, cuda: str) -> str:
    native = native_driver(cuda)
    if native is None:
        return "unknown"
    if at_least(driver, native):
        return "native"
    if branch_of(cuda) not in MINOR_COMPATIBLE_FROM:
        return "incompatible"
    if at_least(driver, MINOR_COMPATIBLE_FROM[branch_of(cuda)]):
        return "minor"
    admitted = FORWARD_BRANCHES.get(cuda_release(cuda))
    if admitted:
        return "forward" if branch_of(driver) in admitted else "incompatible"
    # A branch that an earlier release has dropped does not come back.
    floors = [min(branches) for release, branches in FORWARD_BRANCHES.items() if numbers(release) < numbers(cuda)]
    return "incompatible" if branch_of(driver) < max([OLDEST_FORWARD_BRANCH, *floors]) else "unknown"
