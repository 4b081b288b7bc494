"""`make run`: boot a fleet, converge it twice, and show the result."""

from collections import Counter
from typing import Any

from . import debian, play
from .fleet import Fleet
from .machine import LabError, say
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
    run = play.playbook(
        "-i", fleet.inventory, f"gpufleet.nvidia.{name}", "-e", f"nvidia_driver_version={version}", show=show
    )
    if run.status:
        raise LabError(f"the playbook {name} failed\n{run.output}")
    return run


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
    say("the hosts are gone")
