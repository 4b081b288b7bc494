import pytest
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.error import FleetError
from ansible_collections.gpufleet.nvidia.plugins.module_utils._system.shell import check


@pytest.mark.parametrize(
    ("script", "ending"), [("echo broken >&2; exit 3", "broken"), ("echo; exit 3", "It printed nothing.")]
)
def test_a_command_that_fails_is_quoted(script, ending):
    with pytest.raises(FleetError) as raised:
        check(["sh", "-c", script])
    assert str(raised.value) == f"`sh -c {script}` ended with status 3:\n{ending}"
