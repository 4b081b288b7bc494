"""The drain modules alone. The Mesos agent is the real one where MESOS_PREFIX is set."""

import pytest
from lab.spec import Mesos


def summary(result):
    return result["failed"], result.get("changed"), result.get("drained"), bool(result.get("work"))


@pytest.mark.parametrize("scheduler", ["mesos", "slurm"])
def test_work_is_waited_for_or_killed_and_only_our_drain_is_lifted(boot, scheduler):
    if scheduler == "mesos":
        machine = boot(driver="newer", cgroups="hybrid", mesos=Mesos("mesosphere", "1.11.0", real=True))
        job, disown = "systemd-run run-task $(cat /etc/mesos/zk) 'sleep 900'", "rm /var/lib/gpufleet/mesos_drain.json"
    else:
        machine = boot(driver="newer", cgroups="hybrid", slurm="lab")
        job, disown = (
            "cd /tmp; sbatch --no-requeue --wrap 'sleep 900'",
            "scontrol update NodeName=host State=DRAIN Reason=fans",
        )
    machine.converge()
    machine.run(f"{job}; timeout 30 sh -c 'until pgrep -x sleep; do sleep 0.2; done'")

    def drain(*options, **arguments):
        return summary(machine.module(f"{scheduler}_drain", *options, **arguments))

    assert drain("--check") == (False, True, True, True)
    assert drain(timeout=1) == (True, True, True, True)
    assert drain(state="resumed") == (False, True, False, True)
    assert drain(timeout=0, kill=True) == (False, True, True, False)
    machine.run(disown)
    assert drain(state="resumed") == (False, False, True, False)
    assert drain(state="resumed", force=True) == (False, True, False, False)
