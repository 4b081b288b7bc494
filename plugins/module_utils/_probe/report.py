"""What either route to NVML gives."""

from typing import NamedTuple, Optional, Tuple

from .._model.host import Gpu


class Report(NamedTuple):
    driver_version: Optional[str]
    cuda_version: Optional[str]
    gpus: Tuple[Gpu, ...]
    unreadable_indexes: Tuple[int, ...] = ()  # GPUs that NVML counts but cannot open


def device_id(combined: Optional[int]) -> Optional[str]:
    """NVML joins the device and vendor ids in one number."""
    return f"0x{combined >> 16:04x}" if combined and combined & 0xFFFF == 0x10DE else None
