"""One host's part in an upgrade. The controller calls the steps in turn, and each may be called again."""

import hashlib
import os
import re
import signal
import time
from contextlib import suppress
from typing import Any, Dict, List, Mapping, Optional, Sequence

from .._apply.drain import Drain
from .._apply.drain_mesos import mesos_drain
from .._apply.drain_slurm import SlurmDrain
from .._apply.shell import attempt, check, journal
from .._catalog.services import AGENT_UNITS, HELPER_UNITS, SLURM_UNIT
from .._model.error import FleetError
from .._model.service import Service
from .._model.step import Plan
from .._model.wanted import MasterAccess
from .._probe.activity import read_work
from .._probe.child import Deadline
from .._probe.cuda import cuda_error
from .._probe.host import Reading, read_host
from .._probe.systemd import read_units
from .._rules.mesos_verdict import mesos_verdict
from .._rules.upgrade import triage
from . import upgrade_change as changes
from .context import Context, present_outlook
from .planning import PROBE_SECONDS, refusal_text
from .survey import Survey, planner_of, survey
from .upgrade_prepare import describe, fetch_packages
from .upgrade_record import Record

Result = Dict[str, Any]
_POLL_SECONDS = 15  # of one call, so that the controller can show what the host waits for
_REGISTRATION_SECONDS = 90
_AGENT_COMPONENTS = {"mesos_agent": "mesos", "slurm_node": "slurm"}


