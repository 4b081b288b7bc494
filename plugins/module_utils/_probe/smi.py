"""NVML through `nvidia-smi -q -x`, from driver 285 on."""

import re
from typing import Dict, List, Optional, Sequence, Tuple
from xml.etree import ElementTree

from .._catalog.architectures import ARCHITECTURES, identify
from .._model.host import Gpu, MigDevice
from .._model.pci import normalise
from .child import Deadline, Unanswered, run
from .files import integer
from .report import Report, device_id

_NOT_A_VALUE = re.compile(
    r"\[?(N/A|Not Supported|Not Found|Unknown( Error)?|Insufficient Permissions|GPU is lost|GPU requires reset"
    r"|Function Not Found|Requested functionality.*|Deprecated.*)\]?",
    re.IGNORECASE,
)
_NO_HANDLE = re.compile(r"Unable to determine the device handle for GPU ?(?:(\d{1,2}): +)?([\dA-Fa-f:]+\.\d)")
_SWITCH = {"Enabled": True, "Disabled": False}


def _value(element: ElementTree.Element, *paths: str) -> Optional[str]:
    texts = ((element.findtext(path) or "").strip() for path in paths)
    return next((text for text in texts if text and not _NOT_A_VALUE.fullmatch(text)), None)


def _memory_mib(element: ElementTree.Element) -> Optional[int]:
    # Old drivers print MB and mean MiB.
    return integer((_value(element, "fb_memory_usage/total", "memory_usage/total") or "").split(" ")[0])


def _mig_device(element: ElementTree.Element) -> MigDevice:
    index, instance, compute = (
        integer(_value(element, tag)) for tag in ("index", "gpu_instance_id", "compute_instance_id")
    )
    return MigDevice(index, instance, compute, _memory_mib(element))


def _gpu(element: ElementTree.Element) -> Gpu:
    address = normalise(_value(element, "pci/pci_bus_id") or "") or normalise(element.get("id", ""))
    if not address:
        raise Unanswered("nvidia-smi lists a GPU without a PCI address")
    identifier = _value(element, "pci/pci_device_id") or ""
    architecture = (_value(element, "product_architecture") or "").split(" ")[0].lower()
    readings = {text.strip(" \t\r\n[]") for text in element.itertext()}
    return Gpu(
        pci_address=address,
        minor=integer(_value(element, "minor_number")),
        uuid=_value(element, "uuid"),
        name=_value(element, "product_name", "prod_name"),
        pci_device_id=device_id(int(identifier, 16)) if re.fullmatch(r"(0x)?[\dA-Fa-f]+", identifier) else None,
        architecture=architecture if architecture in ARCHITECTURES else None,
        memory_mib=_memory_mib(element),
        persistence_mode=_SWITCH.get(_value(element, "persistence_mode") or ""),
        mig_enabled=_SWITCH.get(_value(element, "mig_mode/current_mig") or ""),
        mig_devices=tuple(map(_mig_device, element.findall("mig_devices/mig_device"))),
        status="lost" if "GPU is lost" in readings else "unresponsive" if "GPU requires reset" in readings else "ok",
    )


def lost_addresses(output: str) -> List[str]:
    return list(filter(None, (normalise(address) for __, address in _NO_HANDLE.findall(output))))


def _document(output: str) -> ElementTree.Element:
    # Messages may surround the document, and process names are printed as they are, & and < included.
    match = re.search(r"<nvidia_smi_log\b.*</nvidia_smi_log>", output, re.DOTALL)
    if not match:
        raise Unanswered(" ".join(output.split())[:300] or "nvidia-smi printed nothing")
    text = re.sub(r"<(process_name)>.*?</\1>|[\x00-\x08\x0b\x0c\x0e-\x1f]", "", match.group(), flags=re.DOTALL)
    try:
        return ElementTree.fromstring(re.sub(r"&(?!#?\w+;)", "&amp;", text))
    except ElementTree.ParseError as problem:
        raise Unanswered(f"nvidia-smi printed XML that cannot be read: {problem}") from None


def parse(output: str) -> Report:
    """The document lists GPUs in index order, leaving out those that it could not open."""
    root = _document(output)
    gpus = [_gpu(element) for element in root.findall("gpu")]
    for index, text in _NO_HANDLE.findall(output):
        address = normalise(text) or text
        if all(gpu.pci_address != address for gpu in gpus):
            place = int(index) if index else sum(gpu.pci_address < address for gpu in gpus)
            gpus.insert(place, Gpu(address, status="lost"))
    indexed = tuple(gpu._replace(index=index) for index, gpu in enumerate(gpus))
    return Report(
        _value(root, "driver_version", "kmd_version"), _value(root, "cuda_version", "cuda_umd_version"), indexed
    )


def _capabilities(deadline: Deadline) -> Dict[Optional[str], str]:
    try:
        output = run(["nvidia-smi", "--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader"], deadline).text
    except Unanswered:
        return {}
    return {normalise(address): value for address, value in re.findall(r"^(\S+), (\d+\.\d+)$", output, re.MULTILINE)}


def with_mig_names(gpus: Sequence[Gpu], listing: str) -> Tuple[Gpu, ...]:
    """Only `nvidia-smi -L` gives an instance's profile and UUID."""
    from .._standalone.cdi import parse_listing  # a host without MIG need not compile it

    named = {(gpu, slot): (uuid, profile) for gpu, slot, profile, uuid in parse_listing(listing) if slot is not None}

    def completed(gpu: Gpu, device: MigDevice) -> MigDevice:
        uuid, profile = named.get((gpu.index or 0, device.index or 0), (None, None))
        return device._replace(uuid=uuid, profile=profile)

    return tuple(gpu._replace(mig_devices=tuple(completed(gpu, d) for d in gpu.mig_devices)) for gpu in gpus)


def read_report(deadline: Deadline) -> Report:
    report = parse(run(["nvidia-smi", "-q", "-x"], deadline, errors=True).text)
    if any(gpu.mig_devices for gpu in report.gpus):
        report = report._replace(gpus=with_mig_names(report.gpus, run(["nvidia-smi", "-L"], deadline).text))
    # The document has no compute capability. Only a GPU newer than the catalog is worth a second call.
    if any(gpu.status == "ok" and not identify(gpu.pci_device_id)[1] for gpu in report.gpus):
        known = _capabilities(deadline)
        return report._replace(gpus=tuple(g._replace(compute_capability=known.get(g.pci_address)) for g in report.gpus))
    return report
