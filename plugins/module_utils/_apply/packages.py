"""Runs a package transaction with apt or dnf."""

import re
import tempfile
import time
from typing import Sequence

from .._model.commands import apt_install, dnf_options, dnf_script
from .._model.error import FleetError
from .._model.package import Access, Package, Request, Transaction
from .._model.step import ChangePackages
from .._probe.apt import parse_simulation
from .._probe.child import Deadline, Output
from .._probe.packages import read_installed
from .files import change_files
from .package_store import stored
from .shell import attempt, tail

_LOCKED = re.compile(
    r"Could not get lock|lock was locked by|is locked by another|Unable to (acquire|lock)|locked by another process"
    r"|already locked by"
)
# The first of these says why; the end of the output only lists what failed after it.
_CAUSE = re.compile(
    r"^(?:E: |(?:dpkg\S*: )?error\b|.*No space left|.*make\.log).*(?:\n .*){0,3}", re.IGNORECASE | re.MULTILINE
)
_KEEP_CONFIGURATION = ("--force-confdef", "--force-confold")


def _when_unlocked(argv: Sequence[str], access: Access) -> Output:
    deadline = Deadline(access.lock_timeout)
    while True:
        output = attempt(argv, access.proxy)
        if not output.status or not _LOCKED.search(output.text):
            return output
        if not deadline.remaining:
            raise FleetError(
                f"The package manager was still locked after {access.lock_timeout} s "
                f"(lock_timeout):\n{tail(output.text, 3)}"
            )
        time.sleep(1)


def _apt(access: Access, transaction: Transaction) -> Output:
    # An interrupted dpkg blocks apt. What this cannot finish, the transaction replaces.
    _when_unlocked(["dpkg", *_KEEP_CONFIGURATION, "--configure", "--pending"], access)
    if transaction.installs:
        _when_unlocked(["apt-get", "--quiet", "update"], access)
    arguments = apt_install(transaction.request)
    now = parse_simulation(attempt(["apt-get", "--simulate", *arguments]).text, transaction.request)
    unplanned = {package.label for package in now.removals} - {package.label for package in transaction.removals}
    if unplanned:
        raise FleetError(f"apt would now also remove {', '.join(sorted(unplanned))}, which the plan did not.")
    options = [f"--option=Dpkg::Options::={option}" for option in _KEEP_CONFIGURATION]
    return _when_unlocked(["apt-get", "--quiet", *options, *arguments], access)


def _dnf_shell(access: Access, options: Sequence[str], commands: str) -> Output:
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(commands)
        script.flush()
        deadline = Deadline(access.lock_timeout)
        while True:
            output = _when_unlocked(
                ["dnf", "--assumeyes", "--setopt=exit_on_lock=1", *options, "shell", script.name], access
            )
            # The shell exits 0 even when it did not get the lock.
            if not _LOCKED.search(output.text) or not deadline.remaining:
                return output
            time.sleep(1)


def _dnf(access: Access, transaction: Transaction) -> Output:
    options = ["--refresh", "--setopt=*.skip_if_unavailable=1", *dnf_options(transaction.request)]
    return _dnf_shell(access, options, dnf_script(transaction.request))


def _verify(access: Access, transaction: Transaction, output: Output) -> None:
    landed = {(p.label, p.version) for p in read_installed(access.manager, Deadline(120)) if p.configured}
    wrong = [
        f"{p.label} {p.version} is not installed"
        for p in transaction.request.install
        if (p.label, p.version) not in landed
    ]
    wrong += [f"{p.label} is still installed" for p in transaction.request.remove if (p.label, p.version) in landed]
    if output.status or wrong:
        causes = list(dict.fromkeys(_CAUSE.findall(output.text)))
        said = "\n".join(causes[:6]) or tail(output.text)
        raise FleetError(f"{access.manager} failed:\n{said}\n{'; '.join(wrong[:3])}".strip())


def change_packages(change: ChangePackages) -> None:
    try:
        output = (_apt if change.access.manager == "apt" else _dnf)(change.access, change.transaction)
        _verify(change.access, change.transaction, output)
    except FleetError as problem:
        change_files(change.undo)
        raise FleetError(f"{problem}\nThe earlier pin is back in force." if change.undo else str(problem)) from None


def _apt_from_files(access: Access, files: Sequence[str], remove: Sequence[Package]) -> Output:
    _when_unlocked(["dpkg", *_KEEP_CONFIGURATION, "--configure", "--pending"], access)
    settings = (
        "Dir::Etc::sourcelist=/dev/null",
        "Dir::Etc::sourceparts=/dev/null",
        "Dir::Cache::pkgcache=",
        "Dir::Cache::srcpkgcache=",
    )
    options = [f"--option={setting}" for setting in (*settings, *(f"Dpkg::Options::={o}" for o in _KEEP_CONFIGURATION))]
    arguments = [*options, *apt_install(Request(remove=tuple(remove))), "--reinstall", *files]
    removals = parse_simulation(attempt(["apt-get", "--simulate", *arguments]).text, Request()).removals
    unplanned = {package.label for package in removals} - {package.label for package in remove}
    if unplanned:
        raise FleetError(f"apt would now also remove {', '.join(sorted(unplanned))}, which the plan did not.")
    return _when_unlocked(["apt-get", "--quiet", *arguments], access)


def _dnf_from_files(access: Access, files: Sequence[str], remove: Sequence[Package]) -> Output:
    options = [
        "--disablerepo=*",
        "--disableplugin=versionlock",
        *(o for o in dnf_options(Request()) if o != "--allowerasing"),
    ]
    script = dnf_script(Request(remove=tuple(remove))).replace(
        "run\n", f"install {' '.join(files)}\nrun\n" if files else "run\n"
    )
    return _dnf_shell(access, options, script)


def install_stored(access: Access, folder: str, install: Sequence[Sequence[str]], remove: Sequence[str]) -> None:
    """Bring the host to these labels and versions, from whatever state an interruption left it in."""
    installed = read_installed(access.manager, Deadline(120))
    wanted = [Package(label, version) for label, version in install]
    done = {(package.label, package.version) for package in installed if package.configured}
    needed, have = [(p.label, p.version) for p in wanted if (p.label, p.version) not in done], stored(folder)
    doomed = [package for package in installed if package.label in remove]
    lost = [label for label, version in needed if (label, version) not in have]
    if lost:
        raise FleetError(f"{folder} does not hold {', '.join(lost[:3])}.")
    if needed or doomed:
        output = (_apt_from_files if access.manager == "apt" else _dnf_from_files)(
            access, [have[key] for key in needed], doomed
        )
        _verify(access, Transaction(Request(tuple(wanted), tuple(doomed))), output)
