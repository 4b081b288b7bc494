"""A private copy of the package manager's configuration and metadata.

Planning adds repositories, refreshes and simulates in the copy, so check mode sees what the real run will
see and the host stays as it was.
"""

import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from typing import Dict, List, Optional, Sequence, Tuple

from .._model.error import FleetError
from .._model.package import Access, Package, Request, Transaction
from .._model.step import ChangeFile
from .child import Deadline, Output, run

_COMMAND_SECONDS = 900


class Unresolvable(FleetError):
    """The package manager finds no way to meet a request."""


class Index(ABC):
    # Folders of the host that are copied, so that staged files can join them.
    COPIED: Tuple[str, ...] = ()

    def __init__(self, access: Access) -> None:
        self.access = access
        self.notes: List[str] = []  # repositories that could not be read
        self.available: Tuple[Package, ...] = ()
        self.root = tempfile.mkdtemp(prefix="gpufleet-", dir="/var/tmp")
        os.chmod(self.root, 0o755)  # apt downloads as the user _apt
        for folder in self.COPIED:
            os.makedirs(self.root + folder)
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                if name != "lock" and os.path.isfile(f"{folder}/{name}") and os.access(f"{folder}/{name}", os.R_OK):
                    shutil.copy2(f"{folder}/{name}", self.root + folder)

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def stage(self, changes: Sequence[ChangeFile]) -> None:
        for change in changes:
            text = change.after or ""
            for other in changes:
                text = text.replace(other.path, self.root + other.path)
            os.makedirs(os.path.dirname(self.root + change.path), exist_ok=True)
            with open(self.root + change.path, "w", encoding="utf-8", errors="surrogateescape") as stream:
                stream.write(text)

    def _run(self, argv: Sequence[str], errors: bool = True) -> Output:
        return run(argv, Deadline(_COMMAND_SECONDS), self.access.proxy, errors)

    @abstractmethod
    def refresh(self, nvidia_url: str, also: Sequence[str] = ()) -> None:
        """Fetch metadata and fill `available` with the catalog's packages and those named in `also`."""

    @abstractmethod
    def has_repository(self, url: str) -> bool: ...

    @abstractmethod
    def simulate(self, request: Request) -> Transaction: ...

    @abstractmethod
    def lower_bounds(self, package: Package) -> Dict[str, str]:
        """The oldest version that a package accepts of each package that it needs."""

    @abstractmethod
    def download(self, packages: Sequence[Package], folder: str, are_installed: bool = False) -> Output: ...

    def with_components(self, components: str) -> Optional[str]:
        """Sources that add the distribution's missing components, where it has such a thing."""
        return None

    def streams(self) -> Tuple[str, ...]:
        """The streams of the dnf module nvidia-driver."""
        return ()
