"""python -m bench [--nvidia-role FOLDER] [--only PARTS | --skip PARTS] [--output FILE]"""

import argparse
import json
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lab.machine import LabError

from .cache import cache_costs
from .health import health_costs
from .hosts import playbook_costs, sample_facts, scaling
from .image import image_costs
from .meter import measure
from .rollout import rollout_costs
from .rollout_packages import bare_host_costs, compiling_host_costs, compiling_outage_costs, outage_costs
from .rollout_window import window_costs
from .summary import summary_costs

_ON_THEIR_OWN: dict[str, Callable[[Path], Any]] = {
    "health": health_costs,
    "scaling": scaling,
    "image": image_costs,
    "bare_host": bare_host_costs,
    "compiling_host": compiling_host_costs,
    "outage": outage_costs,
    "compiling_outage": compiling_outage_costs,
    "window": window_costs,
    "rollout": rollout_costs,
}
_WITH_FACTS: dict[str, Callable[[Path, dict[str, Any]], Any]] = {"cache": cache_costs, "summary": summary_costs}
_PARTS = ("per_host", *_WITH_FACTS, *_ON_THEIR_OWN)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _parts(text: str) -> set[str]:
    parts = set(filter(None, map(str.strip, text.split(","))))
    if not parts <= set(_PARTS):
        raise argparse.ArgumentTypeError(f"the parts are {', '.join(_PARTS)}")
    return parts


def _measured(parts: set[str], folder: Path, nvidias_role: Path | None) -> Iterator[tuple[str, Any]]:
    if "per_host" in parts:
        yield "per_host", playbook_costs(folder, nvidias_role)
    facts = sample_facts(folder) if parts & set(_WITH_FACTS) else {}
    yield from ((name, costs(folder, facts)) for name, costs in _WITH_FACTS.items() if name in parts)
    yield from ((name, costs(folder)) for name, costs in _ON_THEIR_OWN.items() if name in parts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument(
        "--nvidia-role", type=lambda text: Path(text).resolve(), help="a checkout of NVIDIA's driver role"
    )
    parser.add_argument("--only", type=_parts, default=set(_PARTS), help=f"any of {', '.join(_PARTS)}")
    parser.add_argument("--skip", type=_parts, default=set(), help="any of the same")
    parser.add_argument("--output", type=Path, default=Path("bench.json"))
    given = parser.parse_args()
    if given.nvidia_role and not (given.nvidia_role / "tasks/main.yml").exists():
        parser.error(f"{given.nvidia_role} is not a role")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        figures: dict[str, Any] = {
            "ansible": measure(["ansible", "--version"], folder, {})[1].partition("ansible [")[2].partition("]")[0],
            "cpu": re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0],
            "cores": os.cpu_count(),
        }
        for name, costs in _measured(given.only - given.skip, folder, given.nvidia_role):
            figures[name] = costs
            # After each part, so that one that fails does not cost the others.
            given.output.write_text(json.dumps(_rounded(figures), indent=2) + "\n")
    print(json.dumps(_rounded(figures), indent=2))


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"bench: {error}")
