"""A host as its scheduler sees it."""

from typing import NamedTuple, Optional, Tuple


class Service(NamedTuple):
    cluster: str
    node: str
    is_drained: bool = False  # it is given no new work
    is_ours: bool = False  # that drain is
    work: Tuple[str, ...] = ()
    gpus: Optional[int] = None  # None: the scheduler does not have the agent, or rejects it
    registration: str = ""  # changes each time the agent registers
    reason: str = ""
