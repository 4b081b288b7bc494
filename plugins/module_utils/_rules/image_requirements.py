"""NVIDIA_REQUIRE_CUDA and its kin: spaces separate alternatives, commas join conditions."""

import operator
import re
from typing import Dict, List, Mapping, Optional, Sequence, Tuple

from .._catalog.branches import BRANCHES
from .._catalog.cuda import NATIVE_FROM
from .._model.host import Gpu
from .._model.version import at_least, branch_of, cuda_release, numbers

_OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def native_cuda(driver: str) -> Optional[str]:
    if branch_of(driver) in BRANCHES:
        return BRANCHES[branch_of(driver)].native_cuda
    releases = [cuda_release(release) for release, floor in NATIVE_FROM.items() if at_least(driver, floor)]
    return None if branch_of(driver) > max(BRANCHES) else max(releases, key=numbers, default="0")


def _padded(version: str) -> Tuple[int, ...]:
    return (*numbers(version), 0, 0, 0)[:3]


def is_consumer_card(gpu: Gpu) -> bool:
    return bool(re.search(r"GeForce|TITAN", gpu.name or "", re.IGNORECASE))


def _holds(condition: str, values: Dict[str, Optional[str]], gpus: Sequence[Gpu]) -> bool:
    """What cannot be known counts as met."""
    match = re.fullmatch(r"(\w+)(!=|<=|>=|=|<|>)(.+)", condition)
    if not match:
        return True
    name, symbol, wanted = match.groups()
    if name == "brand":
        # The facts do not hold NVML's brand, but the name tells a consumer card from the rest.
        is_consumer_brand = wanted.lower().startswith(("geforce", "titan"))
        return symbol != "=" or all(is_consumer_card(gpu) == is_consumer_brand for gpu in gpus if gpu.name)
    given = [gpu.compute_capability for gpu in gpus] if name == "arch" else [values.get(name)]
    return all(_OPERATORS[symbol](_padded(value), _padded(wanted)) for value in given if value)


def unmet(environment: Mapping[str, str], driver: str, gpus: Sequence[Gpu]) -> List[str]:
    if environment.get("NVIDIA_DISABLE_REQUIRE", "").lower() in ("1", "t", "true"):
        return []
    values = {"driver": driver, "cuda": native_cuda(driver)}
    return [
        text.split()[0]
        for name, text in environment.items()
        if name.startswith("NVIDIA_REQUIRE_") and not name.startswith("NVIDIA_REQUIRE_JETPACK") and text.split()
        if not any(all(_holds(condition, values, gpus) for condition in option.split(",")) for option in text.split())
    ]
