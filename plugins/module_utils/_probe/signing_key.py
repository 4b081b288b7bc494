"""Fetches a repository's signing key."""

import http.client
import re
from typing import Optional
from urllib.request import ProxyHandler, build_opener

from .child import Unanswered

_SECONDS = 30
_MAX_BYTES = 1 << 20


def without_credentials(url: str) -> str:
    return re.sub(r"//[^/@]*@", "//", url)


def download(url: str, proxy: Optional[str]) -> str:
    handlers = [ProxyHandler({"http": proxy, "https": proxy})] if proxy else []
    try:
        with build_opener(*handlers).open(url, timeout=_SECONDS) as response:
            return str(response.read(_MAX_BYTES).decode("ascii", "replace"))
    except (OSError, ValueError, http.client.HTTPException) as problem:
        raise Unanswered(f"cannot fetch {without_credentials(url)}: {getattr(problem, 'reason', problem)}") from None
