"""The rollout as a whole: who belongs to it, whether it may start, and whether it has failed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from ...module_utils._maintenance.messages import Answer
from ...module_utils._maintenance.progress import Outcome
from .admission import limits_of
from .entry import HostEntry
from .ledger import Ledger
from .order import in_order
from .store import Member

FAILURES = (
    Outcome.OUT_OF_SERVICE,
    Outcome.INTERRUPTED,
    Outcome.ROLLED_BACK,
    Outcome.FAILED,
    Outcome.POSTPONED,
    Outcome.TAKEN,
    Outcome.KEPT_OUT,
    Outcome.NEEDS_REBOOT,
)
_SETTLED = (Outcome.UNCHANGED, Outcome.CANCELLED, Outcome.HELD)
_MOST_NAMES = 8


def join(name: str, entry: HostEntry, ledger: Ledger) -> None:
    """Count a host that has been planned."""
    ledger.unplanned -= 1
    ledger.down.discard(name)  # until now, only its name was matched with a node's
    ledger.down_unplanned.discard(name)
    if not entry.plan.has_gpus:
        return
    ledger.hosts += 1
    if entry.is_pending and not entry.plan.is_called_off:
        ledger.to_do += 1
    if entry.plan.is_down:
        ledger.down.add(name)
    makes_room = entry.is_pending and entry.is_counted_on
    if entry.plan.is_down and not makes_room:
        ledger.down_at_start += 1


def _because_of(hosts: Mapping[str, HostEntry], outcome: Outcome, way: str = "") -> str:
    names = [name for name, entry in hosts.items() if entry.outcome is outcome]
    if not names:
        return ""
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return f"{names[0]}{more}: {hosts[names[0]].detail}{way}"


def objection(hosts: Mapping[str, HostEntry], skips_blocked: bool) -> str:
    """The hosts because of which no other may be drained."""
    taken = _because_of(hosts, Outcome.TAKEN)
    if taken or skips_blocked:
        return taken
    has_others = any(entry.is_pending for entry in hosts.values())
    way = " To go on with the others: -e gpu_upgrade_skip_blocked=true." if has_others else ""
    return _because_of(hosts, Outcome.BLOCKED, way)


def choose(hosts: Mapping[str, HostEntry], ledger: Ledger) -> list[str]:
    """The hosts that go, in their order. The others that have work are postponed."""
    limit = limits_of(ledger).unavailable
    pending = {name: entry for name, entry in hosts.items() if entry.is_pending}
    if ledger.down_at_start >= limit:
        detail = (
            f"{ledger.down_at_start} hosts are unavailable already, and gpu_upgrade_max_unavailable allows {limit}."
        )
        for entry in pending.values():
            if not entry.plan.is_down:  # one that is down already takes no room
                entry.end(Outcome.POSTPONED, detail)
    return in_order({name: entry for name, entry in pending.items() if entry.is_pending})


def host_pattern(names: Sequence[str]) -> str:
    """Matches these hosts, in this order. Without a comma, Ansible would also split at colons and spaces."""

    def term(name: str) -> str:
        if re.fullmatch(r"[^!&,\s][^,]*(?<!\s)", name):
            return name  # Ansible tries a term as a host's name first
        return "~" + "".join(f"\\U{ord(character):08x}" for character in name) + "$"

    return "".join(f"{term(name)}," for name in names) or "!all"


def standings(
    members: Sequence[Member], unplanned: Iterable[str], cluster: str | None, answer: Answer
) -> tuple[list[str], list[str]]:
    """The hosts that are up and those that are down, by a scheduler's answer."""
    if answer.available is None:
        return [], []
    available, unavailable = set(answer.available), set(answer.unavailable)
    up, down = [], []
    for member in (member for member in members if member.cluster == cluster):
        if member.node in available:
            up.append(member.name)
        else:
            down.append(member.name)
    # In a user's play some hosts are not planned yet, and only their names can tell their nodes.
    for name in unplanned:
        guesses = {name, name.partition(".")[0]}
        if guesses & unavailable:
            down.append(name)
        elif guesses & available:
            up.append(name)
    return up, down


def conclude(entry: HostEntry, check_mode: bool) -> None:
    """Give a host that the rollout did not finish its outcome."""
    was_left = entry.outcome in (Outcome.PENDING, Outcome.FAULTY, Outcome.BLOCKED)
    if entry.is_pending and entry.is_out:  # one of the site's own tasks lost its connection
        entry.end(Outcome.INTERRUPTED, "Run the playbook again to finish it.")
    elif entry.is_begun and was_left and not check_mode:
        entry.end(Outcome.OUT_OF_SERVICE, f"An earlier run left it so. {entry.detail}")
    elif entry.is_back and entry.is_claimed:
        entry.end(Outcome.INTERRUPTED, "Its resume tasks did not end. Run the playbook again.")


def _listed(hosts: Mapping[str, HostEntry]) -> str:
    return ", ".join(f"{name} ({hosts[name].outcome.value})" for name in list(hosts)[:_MOST_NAMES])


def failure(hosts: Mapping[str, HostEntry], ledger: Ledger, fails_if_partial: bool, check_mode: bool) -> str:
    """Why the playbook fails, if it does. The hosts have been concluded."""
    if ledger.refusal:
        return ledger.refusal
    failed = {name: entry for name, entry in hosts.items() if entry.outcome in FAILURES}
    if failed:
        return f"The rollout did not finish: {_listed(failed)}."
    if ledger.stop:
        return f"The rollout stopped, because {ledger.stop}."

    fleet = {name: entry for name, entry in hosts.items() if entry.plan.has_gpus}
    done = {name for name, entry in fleet.items() if entry.is_done or (check_mode and entry.is_pending)}
    settled = {name for name, entry in fleet.items() if entry.outcome in _SETTLED}
    left = {name: entry for name, entry in fleet.items() if name not in done and name not in settled}
    had_work = any(entry.plan.has_work for entry in left.values()) or not settled
    if left and had_work and not done:
        return f"The rollout did none of its work: {_listed(left)}."
    if left and fails_if_partial:
        return f"The rollout left some hosts out, and gpu_upgrade_fail_if_partial is set: {_listed(left)}."
    return ""
