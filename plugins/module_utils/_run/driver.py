"""Looks at a host and plans its driver."""

from typing import List, Optional, Tuple

from .._catalog import packages as names
from .._catalog.platforms import Distribution, distribution_of
from .._model.host import Host
from .._model.package import Access, Request, Transaction
from .._model.state import ModuleState
from .._model.step import ChangeFile, Plan
from .._model.wanted import DriverWanted
from .._plan.driver import plan_driver, plan_removal, stream_change
from .._plan.packages import Resolution
from .._probe.host import Reading
from .._probe.index import Unresolvable
from .._probe.module_state import read_module_state
from .._probe.packages import manager_of
from .._rules import compatibility
from .._rules.driver import Target, complete, judge_platform, judge_version, keepable
from .._rules.transaction import judge_transaction, unresolvable
from .context import Context
from .driver_search import DriverSearch, Found, lift_pin
from .repositories import Search, open_index


def _search(
    reading: Reading,
    state: ModuleState,
    wanted: DriverWanted,
    access: Access,
    distribution: Distribution,
    context: Context,
) -> Plan:
    host, installed, _ = reading
    kept = keepable(host, installed, wanted)
    results: List[Tuple[Found, Tuple[ChangeFile, ...]]] = []
    with open_index(access) as index:
        search = Search(index, host.platform, distribution, wanted.repository, state.files)
        for added in search.stages(wanted.source):
            results.append(
                (DriverSearch(reading, state, wanted, index, context.ignored).find(kept, search.notes), added)
            )
            if results[-1][0].is_ideal:
                break
        streams = index.streams()
    if context.stops(search.findings) or not results:
        return Plan(tuple(search.findings))
    # A repository is added only where it does better than those before it.
    found, added = next((r for r in results if r[0].is_ideal), None) or next(
        (r for r in results if r[0].offer), results[-1]
    )
    if not found.offer:
        notes = tuple(search.notes)
        return Plan(tuple(f._replace(evidence=notes) if f.id == "version-unavailable" else f for f in found.findings))
    target = Target(found.offer.version, found.offer.flavour)
    resolution = Resolution(found.transaction, added, (*search.findings, *found.findings))
    return plan_driver(
        host, installed, state, wanted, access, target, resolution, stream_change(state, streams, target)
    )


def _plan_absent(reading: Reading, state: ModuleState, access: Access) -> Plan:
    parts = tuple(package for package in reading.installed if names.has_driver_version(package))
    resolution = Resolution(Transaction())
    if parts:
        with open_index(access) as index:
            lift_pin(index, state, None)
            try:
                transaction = index.simulate(Request(remove=parts, purge=True))
            except Unresolvable as problem:
                return Plan((unresolvable("Removing the driver", str(problem)),))
        findings = judge_transaction("Removing the driver", reading.installed, transaction, names.belongs_to_driver)
        resolution = Resolution(transaction, findings=tuple(findings))
    return plan_removal(reading.host, reading.installed, state, access, resolution)


def plan(reading: Reading, wanted: DriverWanted, context: Context) -> Plan:
    host, installed, _ = reading
    obstacle, distribution = judge_platform(host, wanted), distribution_of(host.platform)
    if obstacle or not distribution:
        return Plan(
            tuple(filter(None, [obstacle])),
            cures=("runfile-install", "driver-unpinned"),
            driver_version=context.outlook.driver_version,
        )
    state = read_module_state(reading)
    access = Access(manager_of(host.platform), wanted.repository.proxy, wanted.repository.lock_timeout)
    if wanted.state == "absent":
        return _plan_absent(reading, state, access)

    # What the PCI ids rule out is refused before any repository is asked.
    kept = keepable(host, installed, wanted)
    early = (
        judge_version(host, wanted, kept or wanted.version.version)
        if wanted.version
        else compatibility.judge_choice(host.own_gpus, wanted.kernel_module)
    )
    if context.stops(early):
        return Plan(tuple(early), driver_version=wanted.version.version if wanted.version else None)
    target = complete(host, installed, state, wanted, kept) if kept else None
    if target:
        result = plan_driver(host, installed, state, wanted, access, target, Resolution())
    else:
        result = _search(reading, state, wanted, access, distribution, context)
    version = result.driver_version
    if not version:
        return result._replace(
            findings=(*early, *result.findings), driver_version=wanted.version.version if wanted.version else None
        )
    findings = (*judge_version(host, wanted, version), *compatibility.judge_end_of_life(version, host.gathered_at))
    return result._replace(findings=(*findings, *result.findings))


def verify(host: Host, wanted: DriverWanted) -> Optional[str]:
    """After a change: what the plan cannot see, because no step would put it right."""
    driver = host.driver
    if wanted.state == "absent" or driver.reboot_required or not driver.packages:
        return None
    if driver.library_version != driver.loaded_version:
        return (
            f"[driver-library-mismatch] The module is {driver.loaded_version}, "
            f"but the loader finds NVML {driver.library_version}."
        )
    was_asked = not any("not asked" in reason and "stuck" not in reason for reason in host.nvml_silence[-1:])
    if was_asked and not host.nvml_answered:
        return (
            f"[gpu-unresponsive] Driver {driver.loaded_version} is loaded, "
            f"but NVML does not answer ({'; '.join(host.nvml_silence)})."
        )
    return None
