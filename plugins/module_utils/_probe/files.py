"""Small reads that every probe needs."""

import os
from typing import Iterable, List, Optional

from .._model.error import FleetError
from .._model.state import Files


def read(path: str) -> Optional[str]:
    """The stripped text, or None if it cannot be read."""
    try:
        with open(path, encoding="utf-8", errors="replace") as stream:
            return stream.read().strip()
    except OSError:
        return None


def read_bytes(path: str, size: int = -1) -> Optional[bytes]:
    try:
        with open(path, "rb") as stream:
            return stream.read(size)
    except OSError:
        return None


def snapshot(paths: Iterable[str]) -> Files:
    """Exact contents, fit to be written back. A file that exists but cannot be read is an error."""
    files: Files = {}
    for path in paths:
        try:
            with open(path, encoding="utf-8", errors="surrogateescape", newline="") as stream:
                files[path] = stream.read()
        except (FileNotFoundError, NotADirectoryError):
            files[path] = None
        except OSError as problem:
            raise FleetError(f"Cannot read {path}: {problem.strerror}.") from None
    return files


def entries(folder: str) -> List[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def link_target(path: str) -> Optional[str]:
    try:
        return os.readlink(path)
    except OSError:
        return None


def modified(path: str) -> Optional[float]:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return None


def process_ids() -> List[str]:
    return [name for name in entries("/proc") if name.isdigit()]


def integer(text: Optional[str]) -> Optional[int]:
    return int(text) if text and text.isdigit() else None
