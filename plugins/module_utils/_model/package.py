"""Packages, installed or on offer, and changes to them."""

from typing import NamedTuple, Optional, Tuple

from .version import upstream


class Package(NamedTuple):
    name: str
    version: str
    foreign_arch: str = ""  # empty for the host's own architecture
    source_name: str = ""
    origin: Optional[str] = None  # nvidia or distro, where known
    held: bool = False
    configured: bool = True

    @property
    def upstream(self) -> str:
        return upstream(self.version)

    @property
    def label(self) -> str:
        return f"{self.name}:{self.foreign_arch}" if self.foreign_arch else self.name


class Request(NamedTuple):
    """What the package manager is asked for."""

    install: Tuple[Package, ...] = ()
    remove: Tuple[Package, ...] = ()
    purge: bool = False
    streams: bool = False  # dnf: look past the enabled module streams


class Transaction(NamedTuple):
    """What the package manager would do for a request."""

    request: Request = Request()
    installs: Tuple[Package, ...] = ()
    removals: Tuple[Package, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not self.installs and not self.removals

    def applied_to(self, installed: Tuple[Package, ...]) -> Tuple[Package, ...]:
        replaced = {package.label for package in self.installs + self.removals}
        return tuple(package for package in installed if package.label not in replaced) + self.installs


class Access(NamedTuple):
    """How to reach the package manager and its repositories."""

    manager: str  # apt or dnf
    proxy: Optional[str] = None
    lock_timeout: int = 0
