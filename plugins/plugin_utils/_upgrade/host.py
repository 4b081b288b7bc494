"""Takes one host through an upgrade, from the controller."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...module_utils._model.error import FleetError
from ...module_utils._model.progress import CHANGE_PHASES
from .fleet import unavailable
from .owner import is_alive

Entry = dict[str, Any]
LEASE = 180  # seconds; every call renews it
_ORPHAN_SECONDS = 3600  # a killed run's last step may be building a module
_KILL_SECONDS = 180
_MAX_REBOOTS = 2  # one for the driver, one for the device nodes' options


class Taken(Exception):
    """A run that is alive has the host."""


@dataclass
class HostUpgrade:
    name: str
    entry: Entry
    settings: Mapping[str, Any]
    execute: Callable[[str, dict[str, Any]], dict[str, Any]]  # the module, with a step and its arguments
    reboot: Callable[[], None]
    reboot_timeout: int
    say: Callable[[str], None]

    def _call(self, step: str, **arguments: Any) -> dict[str, Any]:
        arguments = {"lease": LEASE, "takes_from": self.entry.get("takes_from"), **arguments}
        patience, has_said = time.monotonic() + _ORPHAN_SECONDS, False
        while True:
            result = self.execute(step, arguments)
            if "answer" in result:
                return dict(result["answer"])
            if "taken" not in result:
                raise FleetError(" ".join(str(result.get(key) or "") for key in ("msg", "module_stderr")).strip())
            taken, owner = result["taken"], result["taken"]["owner"]
            may_take = step == "plan" and (self.settings["take_over"] or not is_alive(owner, taken["lease"]))
            if not may_take or time.monotonic() > patience:
                raise Taken(
                    f"An upgrade by {owner.get('name', 'someone else')} is running. If it is not: "
                    "-e gpu_upgrade_take_over=true."
                )
            if taken["is_working"]:
                if not has_said:
                    self.say("waiting for the last step of an interrupted run to end")
                has_said = True
                time.sleep(2)
            arguments["takes_from"] = self.entry["takes_from"] = owner.get("id")

    def _end(self, outcome: str, detail: str = "", stops: bool = False) -> None:
        self.entry |= {"outcome": outcome, "detail": detail, "stops": stops}
        self.say(f"{outcome}{': ' * bool(detail)}{detail}")

    def plan(self) -> None:
        answer = self._call("plan")
        self.entry |= answer | {"outcome": answer["verdict"]}

    def prepare(self) -> None:
        self.entry["is_claimed"] = True
        try:
            self._call("prepare")
        except FleetError as problem:
            self._end("faulty", str(problem))

    def begin(self, plan: Mapping[str, Any]) -> None:
        answer = self._call("look")
        down = unavailable(plan, self.entry["cluster"], answer["available"])
        if answer["phase"] == "prepared" and self.name not in down and len(down) >= plan["limit"]:
            self._end(
                "postponed",
                f"{len(down)} of at most {plan['limit']} hosts are unavailable: {', '.join(down[:5])}",
                stops=True,
            )
            return
        self.entry |= {"phase": answer["phase"], "is_out": True, "needs_drain_tasks": answer["phase"] != "resuming"}
        if answer["phase"] != "resuming":
            self.say("stopping new work")
            # The user's own tasks come next, and renew nothing.
            self._call("begin", lease=LEASE + self.settings["drain_timeout"] * bool(self.settings["drain_tasks"]))

    def _wait(self, seconds: float) -> list[str]:
        """Return the work that is left; with none, the agent is stopped."""
        end, shown, pause = time.monotonic() + seconds, None, 0.0
        while True:
            work = self._call("wait", seconds=pause)["work"] if pause else []
            work = work or self._call("stop")["work"]
            pause = end - time.monotonic()
            if not work or pause <= 0:
                return list(work)
            if work != shown:
                self.say(f"waiting, at most {pause:.0f} s more: {'; '.join(work[:3])}{' and more' * (len(work) > 3)}")
            shown = work

    def _drain(self) -> list[str]:
        work = self._wait(self.settings["drain_timeout"])
        if work and self.settings["kill_jobs"]:
            self.say("the deadline has passed: killing what is left")
            self._call("kill")
            work = self._wait(_KILL_SECONDS)
        return work

    def _change(self, step: str, **arguments: Any) -> str:
        """Either way: packages, module, reboots, verification, agent. Return a note for the table."""
        reboots, is_back = 0, step == "roll_back"
        lease = LEASE + self.reboot_timeout
        while self._call(step, may_reboot=reboots < _MAX_REBOOTS, lease=lease, **arguments)["reboot"]:
            self.say("rebooting")
            self.reboot()
            reboots += 1
        self.say("verifying")
        note: str = self._call("verify", is_back=is_back)["note"]
        self.say("starting the agent, and confirming its GPUs")
        self._call("start", is_back=is_back)
        return note

    def _upgrade(self) -> tuple[str, str]:
        try:
            self.say(f"changing {self.entry['old'] or 'no driver'} to {self.entry['new']}")
            return "upgraded", self._change("change")
        except FleetError as problem:
            reason = str(problem)
        self.say(f"rolling back: {reason}")
        try:
            # An agent with a new id, or a host without one, may have taken work meanwhile.
            work = self._drain()
            if work:
                raise FleetError(f"at the deadline {'; '.join(work[:3])}.")
            self._change("roll_back", reason=reason)
        except FleetError as problem:
            return "out of service", f"{reason} Going back failed too: {problem}"
        return "rolled back", reason

    def roll(self, failure: str | None = None) -> None:
        """With `failure`, the drain could not be completed."""
        outcome, reason = "failed", failure or ""
        if self.entry["phase"] != "resuming" and not failure:
            try:
                work = self._drain()
            except FleetError as problem:
                reason = f"The drain failed: {problem}"
            else:
                outcome, reason = ("busy", f"At the deadline {'; '.join(work[:3])}.") if work else self._upgrade()
        if outcome == "out of service":
            with suppress(FleetError):
                self._call("strand", reason=reason)
        elif outcome in ("busy", "failed") and self._call("phase")["phase"] in CHANGE_PHASES:
            outcome = "out of service"
        else:
            self.say("resuming")
            answer = self._call("resume", outcome=outcome, reason=reason)
            outcome, reason = answer["outcome"], answer["reason"]
            reason += " It stays drained, as someone else left it." * answer["stays_drained"]
            self.entry["is_back"] = True
        self._end(outcome, reason.strip(), stops=outcome not in ("upgraded", "busy"))

    def finish(self, failure: str | None = None) -> dict[str, Any]:
        """Return fresh facts. With `failure`, the user's resume tasks failed, and are owed by the next run."""
        if failure:
            self._end("out of service", f"gpu_upgrade_resume_tasks failed: {failure}", stops=True)
        facts: dict[str, Any] = self._call("finish" if self.entry.get("is_back") and not failure else "release")[
            "ansible_facts"
        ]
        self.entry["is_claimed"] = False
        return facts
