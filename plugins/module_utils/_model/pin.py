"""Pin files: apt preferences and dnf version locks, read and written."""

import re
from typing import Callable, Dict, Iterable, List, Optional, Sequence

from .package import Package

_DNF_LOCK = re.compile(r"(?:(\d+):)?([^\s#!]+)-(?:(\d+):)?([^-\s]+-[^-\s]+)\.[^.\s]+")


def apt_preference(patterns: Iterable[str], version: str) -> str:
    """Above 1000, apt also goes back to a version. An exact revision outranks a pattern."""
    priority = 1001 if version.endswith("*") else 1002
    return f"\nPackage: {' '.join(sorted(set(patterns)))}\nPin: version {version}\nPin-Priority: {priority}\n"


def apt_pins(packages: Sequence[Package]) -> str:
    """Pin the revision too: Canonical has turned a driver into a stub for the next under the same version."""
    versions = sorted({package.version for package in packages})
    return "".join(apt_preference((p.label for p in packages if p.version == version), version) for version in versions)


def dnf_locks(text: Optional[str], is_ours: Callable[[str], bool], packages: Sequence[Package]) -> Optional[str]:
    """Replace our locks in the shared list, keeping every other line as it is."""
    wanted = sorted({f"{p.name}-{'' if ':' in p.version else '0:'}{p.version}.*" for p in packages})
    kept: List[str] = []
    ours: List[str] = []
    for line in (text or "").splitlines():
        match = _DNF_LOCK.fullmatch(line.strip())
        (ours if match and is_ours(match.group(2)) else kept).append(line)
    return text if sorted(ours) == wanted else "".join(line + "\n" for line in kept + wanted)


def pinned_versions(manager: str, text: Optional[str]) -> Dict[str, str]:
    if manager == "apt":
        stanzas = re.findall(r"^Package: (.*)\nPin: version (.*)$", text or "", re.MULTILINE)
        return {name: version for names, version in stanzas for name in names.split()}
    locks = {}
    for match in filter(None, (_DNF_LOCK.fullmatch(line.strip()) for line in (text or "").splitlines())):
        epoch = match.group(1) or match.group(3) or "0"
        locks[match.group(2)] = match.group(4) if epoch == "0" else f"{epoch}:{match.group(4)}"
    return locks
