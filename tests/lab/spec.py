"""Descriptions of lab hosts and their simulated GPUs."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

KERNEL = "6.1.0-99-amd64"
NEXT_KERNEL = "6.1.0-100-amd64"

# PCI device id, name, MiB, NVML architecture, compute capability
MODELS = {
    "k80": (0x102D, "Tesla K80", 11441, 2, (3, 7)),
    "v100": (0x1DB1, "Tesla V100-SXM2-16GB", 16384, 5, (7, 0)),
    "t4": (0x1EB8, "Tesla T4", 15360, 6, (7, 5)),
    "a100": (0x20B2, "NVIDIA A100-SXM4-80GB", 81920, 7, (8, 0)),
    "h100": (0x2330, "NVIDIA H100 80GB HBM3", 81559, 9, (9, 0)),
    "b200": (0x2901, "NVIDIA B200", 183359, 10, (10, 0)),
    "future": (0x4001, "NVIDIA X900", 262144, 99, (15, 0)),
}


@dataclass(frozen=True)
class Gpu:
    address: str
    uuid: str
    minor: int
    device_id: int
    name: str
    memory_mib: int
    architecture: int
    capability: tuple[int, int]
    numa_node: int
    mig_devices: int = 0
    vfio: bool = False


def gpus(model: str, minors: Sequence[int], slots: Sequence[int] = ()) -> tuple[Gpu, ...]:
    """GPUs in NVML order. `slots` gives each its place on the PCI bus, by default in the same order."""
    made = []
    for minor, slot in zip(minors, slots or range(len(minors)), strict=True):
        address = f"0000:{0x1B + slot * 0x10:02x}:00.0"
        identity = f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, model + address)}"
        made.append(Gpu(address, identity, minor, *MODELS[model], numa_node=slot // 4))
    return tuple(made)


@dataclass(frozen=True)
class HostSpec:
    name: str
    gpus: tuple[Gpu, ...] = ()
    nvswitches: int = 0
    driver: str | None = None  # "older" or "newer": one of Debian's two versions, installed and unpinned
    mesos: bool = False  # a newly installed Clusterd: enabled, never started
    pynvml: bool = False
    nouveau: bool = False  # binds the GPUs at boot unless it is blacklisted
    secure_boot: bool = False
    files: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, object] = field(default_factory=dict)


DEFAULT_FLEET = (
    HostSpec(
        "gpu8",
        gpus("h100", minors=(2, 3, 0, 1, 6, 7, 4, 5), slots=(1, 0, 2, 3, 4, 5, 7, 6)),
        mesos=True,
        pynvml=True,
        files={"/etc/mesos-agent/isolation": "cgroups/cpu,cgroups/mem\n"},
    ),
    HostSpec(
        "gpu2",
        gpus("t4", minors=(0, 1)),
        driver="newer",
        mesos=True,
        variables={"nvidia_driver_allow_reboot": True, "gpu_devices_group": "video", "gpu_devices_mode": "0660"},
    ),
    HostSpec("cpu"),
)
