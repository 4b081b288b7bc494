"""Looks at a host and plans its CUDA toolkits."""

import os
from typing import Dict, List, Optional, Sequence

from .._catalog import paths
from .._catalog.packages import cuda_release_of
from .._catalog.platforms import SUPPORTED, distribution_of
from .._model.finding import Finding, refusal
from .._model.host import Host
from .._model.package import Access, Package, Request
from .._model.pin import dnf_locks
from .._model.step import ChangeFile, Plan
from .._model.version import cuda_release, numbers, package_order, upstream
from .._model.wanted import CudaWanted
from .._plan import cuda as steps
from .._plan.packages import Resolution
from .._probe.files import link_target, snapshot
from .._probe.host import Reading
from .._probe.index import Index, Unresolvable
from .._probe.packages import manager_of
from .._rules.cuda import judge_cuda
from .._rules.driver import platform_name
from .._rules.offers import newest
from .._rules.transaction import judge_transaction, unresolvable
from .context import Context
from .repositories import Search, lock_plugin, open_index


def _is_cuda(name: str) -> bool:
    return bool(cuda_release_of(name)) or name.startswith(("cuda-toolkit", "nsight-"))


def _read_state(manager: str) -> steps.CudaState:
    files = snapshot(
        (*paths.REPOSITORY_FILES, paths.pin_file(manager, "cuda"), paths.DNF_LOCK_PLUGIN, paths.CUDA_PROFILE)
    )
    link = link_target(paths.CUDA_DEFAULT)
    folder = os.path.realpath(paths.CUDA_DEFAULT) if os.path.lexists(paths.CUDA_DEFAULT) else None
    return steps.CudaState(files, os.path.normpath(os.path.join("/usr/local", link)) if link else None, folder)


def _with_components(index: Index, root: Package) -> List[Package]:
    """An update's components are at the lower bounds of its `>=` dependencies. Unnamed, the newest would come."""
    chosen: Dict[str, Package] = {root.name: root}
    pending = [root]
    while pending:
        for name, bound in index.lower_bounds(pending.pop()).items():
            package = newest(index.available, name, upstream(bound))
            if package and name not in chosen and cuda_release_of(name) == cuda_release_of(root.name):
                chosen[name] = package
                pending.append(package)
    return list(chosen.values())


def _choose(index: Index, name: str, version: str) -> List[Package]:
    is_exact = version != cuda_release(version) and not name.startswith("cuda-compat")
    package = newest(index.available, name, version if is_exact else None)
    return [] if not package else _with_components(index, package) if is_exact else [package]


def _unavailable(name: str, version: str, index: Index, wanted: CudaWanted, notes: Sequence[str]) -> Finding:
    stem = steps.metapackage(wanted.profile, "0.0")[: -len("0-0")]
    offered = sorted(
        {
            p.upstream
            for p in index.available
            if p.name.startswith(stem) and p.name[len(stem) :].replace("-", "").isdigit() and cuda_release_of(p.name)
        },
        key=package_order,
    )
    nearest = min(
        offered, key=lambda other: [abs(a - b) for a, b in zip(numbers(other), (*numbers(version), 99))], default=None
    )
    remedy = (
        f'The nearest on offer: cuda_toolkit_version: "{nearest}".'
        if nearest
        else "Check the host's repositories and cuda_toolkit_add_repos."
    )
    return refusal(
        "version-unavailable",
        f"CUDA {version} ({name}) is not on offer. On offer: {', '.join(offered) or 'none'}.",
        remedy,
        notes,
    )


def _resolve(reading: Reading, state: steps.CudaState, index: Index, request: Request, what: str) -> Resolution:
    path = paths.pin_file(index.access.manager, "cuda")
    index.stage(
        [ChangeFile(path, None, dnf_locks(state.files[path], _is_cuda, ()) if index.access.manager == "dnf" else "")]
    )
    try:
        plugin = lock_plugin(index, state.files) if request.install else ()
        transaction = index.simulate(request._replace(install=request.install + plugin))
    except Unresolvable as problem:
        return Resolution(findings=(unresolvable(what, str(problem)),))
    return Resolution(transaction, findings=tuple(judge_transaction(what, reading.installed, transaction, _is_cuda)))


def _resolve_install(
    reading: Reading, state: steps.CudaState, wanted: CudaWanted, index: Index, search: Search
) -> Resolution:
    missing = [
        (name, version)
        for version in wanted.versions
        for name in steps.missing_packages(reading.installed, wanted, version)
    ]
    for added in search.stages("auto", with_components=False):
        choices = [_choose(index, *item) for item in missing]
        if all(choices):
            request = Request(tuple(package for choice in choices for package in choice))
            resolution = _resolve(reading, state, index, request, f"Installing CUDA {', '.join(wanted.versions)}")
            return resolution._replace(repository=added, findings=(*search.findings, *resolution.findings))
    absent = (_unavailable(*item, index, wanted, search.notes) for item in missing if not _choose(index, *item))
    return Resolution(findings=tuple(search.findings or absent))


def plan(reading: Reading, wanted: CudaWanted, context: Context) -> Plan:
    host, installed, _ = reading
    access = Access(manager_of(host.platform), wanted.repository.proxy, wanted.repository.lock_timeout)
    if wanted.state == "present" and not wanted.versions:
        return Plan()
    state = _read_state(access.manager)
    if wanted.state == "absent":
        doomed = steps.members(
            installed, set(map(cuda_release, wanted.versions)) or steps.pinned_releases(state.files, access.manager)
        )
        if not doomed:
            return steps.plan_cuda(installed, state, wanted, access, Resolution())
        with open_index(access) as index:
            resolution = _resolve(reading, state, index, Request(remove=tuple(doomed), purge=True), "Removing CUDA")
        return steps.plan_cuda(installed, state, wanted, access, resolution)

    driver = (context.is_preview and wanted.driver_version) or context.outlook.driver_version
    findings = tuple(
        found for version in wanted.versions for found in judge_cuda(host.own_gpus, version, driver, wanted.compat)
    )
    if context.stops(findings):
        return Plan(findings)
    resolution = Resolution()
    lacks_plugin = access.manager == "dnf" and state.files[paths.DNF_LOCK_PLUGIN] is None
    if lacks_plugin or any(steps.missing_packages(installed, wanted, version) for version in wanted.versions):
        distribution = distribution_of(host.platform, for_cuda=True)
        if not distribution:
            summary = f"NVIDIA's repository for {platform_name(host)} is not known, only for {SUPPORTED}."
            return Plan(
                (
                    *findings,
                    refusal(
                        "unsupported-platform", summary, "Install CUDA by other means, and unset cuda_toolkit_version."
                    ),
                )
            )
        with open_index(access) as index:
            search = Search(index, host.platform, distribution, wanted.repository, state.files)
            resolution = _resolve_install(reading, state, wanted, index, search)
        if resolution.transaction.is_empty:
            return Plan(findings + resolution.findings)
    result = steps.plan_cuda(installed, state, wanted, access, resolution)
    return result._replace(findings=findings + result.findings)


def verify(host: Host, wanted: CudaWanted) -> Optional[str]:
    libcuda = host.driver.libcuda or ""
    if wanted.state == "present" and ("/stubs/" in libcuda or "/compat/" in libcuda):
        id = "stub-libcuda" if "/stubs/" in libcuda else "compat-shadows-host"
        return (
            f"[{id}] The loader finds {libcuda} in place of the driver's. "
            "Take that folder out of /etc/ld.so.conf.d and run ldconfig."
        )
    return None
