"""What the controller knows of a host during a rollout. Each task leaves it for the next."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from ...module_utils._core.records import load_record, plain
from ...module_utils._maintenance.messages import HostPlan, Verdict
from ...module_utils._maintenance.phases import JobKind, Phase
from ...module_utils._maintenance.progress import SUCCESS, Outcome

_STOPPING = (Outcome.ROLLED_BACK, Outcome.FAILED, Outcome.OUT_OF_SERVICE, Outcome.INTERRUPTED, Outcome.TAKEN)
_STOPPING_REPAIRS = (Outcome.FAILED, Outcome.TAKEN)  # the others are one host's own misfortune


@dataclass
class HostEntry:
    plan: HostPlan = field(default_factory=lambda: HostPlan(Verdict(Outcome.PENDING)))
    outcome: Outcome = Outcome.PENDING
    detail: str = ""
    new: str | None = None  # the driver or kernel afterwards
    place: int = 0  # in the play
    deadline: int = 0  # seconds for which it waits for its work
    folders: list[str] = field(default_factory=list)  # where its task files are looked for
    is_canary: bool = False
    lock_step_cause: str = ""  # why it cannot go at its own pace
    rounds: int = 0  # in which it has asked for a slot
    is_claimed: bool = False
    takes_from: str | None = None
    phase: Phase = Phase.PREPARED  # in which its turn found it
    is_out: bool = False  # this run has begun to take it out of service
    awaits_tasks: bool = False  # it is drained, and the user's tasks come next
    is_back: bool = False  # this run has resumed it
    stays_drained: bool = False
    is_quarantined: bool = False  # so the user's resume tasks must not run
    failure: str = ""  # of the user's tasks that ran last
    is_concluded: bool = False

    @property
    def is_pending(self) -> bool:
        return self.outcome is Outcome.PENDING

    @property
    def is_begun(self) -> bool:
        """By an earlier run."""
        return self.plan.phase.is_begun

    @property
    def is_repair(self) -> bool:
        return self.plan.job is JobKind.REPAIR

    @property
    def is_done(self) -> bool:
        return self.outcome in SUCCESS.values()

    @property
    def is_counted_on(self) -> bool:
        """To take work after its turn. What an earlier run left out of service comes back, as does what is repaired."""
        return not self.plan.is_down or self.is_begun or self.is_repair

    @property
    def is_retired(self) -> bool:
        """It is uninstalled and stays drained, and the rollout had counted on getting it back."""
        return self.outcome is Outcome.UNINSTALLED and self.stays_drained and self.is_counted_on

    @property
    def stops(self) -> bool:
        """The rollout."""
        return self.outcome in (_STOPPING_REPAIRS if self.is_repair else _STOPPING)

    def adopt(self, plan: HostPlan) -> None:
        self.plan = plan
        self.outcome, self.detail, self.new = plan.verdict.outcome, plan.verdict.detail, plan.verdict.new

    def end(self, outcome: Outcome, detail: str) -> None:
        self.outcome = outcome
        self.detail = detail

    def to_json(self) -> str:
        return json.dumps(plain(vars(self)))

    @classmethod
    def from_json(cls, text: str) -> HostEntry:
        fields = json.loads(text)
        plan = load_record(HostPlan, fields["plan"])
        return cls(**fields | {"plan": plan, "outcome": Outcome(fields["outcome"]), "phase": Phase(fields["phase"])})
