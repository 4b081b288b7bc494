"""Stand-in nvidia-smi (-q -x, -L and -pm). Like the real one, it is a client of libnvidia-ml.so.1."""

import ctypes
import sys
import time
from pathlib import Path

_ARCHITECTURES = {2: "Kepler", 5: "Volta", 6: "Turing", 7: "Ampere", 9: "Hopper", 10: "Blackwell"}


class Nvml:
    def __init__(self) -> None:
        self.library = ctypes.CDLL("libnvidia-ml.so.1")
        self.library.nvmlErrorString.restype = ctypes.c_char_p

    def numbers(self, name: str, *arguments: object, count: int = 1) -> list[int] | None:
        values = [ctypes.c_uint() for _ in range(count)]
        function = getattr(self.library, name, None)
        if function is None or function(*arguments, *map(ctypes.byref, values)):
            return None
        return [value.value for value in values]

    def raw(self, name: str, *arguments: object) -> bytes:
        buffer = ctypes.create_string_buffer(96)
        getattr(self.library, name)(*arguments, buffer, 96)
        return buffer.raw

    def text(self, name: str, *arguments: object) -> str:
        return self.raw(name, *arguments).partition(b"\0")[0].decode()

    def handle(self, name: str, *arguments: object) -> tuple[int, ctypes.c_void_p]:
        handle = ctypes.c_void_p()
        return getattr(self.library, name)(*arguments, ctypes.byref(handle)), handle


def _tag(name: str, *content: object) -> str:
    return f"<{name}>{''.join(map(str, content))}</{name}>\n"


def _optional(name: str, values: list[int] | None) -> str:
    return _tag(name, values[0]) if values else ""


def _memory(nvml: Nvml, device: object) -> str:
    total = int.from_bytes(nvml.raw("nvmlDeviceGetMemoryInfo", device)[:8], "little")
    return _tag("fb_memory_usage", _tag("total", total >> 20, " MiB"))


def _switch(values: list[int] | None) -> str:
    return "N/A" if values is None else "Enabled" if values[0] else "Disabled"


def _instances(nvml: Nvml, gpu: object) -> list[tuple[int, ctypes.c_void_p]]:
    slots = range((nvml.numbers("nvmlDeviceGetMaxMigDeviceCount", gpu) or [0])[0])
    handles = ((slot, *nvml.handle("nvmlDeviceGetMigDeviceHandleByIndex", gpu, slot)) for slot in slots)
    return [(slot, device) for slot, error, device in handles if not error]


def _mig_devices(nvml: Nvml, gpu: object) -> str:
    found = []
    for index, device in _instances(nvml, gpu):
        instance = _optional("gpu_instance_id", nvml.numbers("nvmlDeviceGetGpuInstanceId", device))
        compute = _optional("compute_instance_id", nvml.numbers("nvmlDeviceGetComputeInstanceId", device))
        found.append(_tag("mig_device", _tag("index", index), instance, compute, _memory(nvml, device)))
    return _tag("mig_devices", *(found or ["None"]))


def _gpu(nvml: Nvml, gpu: object) -> str:
    pci = nvml.raw("nvmlDeviceGetPciInfo_v2", gpu)
    bus_id = pci[36:].partition(b"\0")[0].decode()
    architecture = nvml.numbers("nvmlDeviceGetArchitecture", gpu)
    parts = (
        _tag("product_name", nvml.text("nvmlDeviceGetName", gpu)),
        _tag("product_architecture", _ARCHITECTURES.get(architecture[0], "Unknown")) if architecture else "",
        _tag("persistence_mode", _switch(nvml.numbers("nvmlDeviceGetPersistenceMode", gpu))),
        _tag("mig_mode", _tag("current_mig", _switch(nvml.numbers("nvmlDeviceGetMigMode", gpu, count=2)))),
        _mig_devices(nvml, gpu),
        _tag("uuid", nvml.text("nvmlDeviceGetUUID", gpu)),
        _optional("minor_number", nvml.numbers("nvmlDeviceGetMinorNumber", gpu)),
        _tag("pci", _tag("pci_device_id", pci[28:32][::-1].hex().upper()), _tag("pci_bus_id", bus_id)),
        _memory(nvml, gpu),
    )
    return f'<gpu id="{bus_id}">\n{"".join(parts)}</gpu>\n'


def _devices(nvml: Nvml) -> list[ctypes.c_void_p]:
    found = []
    for index, line in enumerate(Path("/run/lab/gpus").read_text().splitlines()):
        error, gpu = nvml.handle("nvmlDeviceGetHandleByIndex_v2", index)
        if error:
            print(f"Unable to determine the device handle for GPU{index}: {line.split()[0].upper()}: Unknown Error")
        else:
            found.append(gpu)
    return found


def main(arguments: list[str]) -> int:
    while Path("/etc/lab/faults/smi-hangs").exists():
        time.sleep(1)
    nvml = Nvml()
    error: int = nvml.library.nvmlInit_v2()
    if error == 9:
        print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
    elif error:
        print("Failed to initialize NVML:", nvml.library.nvmlErrorString(error).decode())
    if error:
        return error
    gpus = _devices(nvml)
    if not gpus:
        print("No devices were found")
        return 6
    if sorted(arguments) == ["-q", "-x"]:
        cuda = nvml.numbers("nvmlSystemGetCudaDriverVersion")
        head = _tag("driver_version", nvml.text("nvmlSystemGetDriverVersion"))
        head += _tag("cuda_version", cuda[0] // 1000, ".", cuda[0] % 1000 // 10) if cuda else ""
        print('<?xml version="1.0" ?>\n' + _tag("nvidia_smi_log", head, *(_gpu(nvml, gpu) for gpu in gpus)))
    elif arguments in (["-pm", "0"], ["-pm", "1"]):
        return int(max(nvml.library.nvmlDeviceSetPersistenceMode(gpu, int(arguments[1])) for gpu in gpus))
    elif arguments in ([], ["-L"]):
        for index, gpu in enumerate(gpus):
            print(f"GPU {index}: {nvml.text('nvmlDeviceGetName', gpu)} (UUID: {nvml.text('nvmlDeviceGetUUID', gpu)})")
            for slot, device in _instances(nvml, gpu):
                profile = nvml.text("nvmlDeviceGetName", device).rpartition(" ")[2]
                print(f"  MIG {profile:<11} Device {slot:2}: (UUID: {nvml.text('nvmlDeviceGetUUID', device)})")
    else:
        print("Invalid combination of input arguments. Please run 'nvidia-smi -h' for help.")
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
