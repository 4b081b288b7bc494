"""Runs the commands that change a host."""

import subprocess
import tempfile
from typing import Mapping, Optional, Sequence

from .._core.error import FleetError
from .child import Output, environment
from .journal import journal_for_message


def attempt(
    argv: Sequence[str],
    proxy: Optional[str] = None,
    timeout: Optional[float] = None,
    variables: Optional[Mapping[str, str]] = None,
) -> Output:
    """Its own session and a file for its output let dpkg finish even if the connection drops."""
    env = {**environment(proxy), **(variables or {})}
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env, start_new_session=True
            )
        except OSError as problem:
            raise FleetError(f"Cannot run {argv[0]}: {problem.strerror}.") from None
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            process.kill()  # not waited for: it may be stuck in the driver
            return Output(-1, f"no answer within {timeout:.0f} s")
        log.seek(0)
        return Output(status, log.read().decode("utf-8", "replace"))


def tail(text: str, lines: int = 20) -> str:
    return "\n".join(text.strip().splitlines()[-lines:])


def check(argv: Sequence[str], proxy: Optional[str] = None, timeout: Optional[float] = None) -> str:
    output = attempt(argv, proxy, timeout)
    if output.status:
        is_start = argv[0] == "systemctl" and argv[1] in ("start", "restart")
        log = f"\n{journal_for_message(argv[-1])}" if is_start else ""
        said = tail(output.text) or "It printed nothing."
        raise FleetError(f"`{' '.join(argv)}` ended with status {output.status}:\n{said}{log}")
    return output.text
