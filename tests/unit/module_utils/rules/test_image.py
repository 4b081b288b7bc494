import re

import pytest
from ansible_collections.gpufleet.nvidia.plugins.module_utils._model.host import Gpu
from ansible_collections.gpufleet.nvidia.plugins.module_utils._probe.image import read_path
from ansible_collections.gpufleet.nvidia.plugins.module_utils._rules.image import assess
from lab import images


@pytest.fixture
def image(tmp_path):
    def image(environment, labels=None, layer=None):
        (tmp_path / "image.tar").write_bytes(images.docker_archive("x", [layer or {}], environment, labels))
        return read_path(str(tmp_path / "image.tar"))

    return image


def ids(assessment):
    return [(finding.id, finding.severity) for finding in assessment.findings]


@pytest.mark.cases(
    "mesos/task-cases.json",
    where=lambda case: set(case["setup"]) == {"host_driver", "image"} and case["name"] != "volume_contents",
)
def test_recorded_tasks(image, case):
    given = case["setup"]["image"]
    compat = given["libcuda_in_usr_local_cuda_compat"]
    result = assess(
        image(given["Env"], given["Labels"], compat and images.compat(compat)), case["setup"]["host_driver"], "1.11.0"
    )
    if case["task_state"] == "TASK_FAILED":
        assert (ids(result), "/bin" in result.task_environment["PATH"]) == ([("image-path-missing", "error")], True)
        return
    loaded = f"version {result.libcuda.version} from {result.libcuda.path}" if result.libcuda else "NOT FOUND"
    assert [f"LD_LIBRARY_PATH={result.ld_library_path}", f"libcuda.so.1: {loaded}"] == case["output"]
    fault = "libcuda-not-found" if "NOT FOUND" in loaded else "compat-shadows-host" if "compat" in loaded else None
    assert ids(result) == ([(fault, "error")] if fault else [])


@pytest.mark.parametrize(("mesos", "injected"), [("1.7.2", False), ("1.7.3", True), ("1.8.0", True)])
def test_the_variable_counts_from_1_7_3(image, mesos, injected):
    assert assess(image(images.CUDA_ENVIRONMENT), "418.56", mesos).volume_injected == injected


@pytest.mark.parametrize(("name", "severity"), [("Tesla T4", "warning"), ("GeForce RTX 2080", "error")])
def test_a_newer_compat_library_is_forward_compatibility(image, name, severity):
    result = assess(
        image(images.CUDA_ENVIRONMENT, layer=images.compat("550.54.14")), "535.54.03", "1.11.0", [Gpu("", name=name)]
    )
    assert ids(result) == [("compat-on-unsupported-gpu", severity)]


def test_a_stub_on_the_path(image):
    stubs = {"usr/local/cuda/lib64/stubs/libcuda.so": b"", "usr/local/cuda/lib64/stubs/libcuda.so.1": "-> libcuda.so"}
    result = assess(
        image([*images.CUDA_ENVIRONMENT, "LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs"], layer=stubs),
        "535.54.03",
        "1.11.0",
    )
    assert ids(result) == [("stub-libcuda", "error")]
    assert re.match("/usr/local/nvidia/lib:/usr/local/nvidia/lib64:", result.task_environment["LD_LIBRARY_PATH"])


@pytest.mark.parametrize(
    ("driver", "name", "severity"),
    [
        ("550.54.14", "GeForce", None),
        ("470.80", "Tesla T4", None),
        ("470.80", "GeForce GTX", "error"),
        ("510.47.03", "Tesla T4", "error"),
        ("535.54.03", "Tesla T4", "warning"),
    ],
)
def test_nvidia_require_cuda(image, driver, name, severity):
    required = "NVIDIA_REQUIRE_CUDA=cuda>=12.4 brand=tesla,driver>=470,driver<471"
    result = assess(image([*images.CUDA_ENVIRONMENT, required]), driver, "1.11.0", [Gpu("", name=name)])
    assert ids(result) == ([("driver-too-old-for-cuda", severity)] if severity else [])


def test_without_layers_a_shadow_is_only_suspected(image):
    unread = image([*images.CUDA_ENVIRONMENT, "CUDA_VERSION=10.0.130"])._replace(tree=None)
    assert ids(assess(unread, "418.56", "1.11.0")) == [("compat-shadows-host", "warning")]
