"""How a Mesos 1.11 agent judges its flags and its earlier identity. Checked against tests/data/mesos."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_FLAGS = Path(__file__).with_name("mesos-flags.txt").read_text().split()
_ISOLATORS = re.compile(
    r"(cgroups/(all|blkio|cpu|cpuset|devices|hugetlb|mem|net_cls|net_prio|perf_event|pids)|posix/(cpu|mem|disk|rlimits)"
    r"|filesystem/(linux|posix|shared)|docker/(runtime|volume)|linux/(capabilities|devices|nnp)|namespaces/(ipc|pid)"
    r"|volume/(csi|host_path|image|sandbox_path|secret)|disk/du|network/cni|gpu/nvidia|appc/runtime|environment_secret)"
)


Release = tuple[int, ...]


class Refused(Exception):
    """The agent would exit with this message."""


class Identity(NamedTuple):
    scalars: dict[str, float]  # keyed like "gpus(*)"
    attributes: list[list[str]]

    @property
    def gpus(self) -> float:
        return sum(value for key, value in self.scalars.items() if key.startswith("gpus("))


def _require(condition: object, message: str) -> None:
    if not condition:
        raise Refused(message)


def parse_flags(arguments: Sequence[str], environment: Mapping[str, str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for argument in arguments:
        name, has_value, value = argument.removeprefix("--").partition("=")
        if not has_value:
            name, value = name.removeprefix("no-"), str(not name.startswith("no-")).lower()
        _require(name in _FLAGS, f"Failed to load unknown flag '{name}'")
        clashes = argument.startswith("--no-") and f"MESOS_{name.upper()}" in environment
        _require(name not in given and not clashes, f"Flag '{name}' is already loaded via name '{name}'")
        given[name] = value
    inherited = {
        name: environment[f"MESOS_{name.upper()}"] for name in _FLAGS if f"MESOS_{name.upper()}" in environment
    }
    flags = inherited | given
    _require("work_dir" in flags, "Flag 'work_dir' is required, but it was not provided")
    return {
        name: Path(value[7:]).read_text() if value.startswith("file://") else value for name, value in flags.items()
    }


def _check_isolation(flags: Mapping[str, str], isolators: list[str]) -> None:
    containerizers = flags.get("containerizers", "mesos").split(",")
    _require(len(set(containerizers)) == len(containerizers), "Duplicate entries found in --containerizer flag")
    _require(set(containerizers) <= {"mesos", "docker"}, "Unknown or unsupported containerizer")
    providers = set(filter(None, flags.get("image_providers", "").lower().split(",")))
    _require(providers <= {"docker", "appc"}, "Unknown image type")
    _require("docker" not in providers or "docker/runtime" in isolators, "Docker runtime isolator has to be specified")
    if "mesos" not in containerizers:
        return
    _require(len(set(isolators)) == len(isolators), "Duplicate entries found in --isolation flag")
    for name in isolators:
        _require(_ISOLATORS.fullmatch(name), f"Unknown or unsupported isolator '{name}'")
    _require(sum(name.startswith("filesystem/") for name in isolators) < 2, "Using multiple filesystem isolators")
    _require("filesystem/linux" not in isolators or flags.get("launcher") != "posix", "requires 'linux' launcher")
    if "gpu/nvidia" in isolators:
        _require({"cgroups/devices", "cgroups/all"} & set(isolators), "The 'cgroups/devices' isolator must be enabled")
        _require("filesystem/linux" in isolators, "The 'filesystem/linux' isolator must be enabled")


def _scalars(text: str, default_role: str) -> dict[str, float]:
    entries: list[tuple[str, str | None, float]] = []
    if text.lstrip().startswith("["):
        entries = [(r["name"], r.get("role"), r["scalar"]["value"]) for r in json.loads(text) if "scalar" in r]
    else:
        for entry in filter(None, text.split(";")):
            match = re.fullmatch(r"\s*([^:(]+)(?:\((.*)\))?:\s*(?:([\d.]+)|\[[^:]*\]|\{[^:]*\})\s*", entry)
            if not match:
                raise Refused(f"Bad value for resources in {entry}")
            if match[3]:
                entries.append((match[1], match[2], float(match[3])))
    totals: dict[str, float] = {}
    for name, role, value in entries:
        key = f"{name}({role or default_role})"
        totals[key] = totals.get(key, 0) + value
    return totals


def _attributes(text: str) -> list[list[str]]:
    pairs = [entry.replace(" ", "").split(":", 1) for entry in text.split(";") if entry]
    for pair in pairs:
        valid = len(pair) == 2 and pair[1] != "nan" and re.fullmatch(r"\[\d+-\d+(,\d+-\d+)*\]|[^][{}]+", pair[1])
        _require(valid, f"Invalid attribute key:value pair '{':'.join(pair)}'")
    return pairs


def _check_allowed_devices(text: str, is_device: Callable[[str], bool]) -> None:
    document: Any = json.loads(text)
    _require(isinstance(document, dict), "Failed to load flag 'allowed_devices'")
    for entry in document["allowed_devices"]:
        _require(is_device(entry["device"].get("path", "")), "Failed to obtain device ID")
        _require(any(entry["access"].values()), "Could not whitelist device without any access privileges")


def judge(flags: Mapping[str, str], count_gpus: Callable[[], int], is_device: Callable[[str], bool]) -> Identity:
    isolators = list(filter(None, flags.get("isolation", "posix/cpu,posix/mem").split(",")))
    _check_isolation(flags, isolators)
    _require(flags.get("reconfiguration_policy", "equal") in ("equal", "additive"), "Unknown option for policy")
    if "allowed_devices" in flags:
        _check_allowed_devices(flags["allowed_devices"], is_device)
    role = flags.get("default_role", "*")
    identity = Identity(_scalars(flags.get("resources", ""), role), _attributes(flags.get("attributes", "")))
    listed = flags.get("nvidia_gpu_devices")
    if "gpu/nvidia" not in isolators:
        _require(listed is None, "'--nvidia_gpus_devices' can only be specified with 'gpu/nvidia'")
        return identity
    available = count_gpus()
    if "gpus" not in flags.get("resources", ""):
        _require(listed is None, "'--nvidia_gpus_devices' cannot be set without also setting 'gpus' in '--resources'")
        identity.scalars[f"gpus({role})"] = available
    elif not identity.gpus:
        _require(listed is None, "'--nvidia_gpus_devices' cannot be specified when '--resources' specifies 0 GPUs")
    else:
        _require(listed is not None, "The `gpus` resource cannot be set without also setting `--nvidia_gpu_devices`")
        _require(re.fullmatch(r"\d+(,\d+)*", listed or ""), "Failed to load flag 'nvidia_gpu_devices'")
        indexes = [int(index) for index in (listed or "").split(",")]
        _require(len(set(indexes)) == len(indexes), "'--nvidia_gpu_devices' contains duplicates")
        _require(len(indexes) == identity.gpus, "'--resources' and '--nvidia_gpu_devices' specify different numbers")
        _require(max(indexes) < available, "Failed to nvml::deviceGetHandleByIndex: GPU device not found")
    return identity


def check_recovery(before: Identity, after: Identity, policy: str) -> None:
    if policy == "equal":
        held = [{key: value for key, value in side.scalars.items() if value} for side in (before, after)]
        same = held[0] == held[1] and sorted(before.attributes) == sorted(after.attributes)
        _require(same, "Failed to perform recovery: Incompatible agent info detected.")
        return
    grown = all(after.scalars.get(key, 0) >= value for key, value in before.scalars.items())
    first = dict(reversed([(key, value) for key, value in after.attributes]))
    kept = all(first.get(key) == value for key, value in before.attributes)
    _require(grown and kept, "Failed to perform recovery: Configuration change not permitted under 'additive' policy")
