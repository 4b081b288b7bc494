"""PCI addresses, which each source writes in its own way."""

import re
from typing import Optional


def normalise(text: str) -> Optional[str]:
    """Return the sysfs form, `0000:3b:00.0`, of NVML's `00000000:3B:00.0` or an old driver's `3b.00.0`."""
    match = re.fullmatch(r"(?:([\da-f]{1,8}):)?([\da-f]{1,2})[:.]([\da-f]{1,2})\.([0-7])", text.strip().lower())
    if not match:
        return None
    domain, bus, device, function = (int(part or "0", 16) for part in match.groups())
    return f"{domain:04x}:{bus:02x}:{device:02x}.{function}"
