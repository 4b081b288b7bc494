from pathlib import Path

import pytest
from ansible_collections.gpufleet.nvidia.plugins.module_utils._model.host import Gpu
from ansible_collections.gpufleet.nvidia.plugins.module_utils._probe import smi
from ansible_collections.gpufleet.nvidia.plugins.module_utils._probe.child import Unanswered

OWN = (Path(__file__).parents[3] / "data/nvidia-smi/two-gpus.xml").read_text()


@pytest.mark.cases("shared/nvidia-smi/index.json")
def test_public_captures(case):
    report, expected = smi.parse((case["folder"] / case["file"]).read_text(errors="replace")), case["expected"]
    assert (report.driver_version, report.cuda_version) == (expected["driver_version"], expected["cuda_version"])
    for index, (gpu, listed) in enumerate(zip(report.gpus, expected["gpus"], strict=True)):
        assert (gpu.index, gpu.name, gpu.uuid, gpu.minor) == (index, listed["name"], listed["uuid"], listed["minor"])
        assert (gpu.pci_address, gpu.memory_mib) == (listed["pci_bus_id"][-12:].lower(), listed["memory_total_mib"])
        assert gpu.mig_enabled == {"Enabled": True, "Disabled": False, None: None}[listed["mig_mode"]]
        assert len(gpu.mig_devices) == listed["mig_device_count"]
        assert gpu.status == ("lost" if "lost" in case["file"] and index else "ok")


def test_messages_around_the_document_and_markup_in_a_process_name():
    report = smi.parse("WARNING: infoROM is corrupted at gpu 0000:AF:00.0\n" + OWN + "\ntrailing")
    assert report.gpus == (
        Gpu(
            "0000:af:00.0",
            0,
            1,
            "GPU-00000000-0000-0000-0000-00000000000a",
            "NVIDIA L4",
            "0x27b8",
            "ada",
            memory_mib=23034,
            persistence_mode=True,
            status="ok",
        ),
        Gpu("000f:01:00.0", 1, 0, status="unresponsive"),
    )


@pytest.mark.parametrize(
    "wording", ["GPU1: 0000:B0:00.0: Unknown Error", "GPU0000:B0:00.0: Unknown Error", "GPU 0000:B0:00.0: GPU is lost."]
)
def test_a_gpu_without_a_handle_keeps_its_index(wording):
    gpus = smi.parse(f"Unable to determine the device handle for {wording}\n{OWN}").gpus
    assert [(gpu.index, gpu.pci_address[:7], gpu.status) for gpu in gpus][1:] == [
        (1, "0000:b0", "lost"),
        (2, "000f:01", "unresponsive"),
    ]


@pytest.mark.parametrize(
    ("output", "reason"), [("No devices were found", "No devices"), ("", "nothing"), (OWN.replace("</pci>", ""), "XML")]
)
def test_what_is_no_answer(output, reason):
    with pytest.raises(Unanswered, match=reason):
        smi.parse(output)
