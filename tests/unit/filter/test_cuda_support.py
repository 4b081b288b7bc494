import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.gpufleet.nvidia.plugins.filter.cuda_support import support


@pytest.mark.parametrize(
    ("driver", "cuda", "expected"),
    [
        ("550.54.14", 12.4, "native"),
        ("550.54.14", "12.4.1", "minor"),
        ("535.261.03", "12.4", "minor"),
        ("470.256.02", "12.4", "forward"),
        ("535.261.03", "13.0", "forward"),
        ("470.256.02", 13, "incompatible"),
        ("470.256.02", "13.1", "incompatible"),
        ("418.56", "10.2", "incompatible"),
        ("470.256.02", "12.8", "unknown"),
        ("580", "13.0", "native"),
        ("700.10", "13.5", "native"),
        ("620.70.06", "14.0", "unknown"),
        (None, "12.4", "unknown"),
    ],
)
def test_support(driver, cuda, expected):
    assert support(driver, cuda) == expected


def test_bad_input():
    with pytest.raises(AnsibleFilterError, match="CUDA version"):
        support("580", "newest")
