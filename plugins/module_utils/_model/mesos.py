"""What is known of a Mesos agent beyond the facts."""

from typing import Dict, NamedTuple, Optional, Tuple

from .mesos_config import Config
from .mesos_values import Identity
from .state import Files, Task, Unit


class Listing(NamedTuple):
    """The master's entry for an agent."""

    active: bool
    deactivated: bool
    gpus: float


class View(NamedTuple):
    """What a running agent and its master say."""

    agent_id: Optional[str] = None
    tasks: Optional[Tuple[Task, ...]] = None  # None: the agent could not be asked
    gpus: Optional[float] = None
    master: Optional[str] = None  # the leader's host:port
    listing: Optional[Listing] = None
    silence: Optional[str] = None  # why the master could not be asked

    def advertises(self, gpus: int) -> bool:
        return bool(self.listing and (self.listing.active or self.listing.deactivated) and self.listing.gpus == gpus)


class Crash(NamedTuple):
    task: str
    framework: str
    lines: Tuple[str, ...]


class MesosState(NamedTuple):
    config: Config
    unit: Unit
    files: Files  # ours
    running_flags: Optional[Dict[str, str]] = None
    stale_flags: Tuple[str, ...] = ()  # given as file://, and that file changed after the agent started
    view: View = View()
    task_processes: Tuple[str, ...] = ()
    identity: Optional[Identity] = None  # None too where a reboot lets the agent take a new one
    devices: Dict[str, Tuple[int, int]] = {}  # noqa: RUF012 (major and minor of each allowed device that is one)
    prepare_script: str = ""
    volume_is_incomplete: bool = False
    boots_with_cgroup_v1: bool = False
    systemd_version: int = 0
    crash: Optional[Crash] = None
