"""Probe, plan, apply, and probe again until nothing is left to do."""

import fcntl
import os
from contextlib import contextmanager
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from .._apply.steps import apply
from .._model.error import FleetError
from .._model.finding import Finding
from .._model.host import Host
from .._model.step import Reboot, Step
from .._probe.progress import judge_progress
from .._rules.driver import no_gpu
from .context import Context, present_outlook
from .planning import Planner, excused, read_for_planning, refusal_text

Verifier = Callable[[Host, Any], Optional[str]]
Parser = Callable[[Optional[str]], Any]

_MAX_ROUNDS = 4
_LOCK = "/run/gpufleet.lock"


class Outcome(NamedTuple):
    host: Host
    steps: Tuple[Step, ...] = ()  # those done (in check mode, those to do), then those deferred
    findings: Tuple[Finding, ...] = ()
    failure: Optional[str] = None
    results: Dict[str, Any] = {}  # noqa: RUF012


@contextmanager
def _exclusively() -> Iterator[None]:
    if os.geteuid():
        raise FleetError("Changing this host needs root: set `become: true`.")
    with open(os.open(_LOCK, os.O_CREAT | os.O_WRONLY, 0o600), "w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise FleetError(
                "Another run of gpufleet.nvidia is changing this host. Try again when it has ended."
            ) from None
        yield


class Convergence:
    def __init__(self, planner: Planner, parse: Parser, ignored: Sequence[str], check_mode: bool) -> None:
        self._planner, self._parse, self._ignored, self._check_mode = planner, parse, tuple(ignored), check_mode
        self._done: List[Step] = []

    def _look(self) -> Outcome:
        reading = read_for_planning()
        host = reading.host
        wanted = self._parse(host.platform.family)
        if wanted.state == "unmanaged":
            return Outcome(host)
        if not host.own_gpus and wanted.state == "present":
            return Outcome(host, findings=(no_gpu(host),))
        context = Context(present_outlook(host, self._check_mode), self._ignored, self._check_mode)
        plan = self._planner(reading, wanted, context)
        findings = excused((*judge_progress(), *plan.findings), self._ignored)
        failure = refusal_text(findings)
        return Outcome(host, () if failure else plan.steps, findings, failure, plan.results)

    def _apply(self, outcome: Outcome) -> Outcome:
        """A step may bring further ones into view, but one that comes back has failed."""
        notes = [
            finding
            for finding in outcome.findings
            if finding.severity == "info" or finding.id == "mesos-identity-change"
        ]
        for __ in range(_MAX_ROUNDS):
            work = _work(outcome)
            repeated = [step.summary for step in work if step in self._done]
            if repeated and len(repeated) == len(work):
                break
            for step in work:
                self._done.append(step)
                if step.action is not None:
                    apply(step.action)
            outcome = self._look()
            if outcome.failure or not _work(outcome):
                return outcome._replace(findings=tuple(dict.fromkeys((*notes, *outcome.findings))))
        return outcome._replace(
            steps=(), failure=f"This did not take effect: {'; '.join(step.summary for step in _work(outcome))}."
        )

    def run(self, verify: Optional[Verifier]) -> Outcome:
        outcome = self._look()
        if self._check_mode or not _work(outcome):
            return outcome
        try:
            with _exclusively():
                outcome = self._apply(outcome)
        except FleetError as problem:
            outcome = outcome._replace(steps=(), failure=str(problem))
        if verify and not outcome.failure:
            outcome = outcome._replace(failure=verify(outcome.host, self._parse(outcome.host.platform.family)))
        return outcome._replace(steps=(*self._done, *outcome.steps))


def _work(outcome: Outcome) -> List[Step]:
    """A reboot counts only from the last plan, which has just seen that the host is still idle."""
    return [step for step in outcome.steps if step.action is not None and not isinstance(step.action, Reboot)]
