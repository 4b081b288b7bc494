"""What is known of a Slurm node beyond the facts."""

import re
from typing import Dict, NamedTuple, Optional, Tuple

from .state import Files, Unit


class Setup(NamedTuple):
    """How slurmd finds its configuration, and what it calls itself."""

    node: str
    slurm_conf: str
    files: Files  # slurm.conf, the two beside it, and what they include
    is_configless: bool = False
    dynamic: Optional[Dict[str, str]] = None  # what a dynamic node declares in place of slurm.conf

    def beside(self, name: str) -> str:
        return f"{self.slurm_conf.rpartition('/')[0]}/{name}"


class NodeView(NamedTuple):
    """The controller's entry for a node."""

    states: Tuple[str, ...] = ()
    reason: str = ""
    gres: str = ""
    has_jobs: bool = False
    started: str = ""  # changes each time slurmd registers anew
    silence: Optional[str] = None  # why the controller could not be asked

    @property
    def is_drained_for_gres(self) -> bool:
        """Slurm does that itself, and does not undo it when the GPUs are right again."""
        return self.is_drained and bool(re.match(r"gres/gpu (count|GRES)|invalid gres", self.reason, re.IGNORECASE))

    @property
    def is_drained(self) -> bool:
        """DOWN is not enough: with ReturnToService, slurmd's next registration ends it."""
        return any(state.startswith(("DRAIN", "FAIL")) for state in self.states)


class SlurmState(NamedTuple):
    setup: Setup
    unit: Unit
    files: Files  # ours
    unwritable: Dict[str, str]  # why, by path
    nodes: Tuple[str, ...] = ()  # the device files that exist
    has_nvml_plugin: Optional[bool] = None
    view: NodeView = NodeView()
    jobs: Tuple[str, ...] = ()
    mesos_tasks: Tuple[str, ...] = ()
