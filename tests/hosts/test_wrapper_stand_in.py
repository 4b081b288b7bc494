"""The lab's start script against what the three real ones did."""

import pytest
from lab.spec import Mesos


@pytest.mark.cases(
    "mesos/wrapper-cases.json",
    where=lambda case: case["wrapper"] == "clusterd" or "dotfile" in case["name"] or case["name"] == "flag_files",
)
def test_it_passes_the_recorded_flags(boot, case):
    machine = boot(gpus=(), mesos=Mesos(case["wrapper"], "1.11.0"), files=case["files"])
    machine.write("/usr/bin/mesos-agent", "#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
    flags = dict(line[2:].partition("=")[::2] for line in machine.run("mesos-init-wrapper").splitlines())
    if case["accepted"]:
        assert all(flags.get(name) == case["effective"][name] for name in ("isolation", "resources", "attributes"))
        assert ".managed" not in flags
    else:
        assert ".managed" in flags
