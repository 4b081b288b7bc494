"""Adds to a host's plan what only the controller can learn, from the host's cluster."""

from __future__ import annotations

from collections.abc import Callable

from ...module_utils._core.error import FleetError, Unanswered
from ...module_utils._core.presence import Presence
from ...module_utils._maintenance.messages import HostPlan
from ...module_utils._maintenance.phases import JobKind
from ...module_utils._maintenance.progress import Outcome
from .._schedulers.interface import Forbidden, NoCluster, NodeDrain
from .._schedulers.patience import FIRST_CONTACT_SECONDS, Patience
from .._schedulers.registry import Access


def _ending(plan: HostPlan, outcome: Outcome, detail: str) -> HostPlan:
    return plan._replace(verdict=plan.verdict._replace(outcome=outcome, detail=detail))


def _with_node(plan: HostPlan, presence: Presence, drain: NodeDrain) -> HostPlan:
    service = drain.look(presence)
    plan = plan._replace(
        cluster_node=drain.known,
        hold=drain.health_hold() or plan.hold,
        is_down=plan.is_down or service.is_drained or service.gpus is None,
    )
    if not plan.cluster:
        # The host takes every process on a GPU for work, those of the scheduler's own services too.
        plan = plan._replace(cluster=service.cluster, node=service.node, is_busy=False)
    if plan.verdict.outcome is not Outcome.PENDING:
        return plan
    drain.check_rights()
    obstacle = None if plan.phase.is_begun else drain.obstacle(presence)
    if obstacle:
        return _ending(plan, Outcome.FAULTY, obstacle)
    jobs = drain.jobs(presence)
    return plan._replace(is_busy=plan.is_busy or bool(jobs), jobs=(*plan.jobs, *jobs))


def _ask(plan: HostPlan, presence: Presence, access: Access, name: str) -> HostPlan:
    if plan.cluster_node:
        drain = access.cluster.node(access.options, plan.cluster_node)
    else:
        drain = access.cluster.find(access.options, presence, [name])
    return _with_node(plan, presence, drain)


def with_cluster(
    plan: HostPlan, presence: Presence, access: Access, name: str, has_drain_tasks: bool, warn: Callable[[str], None]
) -> HostPlan:
    """`plan.cluster_node` is set if an earlier run has drained the node. Afterwards, if this run is to."""
    title, earlier = access.cluster.title, plan.cluster_node
    # Only the cluster can say that a repair has no work.
    is_pending = plan.verdict.outcome is Outcome.PENDING or plan.job is JobKind.REPAIR
    is_required = access.is_required or earlier is not None
    if access.is_declined:
        if earlier:
            warn(f"{title} is not asked, so {earlier.name} stays drained, as an earlier run left it.")
        return plan._replace(cluster_node=None)
    # Such tasks may stop what we would wait for, and start it again only after our checks.
    if has_drain_tasks and not is_required:
        if is_pending:
            warn(
                f"{title} is not asked, and gpu_upgrade_drain_tasks must drain its nodes. To have both, set "
                f"gpu_host_scheduler: {presence.scheduler}."
            )
        return plan

    patience = Patience(min(FIRST_CONTACT_SECONDS, access.options["outage_timeout"]))
    try:
        return patience.ask(lambda: _ask(plan, presence, access, name))
    except FleetError as problem:
        if not is_pending:
            return plan
        if is_required:
            return _ending(plan, Outcome.BLOCKED, str(problem))
        is_silent = isinstance(problem, Unanswered) and not isinstance(problem, Forbidden)
        is_long_gone = is_silent and access.cluster.is_ambient(access.options)
        if not isinstance(problem, NoCluster) and not is_long_gone:
            return _ending(plan, Outcome.BLOCKED, f"{problem} To do without {title}, set gpu_host_scheduler: none.")
        warn(f"{problem} So {title} nodes are not drained, and only their GPU processes are waited for.")
        return plan