class Upgrade:
    def __init__(
        self,
        record: Record,
        reading: Reading,
        wanted: Dict[str, Any],
        settings: Mapping[str, Any],
        access: MasterAccess,
    ) -> None:
        self._record, self._reading, self._settings, self._access = record, reading, settings, access
        self._wanted = {name: state for name, state in wanted.items() if state.state == "present"}
        self._removes = [name for name, state in wanted.items() if state.state == "absent"]
        self._ignored: List[str] = settings["ignore_findings"]
        self._digest = hashlib.sha256(repr(self._wanted.get("driver")).encode()).hexdigest()

    def _agents(self) -> List[str]:
        """The units that ran when the change began. One that was stopped already is someone else's to start."""
        progress = self._record.progress
        if progress.has_changed or progress.phase == "resuming":
            return [unit for unit in AGENT_UNITS if unit in progress.before["units"]]
        return [unit for unit in AGENT_UNITS if self._reading.units[unit].active]

    def _drain(self, unit: str) -> Drain:
        mesos = self._reading.host.schedulers.mesos
        if unit == SLURM_UNIT or not mesos:
            return SlurmDrain("driver upgrade")
        known = self._record.progress.before.get("masters", ())
        return mesos_drain(mesos, self._access._replace(masters=self._access.masters or tuple(known)))

    def _running(self) -> Dict[str, Drain]:
        return {unit: self._drain(unit) for unit in AGENT_UNITS if self._reading.units[unit].pid}

    def _survey(self) -> Survey:
        settings = self._settings
        return survey(
            self._reading,
            self._wanted,
            settings["scheduler"],
            settings["expected_gpus"],
            [*self._ignored, "upgrade-in-progress"],
        )

    def _verdict(self) -> Result:
        progress, host = self._record.progress, self._reading.host
        if progress.phase == "resuming" or (progress.has_changed and progress.wanted == self._digest):
            return {"verdict": "pending", "detail": f"taken up at {progress.phase}", "new": progress.target["driver"]}
        if self._removes and host.own_gpus:
            return {
                "verdict": "blocked",
                "detail": f"An upgrade removes nothing; converge does ({self._removes[0]} is absent).",
            }
        result, agent = self._survey(), self._wanted.get("mesos_agent")
        verdict, detail = triage(
            host, result.findings, [step for _, step in result.steps], bool(agent and agent.allow_identity_reset)
        )
        if verdict == "unchanged" and progress.phase not in ("claimed", "prepared"):
            verdict = "pending"  # it has yet to be put back in service
        return {"verdict": verdict, "detail": detail, "new": result.driver_version}

    def plan(self) -> Result:
        host, progress = self._reading.host, self._record.progress
        result = self._verdict()
        try:
            services = [drain.look() for drain in self._running().values()] if host.own_gpus else []
        except FleetError as problem:
            services = []
            result.update({"verdict": "faulty", "detail": str(problem)} if result["verdict"] == "pending" else {})
        is_stopped = any(agent and agent.enabled for agent in host.schedulers) and not any(
            self._reading.units[unit].pid for unit in AGENT_UNITS
        )
        is_begun = progress.phase not in ("claimed", "prepared")
        if result["verdict"] == "pending" and not self._settings["check_mode"]:
            self._record.update()
        return {
            **result,
            "old": progress.before.get("driver") if is_begun else host.driver.loaded_version,
            "has_gpus": bool(host.own_gpus),
            "is_begun": is_begun,
            "is_down": progress.has_changed or is_stopped or any(s.is_drained or s.gpus is None for s in services),
            "cluster": services[0].cluster if services else progress.before.get("cluster"),
            "node": services[0].node if services else progress.before.get("node"),
        }

    def prepare(self) -> Result:
        progress, reading = self._record.progress, self._reading
        if progress.phase == "resuming" or (progress.has_changed and progress.wanted == self._digest):
            return {}
        context = Context(present_outlook(reading.host, False), (*self._ignored, "gpu-busy"))
        plan = planner_of("driver")(reading, self._wanted["driver"], context) if "driver" in self._wanted else Plan()
        if context.stops(plan.findings):
            raise FleetError(refusal_text([finding for finding in plan.findings if finding.id != "gpu-busy"]))
        before = progress.before if progress.has_changed else describe(reading)
        self._record.update(
            phase="prepared" if progress.phase == "claimed" else progress.phase,
            wanted=self._digest,
            before=before,
            target={"driver": plan.driver_version or before["driver"]},
            **fetch_packages(progress, plan, self._settings["allow_no_rollback"]),
        )
        return {}

    def look(self) -> Result:
        """For the limit on unavailable hosts."""
        drain = next(iter(self._running().values()), None)
        return {"available": drain.available() if drain else None, "phase": self._record.progress.phase}

    def phase(self) -> Result:
        return {"phase": self._record.progress.phase}

    def begin(self) -> Result:
        if self._record.progress.phase == "prepared":
            self._record.update(phase="draining")
        for drain in self._running().values():
            drain.stop_new_work()
        return {}

    def _work(self, drains: Sequence[Drain]) -> List[str]:
        services = [drain.look() for drain in drains]
        for drain, service in zip(drains, services):
            if not service.is_drained:  # someone has put it back in service
                drain.stop_new_work()
        local = read_work(read_units(AGENT_UNITS + HELPER_UNITS, Deadline(30)))
        return [work for service in services for work in service.work] or list(local)

    def wait(self) -> Result:
        drains, deadline = list(self._running().values()), Deadline(min(_POLL_SECONDS, self._settings["seconds"]))
        while True:
            work = self._work(drains)
            if not work or not deadline.remaining:
                return {"work": work}
            time.sleep(1)

    def kill(self) -> Result:
        """The scheduler ends its own work. What still has a GPU open after the grace period is signalled."""
        drains, grace = list(self._running().values()), self._settings["kill_grace"]
        for drain in drains:
            drain.kill(grace)
        for number, seconds in ((0, grace if drains else 0), (signal.SIGTERM, grace), (signal.SIGKILL, 0)):
            deadline = Deadline(seconds)
            for pid in re.findall(
                r"\(pid (\d+)\) has a GPU open$", "\n".join(read_work(self._reading.units)), re.MULTILINE
            ):
                with suppress(ProcessLookupError):
                    os.kill(int(pid), number)
            while read_work(self._reading.units) and deadline.remaining:
                time.sleep(0.5)
        return {}

    def stop(self) -> Result:
        """Returns work that has arrived after all; then nothing was stopped."""
        progress, running = self._record.progress, self._running()
        work = self._work(list(running.values()))
        if work:
            return {"work": work}
        if not progress.has_changed:
            services = {unit: drain.look() for unit, drain in running.items()}
            first = next(iter(services.values()), None)
            before = {
                **describe(self._reading),
                "services": {unit: service._asdict() for unit, service in services.items()},
                "masters": [address for drain in running.values() for address in drain.addresses()],
                **({"cluster": first.cluster, "node": first.node} if first else {}),
            }
            self._record.update(phase="changing", before=before, old_files=changes.files_to_restore())
        changes.hold([unit for unit in AGENT_UNITS if self._reading.units[unit].exists], True)
        for unit, drain in running.items():
            drain.close()
            check(["systemctl", "stop", unit])
        return {"work": []}

    def _stop_agents(self) -> None:
        units = [unit for unit in AGENT_UNITS if self._reading.units[unit].exists]
        for unit in units:
            attempt(["systemctl", "stop", unit])
        changes.hold(units, True)

    def change(self) -> Result:
        self._record.update(phase="changing")
        self._stop_agents()
        return {
            "reboot": changes.go_forward(
                self._record.progress, self._wanted, self._ignored, self._settings["may_reboot"]
            )
        }

    def roll_back(self) -> Result:
        with suppress(FleetError):  # a full disk must not keep the old driver from coming back
            self._record.update(phase="rolling_back", reason=self._settings["reason"])
        self._record.progress = self._record.progress._replace(phase="rolling_back")
        self._stop_agents()
        return {"reboot": changes.go_back(self._record.progress, self._wanted, self._settings["may_reboot"])}

    def verify(self) -> Result:
        progress = self._record.progress
        is_back = self._settings["is_back"]
        if not is_back:
            for name in (name for name in ("cuda_toolkit", "cdi_spec") if name in self._wanted):
                changes.converge(planner_of(name), self._wanted[name], self._ignored)
        version = progress.before["driver"] if is_back else progress.target["driver"]
        changes.verify(progress, version, self._settings["verify_command"], self._settings["verify_timeout"])
        return {
            "note": f"CUDA did not initialise before either: {progress.before['cuda_error']}"
            if progress.before["cuda_error"] and cuda_error(PROBE_SECONDS)
            else ""
        }

    def _confirm(self, unit: str, drain: Drain, before: Service, expected: Optional[int]) -> None:
        deadline = Deadline(_REGISTRATION_SECONDS)
        while True:
            service = drain.look()
            if (
                service.registration != before.registration
                and service.gpus is not None
                and service.gpus >= (expected or 0)
            ):
                drain.keep_drained(before)
                return
            if not deadline.remaining:
                seen = (
                    "does not have the agent"
                    if service.gpus is None or service.registration == before.registration
                    else f"sees {service.gpus} GPUs instead of {expected}"
                )
                raise FleetError(f"The scheduler {seen}. {service.reason} The agent's log:\n{journal(unit)}")
            time.sleep(0.5)

    def start(self) -> Result:
        progress, is_back = self._record.progress, self._settings["is_back"]
        self._record.update(phase="rolling_back" if is_back else "starting")
        changes.hold(AGENT_UNITS, False)
        for unit in self._agents():
            drain, component = self._drain(unit), "slurm_node" if unit == SLURM_UNIT else "mesos_agent"
            before = Service(**progress.before["services"].get(unit, {"cluster": "", "node": ""}))
            drain.reopen()
            is_managed = (
                not is_back
                and component in self._wanted
                and self._settings["scheduler"] in ("auto", _AGENT_COMPONENTS[component])
            )
            if is_managed:
                changes.converge(planner_of(component), self._wanted[component], self._ignored)
            check(["systemctl", "start", unit])
            self._confirm(unit, drain, before, _still_offered(before.gpus, component) if is_managed else before.gpus)
        return {}

    def resume(self) -> Result:
        progress = self._record.progress
        if progress.phase != "resuming":
            before = progress.before if progress.has_changed else {**progress.before, "units": self._agents()}
            self._record.update(
                phase="resuming", before=before, outcome=self._settings["outcome"], reason=self._settings["reason"]
            )
        drained = False
        for unit in self._agents():
            drain = self._drain(unit)
            drain.resume()
            drained = drained or drain.look().is_drained
        progress = self._record.progress
        return {"outcome": progress.outcome, "reason": progress.reason, "stays_drained": drained}

    def strand(self) -> Result:
        self._stop_agents()
        for unit in self._agents():
            with suppress(FleetError):
                self._drain(unit).explain(self._settings["reason"])
        self._record.update(phase="stranded", reason=self._settings["reason"])
        return {}


def _still_offered(before: Optional[int], component: str) -> Optional[int]:
    """The agent's own flags may now give it fewer GPUs, on purpose."""
    host = read_host(PROBE_SECONDS).host
    mesos = host.schedulers.mesos
    if component == "slurm_node" or not mesos:
        return before
    return mesos_verdict(mesos.flags, mesos.release, len(host.own_gpus)).gpus
