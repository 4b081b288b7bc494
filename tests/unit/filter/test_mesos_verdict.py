import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.gpufleet.nvidia.plugins.filter.mesos_verdict import verdict

GPU = "filesystem/linux,cgroups/devices,gpu/nvidia"


@pytest.mark.cases("mesos/flag-cases.json", where=lambda case: case["name"] != "allowed_devices_missing_node")
def test_recorded_verdicts(case):
    result = verdict(case["flags"], "1.11.0", case["gpus_on_host"])
    assert (result["accepted"], result["gpus"]) == (case["accepted"], case["advertised_gpus"])
    assert bool(result["problems"]) != case["accepted"]


@pytest.mark.parametrize(
    ("flags", "last_refusing", "first_accepting"),
    [
        ({"isolation": "gpu/nvidia,cgroups/devices,filesystem/linux"}, "1.6.2", "1.7.0"),
        ({"isolation": "cgroups/all,filesystem/linux,gpu/nvidia"}, "1.6.2", "1.7.0"),
        ({"isolation": "cgroups/devices,gpu/nvidia"}, "1.2.0", "1.1.3"),
        ({"isolation": GPU, "reconfiguration_policy": "additive"}, "1.4.3", "1.5"),
        ({"isolation": GPU, "cleanup_log_files": "true"}, "1.11.0", "clusterd"),
    ],
)
def test_rules_that_differ_by_release(flags, last_refusing, first_accepting):
    assert [verdict(flags, version, 4)["gpus"] for version in (last_refusing, first_accepting)] == [None, 4]


def test_arguments_as_a_list():
    assert verdict([f"--isolation={GPU}", "--no-strict"], gpus=2)["gpus"] == 2
    assert verdict(["--strict", "--no-strict"])["problems"] == ["--strict is given twice"]
    with pytest.raises(AnsibleFilterError, match="dictionary of flags"):
        verdict("isolation")
