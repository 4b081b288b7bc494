"""Build folders once and keep them, keyed by what went into them."""

import fcntl
import hashlib
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from .machine import CACHE, say


def cached(name: str, what: str, build: Callable[[Path], None], *inputs: str | Path) -> Path:
    """A file among `inputs` counts by its contents, anything else by its text."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) and item.is_file() else str(item).encode())
    folder = CACHE / f"{name}-{digest.hexdigest()[:10]}"
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            say(f"{what} (once; kept in {CACHE})")
            started = time.monotonic()
            partial = CACHE / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
            say(f"{name} is done, in {time.monotonic() - started:.0f} s")
    return folder


def write(root: Path, path: str, text: str, mode: int = 0o644) -> None:
    target = root / path.lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text)
    target.chmod(mode)
