"""Looks at a host and plans its Mesos agent."""

import os
from typing import Iterator

from .._catalog import paths
from .._catalog.services import MESOS_UNITS
from .._model.error import FleetError
from .._model.finding import Finding, refusal, warning
from .._model.host import Host, Mesos
from .._model.package import Access, Request
from .._model.step import Plan, deferred
from .._model.version import without_epoch
from .._model.wanted import MesosWanted
from .._plan.mesos import plan_mesos
from .._plan.packages import Resolution, package_steps
from .._plan.reload import hold_steps
from .._probe.files import snapshot
from .._probe.host import Reading
from .._probe.image import read_path, read_reference
from .._probe.index import Unresolvable
from .._probe.mesos_state import read_mesos_state
from .._probe.packages import manager_of
from .._rules.image import assess
from .._rules.offers import newest
from .._rules.transaction import judge_transaction, unresolvable
from .context import Context
from .repositories import open_index


def _plan_install(reading: Reading, wanted: MesosWanted, name: str, version: str) -> Plan:
    access = Access(manager_of(reading.host.platform), lock_timeout=wanted.lock_timeout)
    with open_index(access) as index:
        index.refresh("", also=(name,))
        builds = [package for package in index.available if package.name == name]
        package = newest([p for p in builds if version in ("", p.upstream, without_epoch(p.version))], name)
        if not package:
            summary = f"{wanted.package} is not on offer. On offer: {', '.join(p.version for p in builds) or 'none'}."
            return Plan(
                (refusal("version-unavailable", summary, "Give the host a repository that has it.", index.notes),)
            )
        try:
            transaction = index.simulate(Request((package,)))
        except Unresolvable as problem:
            return Plan((unresolvable(f"Installing {name}", str(problem)),))
    findings = judge_transaction(f"Installing {name}", reading.installed, transaction, lambda other: other == name)
    # The package may start the agent, which would then register without its GPUs.
    steps = hold_steps(snapshot(paths.AGENT_HOLDS), MESOS_UNITS[:2])
    steps += package_steps(access, reading.installed, Resolution(transaction), (), f"Install {name} {package.version}")
    return Plan(tuple(findings), (*steps, deferred("Give the agent its GPUs and start it", "it is installed")))


def _judge_images(host: Host, mesos: Mesos, wanted: MesosWanted, driver: str) -> Iterator[Finding]:
    """A fault stops the run only if the driver change would bring it about."""
    now = host.driver.loaded_version
    for name in wanted.images:
        try:
            image = read_path(name) if os.path.isabs(name) else read_reference(name, with_layers=driver != now)
        except FleetError as problem:
            report = refusal if now and driver != now else warning
            yield report("image-unreadable", str(problem), "Correct mesos_agent_images.")
            continue
        before = assess(image, now, mesos.release, host.own_gpus).findings if now else None
        for finding in assess(image, driver, mesos.release, host.own_gpus).findings:
            is_new = before is not None and not any(old.id == finding.id and old.severity == "error" for old in before)
            if finding.id != "mesos-drops-image-env":  # the agent's executor environment makes up for that
                yield finding._replace(blocking=is_new and finding.severity == "error")


def plan(reading: Reading, wanted: MesosWanted, context: Context) -> Plan:
    host, mesos = reading.host, reading.host.schedulers.mesos
    name, _, version = (wanted.package or "").partition("=")
    findings = []
    if wanted.state == "present" and name and not (mesos and mesos.unit):
        return _plan_install(reading, wanted, name, version)
    if not mesos or not mesos.unit:
        summary = f"No Mesos agent is installed: none of {', '.join(MESOS_UNITS)} exists."
        missing = refusal("mesos-not-installed", summary, "Install one, or set mesos_agent_package.")
        return Plan((missing,) if wanted.state == "present" else ())
    if name and (
        name != mesos.package or version not in ("", mesos.version, without_epoch(mesos.package_version or ""))
    ):
        summary = (
            f"{mesos.package or 'Mesos'} {mesos.package_version or mesos.version} is installed already, "
            f"and is not replaced by {wanted.package}."
        )
        findings.append(warning("mesos-other-package", summary, "Drain the agent and change the package yourself."))
    outlook = context.for_agent(host)
    if wanted.state == "present" and outlook.driver_version:
        findings += _judge_images(host, mesos, wanted, outlook.driver_version)
    result = plan_mesos(
        host, mesos, read_mesos_state(reading, mesos, reading.units[mesos.unit], wanted), wanted, outlook
    )
    return result._replace(findings=(*findings, *result.findings))
