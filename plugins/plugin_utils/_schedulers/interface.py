"""What rollouts and the doctor ask of a scheduler that is reached from the controller, and not from its hosts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._core.error import FleetError, Unanswered
from ...module_utils._core.finding import Finding, Kind, first_few
from ...module_utils._core.hold import DrainFacts, Hold
from ...module_utils._core.interfaces import RunningJob, Service
from ...module_utils._core.options import Options, Spec
from ...module_utils._core.presence import ClusterNode, Presence


class NoCluster(FleetError):
    """This controller is not set up for a cluster that has the host."""


class Forbidden(Unanswered):
    """The cluster is there, and denies a right. That may pass: a server that starts has not yet loaded its rules."""


class Remainder(NamedTuple):
    """What is left on a node that is being emptied."""

    work: tuple[str, ...] = ()
    jobs: tuple[RunningJob, ...] = ()  # the same, if each of them only has to end
    is_leaving: bool = False  # all of it has been told to stop

    def __str__(self) -> str:
        return first_few(self.work, "; ")


class Census(NamedTuple):
    available: tuple[str, ...]
    unavailable: tuple[str, ...]


class NodeDrain(ABC):
    """Every method may be called again, and none waits. A fault that may pass is raised as Unanswered."""

    known: ClusterNode

    @abstractmethod
    def look(self, presence: Presence) -> Service: ...

    @abstractmethod
    def jobs(self, presence: Presence) -> tuple[RunningJob, ...]: ...

    @abstractmethod
    def census(self) -> Census:
        """Of the whole cluster."""

    @abstractmethod
    def check_rights(self) -> None:
        """Raises FleetError unless the node could be both drained and put back."""

    @abstractmethod
    def obstacle(self, presence: Presence) -> str | None:
        """Why the GPUs would never be let go."""

    @abstractmethod
    def take(self, hold: Hold, presence: Presence) -> None:
        """Stop new work."""

    @abstractmethod
    def health_hold(self) -> Hold | None: ...

    @abstractmethod
    def keep_out(self, hold: Hold, presence: Presence) -> bool:
        """Take the hold `health`. Return whether that changed anything."""

    @abstractmethod
    def count_sick(self) -> tuple[int, tuple[str, ...]]:
        """How many nodes with GPUs the cluster has, and the names of those with that hold."""

    @abstractmethod
    def free_gpus(self, hold: Hold, presence: Presence, is_overdue: bool) -> Remainder:
        """Once the GPU work has ended, pause the scheduler's own services. `is_overdue`: end that work."""

    @abstractmethod
    def empty_for_reboot(self, presence: Presence) -> Remainder: ...

    @abstractmethod
    def restore(self) -> None:
        """Bring back what `free_gpus` has paused."""

    @abstractmethod
    def shortfall(self, presence: Presence) -> str:
        """How the node is still worse than before its drain, as a clause."""

    @abstractmethod
    def would_resume(self, holder: str) -> bool:
        """Whether lifting that hold puts the node back in service."""

    @abstractmethod
    def lift(self, holder: str, presence: Presence) -> None:
        """The services come back, unless another holder wants them paused."""

    @abstractmethod
    def explain(self, holder: str, reason: str) -> None:
        """Leave word with the scheduler why the node stays out."""

    @abstractmethod
    def examine(self, presence: Presence) -> list[Finding]: ...

    @abstractmethod
    def facts(self) -> DrainFacts: ...


class Cluster(ABC):
    """Its options are the variables NAME_drain_*. Each spec has `ready_timeout` and `outage_timeout`."""

    title: str
    spec: Spec
    access_options: Sequence[str]  # whoever sets one of these expects the cluster to be used
    finding_kinds: Sequence[Kind]

    @abstractmethod
    def is_ambient(self, options: Options) -> bool:
        """Nobody has pointed at a cluster, so the one that the controller knows may be long gone."""

    @abstractmethod
    def find(self, options: Options, presence: Presence, guesses: Sequence[str]) -> NodeDrain:
        """`guesses` are names that the node may have. Raises NoCluster."""

    @abstractmethod
    def node(self, options: Options, known: ClusterNode) -> NodeDrain:
        """One that `find` has found before."""

    @abstractmethod
    def not_asked(self, cause: str) -> Finding:
        """For the doctor."""
