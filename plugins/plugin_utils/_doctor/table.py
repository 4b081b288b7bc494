"""The report for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from .._unsafe import printable
from .report import Report

_WIDTH = 118
_HEALTH = {
    "error": "with errors",
    "unreachable": "unreachable",
    "warning": "with warnings",
    "unknown": "without facts",
    "healthy": "healthy",
    "no_gpu": "without a GPU",
}


def _names(hosts: Sequence[str]) -> str:
    return printable(", ".join(hosts[:5]) + (f" and {len(hosts) - 5} more" if len(hosts) > 5 else ""))


def _age(moment: str, now: str) -> str:
    try:
        then, today = (datetime.strptime(text, "%Y-%m-%dT%H:%M:%SZ") for text in (moment, now))
    except ValueError:
        return "an unknown time"
    minutes = max(0, int((today - then).total_seconds() // 60))
    count, unit = (
        (minutes // 1440, "day")
        if minutes >= 2880
        else (minutes // 60, "hour")
        if minutes >= 120
        else (minutes, "minute")
    )
    return f"{count} {unit}{'s' * (count != 1)}"


def _entry(finding: Mapping[str, Any], hosts: Sequence[str] = ()) -> Iterator[str]:
    where = f"{len(hosts):>5}  {_names(hosts)}" if hosts else ""
    yield f"{finding['severity']:<9}{finding['id']:<35}{where}".rstrip()
    example = f"{hosts[0]}: " if len(hosts) > 1 else ""
    for text in filter(None, (example + finding["summary"], finding["remedy"] and f"-> {finding['remedy']}")):
        yield from textwrap.wrap(
            printable(text),
            _WIDTH,
            initial_indent=" " * 9,
            subsequent_indent=" " * 9,
            max_lines=6,
            break_on_hyphens=False,
        )


def _fleet(report: Report) -> Iterator[str]:
    counts = ", ".join(f"{report['health'][key]} {words}" for key, words in _HEALTH.items() if key in report["health"])
    total = len(report["hosts"])
    yield f"{printable(report['title'])}, {total} host{'s' * (total != 1)}: {counts}."
    if report["source"] == "cache" and report["facts_gathered"]:
        newest, oldest = (_age(report["facts_gathered"][end], report["generated_at"]) for end in ("newest", "oldest"))
        age = oldest if newest == oldest else f"{newest} to {oldest}"
        yield f"From cached facts, {age} old. No host was contacted."
    for key, words in (("can_move", "Can move"), ("cannot_move", "Cannot move")) if report["what_if"] else ():
        hosts = report["what_if"][key]
        yield f"{words}: {len(hosts)}" + (f" ({_names(hosts)})" if hosts else "")
    groups = [group for group in report["findings"] if group["severity"] != "info"]
    if groups:
        yield from ("", f"{'SEVERITY':<9}{'FINDING':<35}HOSTS")
    for group in groups:
        yield from _entry(group, group["hosts"])


def table(report: Report) -> str:
    lines = list(_fleet(report)) if report["hosts"] else []
    if report["log"]:
        findings = report["log"]["findings"]
        verdict = "the likeliest cause first" if findings else "no known fault"
        lines += [*([""] if lines else []), f"{printable(report['log']['path'])}: {verdict}."]
        lines += (line for finding in findings for line in _entry(finding))
    return "\n".join(lines)
