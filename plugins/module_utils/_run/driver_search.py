"""Finds the transaction that installs the wanted driver."""

from typing import List, NamedTuple, Optional, Sequence, Tuple

from .._catalog import packages as names
from .._catalog import paths
from .._model.finding import Finding, refusal, warning
from .._model.package import Transaction
from .._model.pin import apt_preference, dnf_locks
from .._model.state import ModuleState
from .._model.step import ChangeFile
from .._model.wanted import DriverWanted
from .._plan import driver_request
from .._probe.host import Reading
from .._probe.index import Index, Unresolvable
from .._rules import offers as rules
from .._rules.compatibility import by_model, describe, no_common_driver
from .._rules.driver import judge_fabric, narrowed_to, unavailable
from .._rules.transaction import judge_transaction, unresolvable
from .repositories import lock_plugin

_APT_PATTERNS = ("*nvidia*", "libcuda*", "libnv*", "cuda-drivers*", "libxnvctrl*")
_MAX_ATTEMPTS = 4


class Found(NamedTuple):
    offer: Optional[rules.Offer] = None
    transaction: Transaction = Transaction()
    findings: Tuple[Finding, ...] = ()
    is_ideal: bool = False  # nothing that another repository could improve


def lift_pin(index: Index, state: ModuleState, offer: Optional[rules.Offer]) -> None:
    """In the private copy, put the offer in the place of what is pinned now."""
    path = paths.pin_file(index.access.manager, "driver")
    text = dnf_locks(state.files[path], names.belongs_to_driver, ()) if index.access.manager == "dnf" else ""
    if index.access.manager == "apt" and offer:
        text = "".join(
            apt_preference(_APT_PATTERNS, version) for version in (offer.packages[0].version, f"{offer.version}-*")
        )
    index.stage([ChangeFile(path, None, text)])


class DriverSearch:
    def __init__(
        self, reading: Reading, state: ModuleState, wanted: DriverWanted, index: Index, ignored: Sequence[str]
    ) -> None:
        self.host, self.installed = reading.host, reading.installed
        self.state, self.wanted, self.index, self.ignored = state, wanted, index, ignored

    def _simulate(self, offer: rules.Offer) -> Transaction:
        host, index = self.host, self.index
        needed = (
            *driver_request.prerequisites(host, self.installed, index.available, self.state.kernels),
            *lock_plugin(index, self.state.files),
        )
        fabric = (host.platform.nvswitch or "pci") if rules.needs_fabric_manager(host, self.wanted) else None
        lift_pin(index, self.state, offer)
        problem = Unresolvable()
        for request in driver_request.requests(offer, self.installed, index.available, needed, fabric):
            try:
                transaction = index.simulate(request)
                tighter = driver_request.tightened(
                    request, offer, driver_request.strays(offer, self.installed, transaction), index.available
                )
                transaction = transaction if tighter == request else index.simulate(tighter)
            except Unresolvable as failure:
                problem = failure
                continue
            strays = [
                p for p in driver_request.strays(offer, self.installed, transaction) if not names.is_helper(p.name)
            ]
            if strays:
                raise Unresolvable(f"it is a stub for another driver: it brings {strays[0].name} {strays[0].version}.")
            # The real run names every member, so that it cannot choose otherwise than this simulation.
            named = {package.label for package in tighter.install}
            rest = (p for p in names.driver_members(transaction.installs, offer.version) if p.label not in named)
            return transaction._replace(request=tighter._replace(install=(*tighter.install, *rest)))
        raise problem

    def _judge_headers(self) -> List[Finding]:
        kernel = self.state.kernels[-1]
        if kernel.has_headers or driver_request.headers_for(self.host, self.index.available, kernel):
            return []
        summary = (
            f"The headers of kernel {kernel.release} are not on offer, so the module cannot be built for the next boot."
        )
        return [
            refusal("dkms-missing-for-kernel", summary, "Update the kernel, or add a repository that still has them.")
        ]

    def _take(self, candidates: Sequence[rules.Offer], offers: Sequence[rules.Offer], findings: List[Finding]) -> Found:
        failures: List[Finding] = []
        for offer in candidates[:_MAX_ATTEMPTS]:
            what = f"Installing driver {offer.version}"
            try:
                transaction = self._simulate(offer)
            except Unresolvable as problem:
                failures.append(unresolvable(what, str(problem)))
                continue
            if rules.needs_fabric_manager(self.host, self.wanted) and not offer.fabric:
                findings.append(judge_fabric(self.wanted, offer, offers))
            findings += self._judge_headers()
            is_ideal = not findings and (
                bool(self.wanted.version) or rules.suits_workload(self.host, self.wanted, offer.version)
            )
            findings += judge_transaction(what, self.installed, transaction, names.belongs_to_driver)
            return Found(offer, transaction, tuple(findings), is_ideal)
        return Found(findings=(failures[0],))

    def find(self, kept: Optional[str], notes: Sequence[str]) -> Found:
        host, wanted = self.host, self.wanted
        # What is installed stays a choice after the repository has dropped it.
        listed = {(package.label, package.version) for package in self.index.available}
        unlisted = tuple(p for p in self.installed if p.configured and (p.label, p.version) not in listed)
        offers = list(rules.find_offers(host.platform.family, self.index.available + unlisted, wanted))
        gpus, findings = list(host.own_gpus), []
        if offers and not wanted.version:
            gpus = rules.drivable(gpus, offers)
            for alike in by_model([gpu for gpu in host.own_gpus if gpu not in gpus]):
                summary = f"No driver on offer drives the {describe(alike)}, so it is left as it is."
                findings.append(
                    warning(
                        "driver-unsupported-gpu",
                        summary,
                        "Add a repository that has a branch for it, and set nvidia_driver_version.",
                        notes,
                    )
                )
        if not gpus:
            return Found(findings=tuple(findings))
        candidates = rules.rank(host, gpus, narrowed_to(wanted, kept), offers, self.ignored) or rules.rank(
            host, gpus, wanted, offers, self.ignored
        )
        if candidates:
            return self._take(candidates, offers, findings)
        usable = rules.rank(host, gpus, wanted._replace(version=None, kernel_module="auto"), offers, ())
        return Found(
            findings=(
                no_common_driver(gpus)
                if offers and not usable and not wanted.version
                else unavailable(wanted, offers, usable, notes),
            )
        )
