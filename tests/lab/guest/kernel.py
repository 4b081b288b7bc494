"""The kernel's view of the GPUs: sysfs and procfs at their real paths, following module loads.

    lab-kernel boot | coldplug | load FILE OPTIONS | unload NAME | lose ADDRESS

A failed load or unload exits with the errno that the system call would give.
"""

import errno
import fcntl
import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

STATE = Path("/run/lab")
FAULTS = Path("/etc/lab/faults")
MODULES = Path("/sys/module")
PCI = Path("/sys/bus/pci")
PROC = Path("/proc/driver/nvidia")
SECURE_BOOT = Path("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")


def _hardware() -> dict[str, Any]:
    return dict(json.loads(Path("/etc/lab/hardware.json").read_text()))


def _put(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{value}\n")


def _add_pci(address: str, device_id: int, kind: int, numa_node: int = 0, cpus: str = "") -> None:
    folder = Path("/sys/devices/pci0000:00", address)
    values = {
        "vendor": "0x10de",
        "device": f"{device_id:#06x}",
        "class": f"{kind:#08x}",
        "irq": 0,
        "resource": "",
        "numa_node": numa_node,
        "local_cpulist": cpus or f"{numa_node * 16}-{numa_node * 16 + 15}",
        "uevent": f"PCI_SLOT_NAME={address}",
    }
    for name, value in values.items():
        _put(folder / name, value)
    config = b"\xde\x10" + device_id.to_bytes(2, "little") + bytes(4) + b"\xa1" + kind.to_bytes(3, "little")
    (folder / "config").write_bytes(config.ljust(64, b"\0"))
    (folder / "subsystem").symlink_to(PCI)
    (PCI / "devices" / address).symlink_to(folder)


def _bind(address: str, driver: str) -> None:
    (PCI / "drivers" / driver).mkdir(parents=True, exist_ok=True)
    (PCI / "drivers" / driver / address).symlink_to(PCI / "devices" / address)
    (PCI / "devices" / address / "driver").symlink_to(PCI / "drivers" / driver)


def _unbound() -> list[dict[str, Any]]:
    return [gpu for gpu in _hardware()["gpus"] if not (PCI / "devices" / gpu["address"] / "driver").exists()]


def _publish() -> None:
    """Rewrite /proc/devices and the reference counts from the modules that are loaded."""
    lines = ["  1 mem", "  5 /dev/tty", "136 pts"]
    if (MODULES / "nvidia").exists():
        lines += ["195 nvidia-frontend", "479 nvidia-caps"]
        _put(MODULES / "nvidia/refcnt", len(list((MODULES / "nvidia/holders").iterdir())))
    if (MODULES / "nvidia_uvm").exists():
        lines += [f"{(STATE / 'uvm-major').read_text().strip()} nvidia-uvm"]
    _put(STATE / "devices", "Character devices:\n" + "\n".join(lines) + "\n\nBlock devices:\n  7 loop")


def _register(name: str, version: str) -> None:
    for field, value in (("version", version), ("refcnt", 0), ("initstate", "live"), ("uevent", "")):
        _put(MODULES / name / field, value)
    (MODULES / name / "holders").mkdir()


def boot() -> int:
    socket.sethostname(Path("/etc/hostname").read_text().strip())
    (STATE / "kernel").write_text(Path("/etc/lab/kernel").read_text().strip())
    (PCI / "devices").mkdir(parents=True)
    hardware = _hardware()
    for gpu in hardware["gpus"]:
        _add_pci(gpu["address"], gpu["device_id"], 0x030200, gpu["numa_node"], gpu["cpus"])
        if gpu["vfio"]:
            _bind(gpu["address"], "vfio-pci")
    for number in range(hardware["nvswitches"]):
        _add_pci(f"0000:{0xF0 + number:02x}:00.0", 0x22A3, 0x068000)
    if hardware["secure_boot"]:
        SECURE_BOOT.parent.mkdir(parents=True)
        SECURE_BOOT.write_bytes(b"\6\0\0\0\1")
    _publish()
    return 0


def coldplug() -> int:
    config = subprocess.run(["modprobe", "--showconfig"], capture_output=True, text=True, check=False).stdout
    if _hardware()["nouveau"] and "blacklist nouveau\n" not in config:
        _register("nouveau", "")
        for gpu in _unbound():
            _bind(gpu["address"], "nouveau")
    elif _unbound():
        subprocess.run(["modprobe", "--quiet", "nvidia"], check=False)
    return 0


def _publish_mig(gpu: dict[str, Any]) -> None:
    """The instances have the ids that the NVML stand-in gives them, and the minors that the driver would."""
    for instance in range(3, 3 + gpu["mig_devices"]):
        folder, minor = PROC / f"capabilities/gpu{gpu['minor']}/mig/gi{instance}", 3 + 135 * gpu["minor"] + 9 * instance
        for name, number in (("access", minor), ("ci0/access", minor + 1)):
            _put(folder / name, f"DeviceFileMinor: {number}\nDeviceFileMode: 292\nDeviceFileModify: 1")


def _load_nvidia(version: str, is_open: bool, options: str) -> int:
    branch = int(version.split(".")[0])
    gpus = [gpu for gpu in _unbound() if gpu["device_id"] >= 0x1E00 or not is_open]
    if not gpus:
        return errno.ENODEV
    title = "Open Kernel Module for x86_64" if is_open else "x86_64 Kernel Module"
    _put(PROC / "version", f"NVRM version: NVIDIA UNIX {title}  {version}  Sat Jun 14 16:05:10 UTC 2025")
    parameters = {"ModifyDeviceFiles": 1, "DeviceFileUID": 0, "DeviceFileGID": 0, "DeviceFileMode": 0o666}
    parameters |= {"EnableGpuFirmware": 18, "RmProfilingAdminOnly": 1}
    for name, text in re.findall(r"NVreg_(\w+)=(\d+)\b", options):
        shown = name.replace("RestrictProfilingToAdminUsers", "RmProfilingAdminOnly")
        parameters[shown] = int(text, 8 if text.startswith("0") else 10)
    _put(PROC / "params", "\n".join(f"{name}: {value}" for name, value in parameters.items()))
    rows = []
    for gpu in gpus:
        _bind(gpu["address"], "nvidia")
        text = f"Model: \t\t {gpu['name']}\nGPU UUID: \t {gpu['uuid']}\nBus Location: \t {gpu['address']}"
        minor = f"\nDevice Minor: \t {gpu['minor']}" if branch > 331 else ""
        _put(PROC / "gpus" / gpu["address"] / "information", text + minor)
        _publish_mig(gpu)
        fields = [gpu[key] for key in ("address", "uuid", "device_id", "minor", "memory_mib", "architecture")]
        rows.append(" ".join(map(str, [*fields, *gpu["capability"], gpu["mig_devices"], gpu["name"]])))
    _put(STATE / "gpus", "\n".join(rows))
    return 0


def _new_uvm_major() -> int:
    """Never a major of the real machine, and never the same twice in a row."""
    last = Path("/etc/lab/last-uvm-major")
    taken = (STATE / "real-devices").read_text() + (last.read_text() if last.exists() else "")
    major = random.choice([number for number in range(480, 511) if str(number) not in taken.split()])
    _put(last, major)
    return major


def load(image: str, options: str) -> int:
    with tempfile.NamedTemporaryFile() as section:
        subprocess.run(
            ["/usr/bin/objcopy", "--dump-section", f".modinfo={section.name}", image, os.devnull], check=True
        )
        info = dict(field.split("=", 1) for field in section.read().decode().split("\0") if "=" in field)
    name = info["name"]
    if (MODULES / name).exists():
        return errno.EEXIST
    if _hardware()["secure_boot"] and not Path("/etc/lab/mok-enrolled").exists():
        return errno.EKEYREJECTED
    if (FAULTS / f"load-fails-{info['version']}").exists():
        return errno.EINVAL
    if name == "nvidia":
        error = _load_nvidia(info["version"], "GPL" in info["license"], options)
        if error:
            return error
    elif not (MODULES / "nvidia").exists():
        return errno.ENOENT
    else:
        (MODULES / "nvidia/holders" / name).symlink_to(MODULES / name)
    if name == "nvidia_uvm":
        _put(STATE / "uvm-major", _new_uvm_major())
    _register(name, info["version"])
    _publish()
    return 0


def _devices_are_open() -> bool:
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        with suppress(OSError):
            if os.readlink(link).startswith("/dev/nvidia"):
                return True
    return False


def unload(name: str) -> int:
    folder = MODULES / name
    if not folder.exists():
        return errno.ENOENT
    if any((folder / "holders").iterdir()) or name == "nouveau":
        return errno.EWOULDBLOCK
    if name == "nvidia":
        if _devices_are_open() or (FAULTS / "unload-fails").exists():
            return errno.EWOULDBLOCK
        for link in (PCI / "drivers/nvidia").iterdir():
            (link / "driver").unlink()
            (STATE / f"persistent-{link.name}").unlink(missing_ok=True)
        shutil.rmtree(PCI / "drivers/nvidia")
        shutil.rmtree(PROC)
    (MODULES / "nvidia/holders" / name).unlink(missing_ok=True)
    shutil.rmtree(folder)
    _publish()
    return 0


def lose(address: str) -> int:
    """The GPU falls off the bus until the next boot."""
    (STATE / f"lost-{address}").touch()
    (PCI / "devices" / address / "config").write_bytes(b"\xff" * 64)
    return 0


def main() -> None:
    os.umask(0o022)
    verb, *arguments = sys.argv[1:]
    if verb == "coldplug":
        sys.exit(coldplug())
    with (STATE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        verbs: dict[str, Any] = {"boot": boot, "load": load, "unload": unload, "lose": lose}
        sys.exit(verbs[verb](*arguments))
