"""The master stand-in's maintenance schedule."""

import json
from typing import Any

from .mesos_http import Answer


class Maintenance:
    def __init__(self) -> None:
        self.windows: list[dict[str, Any]] = []
        self.down: list[dict[str, str]] = []

    def route(self, path: str, body: Any) -> Answer:
        if path == "/maintenance/status":
            return 200, {"down_machines": self.down} if self.down else {}
        if body is None:
            return 200, {"windows": self.windows} if self.windows else {}
        if path == "/maintenance/schedule":
            if any(machine not in _machines(body.get("windows", [])) for machine in self.down):
                return 400, "A machine is deactivated and cannot be removed from the schedule"
            self.windows = body.get("windows", [])
        elif path == "/machine/down":
            for machine in (m for m in body if m not in _machines(self.windows) or m in self.down):
                name = json.dumps(machine, separators=(",", ":"))
                return 400, f"Machine '{name}' is not in DRAINING mode and cannot be brought down"
            self.down += body
        else:
            self.down = [machine for machine in self.down if machine not in body]
            kept = (w | {"machine_ids": [m for m in w["machine_ids"] if m not in body]} for w in self.windows)
            self.windows = [window for window in kept if window["machine_ids"]]
        return 200, ""


def _machines(windows: list[dict[str, Any]]) -> list[dict[str, str]]:
    return [machine for window in windows for machine in window["machine_ids"]]
