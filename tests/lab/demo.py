"""`make run`: boot a fleet, converge it twice, and show the result."""

import os
from collections import Counter
from typing import Any

from . import debian, play
from .fleet import Fleet
from .machine import PROJECT, LabError, run, say
from .spec import FLEETS


def _row(name: str, facts: dict[str, Any]) -> list[str]:
    driver, mesos = facts["driver"], facts["schedulers"]["mesos"]
    models = Counter(gpu["name"] for gpu in facts["gpus"])
    return [
        name,
        ", ".join(f"{count} x {model}" for model, count in models.items()) or "none",
        f"{driver['loaded_version']}{', pinned' if driver['pinned'] else ''}" if driver["loaded_version"] else "-",
        f"{'running' if mesos['active'] else 'stopped'}, {mesos['flags'].get('resources')}" if mesos else "-",
    ]


def table(results: dict[str, Any]) -> str:
    rows = [["HOST", "GPUS", "DRIVER", "MESOS AGENT"]]
    rows += [_row(name, result["ansible_facts"]["ansible_nvidia"]) for name, result in sorted(results.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _play(fleet: Fleet, name: str, show: bool) -> play.Run:
    version = debian.driver_versions()["older"]
    done = play.playbook(
        "-i", fleet.inventory, f"gpufleet.nvidia.{name}", "-e", f"nvidia_driver_version={version}", show=show
    )
    if done.status:
        raise LabError(f"the playbook {name} failed\n{done.output}")
    return done


def demo() -> None:
    with Fleet("demo") as fleet:
        say("booting three hosts: 8 GPUs and no driver, 2 GPUs and another driver, no GPU")
        fleet.add(*FLEETS["default"])
        say("converging")
        _play(fleet, "converge", show=True)
        say("converging again")
        changed = _play(fleet, "converge", show=True).changed
        if changed:
            raise LabError(f"the second run changed {', '.join(sorted(changed))}")
        say("the second run changed nothing")
        print("\n" + table(_play(fleet, "facts", show=False).results("gpu_facts")) + "\n", flush=True)
        report = _play(fleet, "doctor", show=False).output
    say("the hosts are gone; this is what the doctor made of them")
    print("\n" + report[report.index("GPU fleet,") : report.index("\n", report.index("The full report"))], flush=True)
    if "SUDO_UID" in os.environ:
        run("chown", "-R", f"{os.environ['SUDO_UID']}:{os.environ['SUDO_GID']}", PROJECT / "gpufleet-report")
