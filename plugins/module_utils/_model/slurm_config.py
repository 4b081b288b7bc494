"""Slurm's configuration files: reading them, and editing them in a way that can be taken back."""

import posixpath
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from .ranges import expand_names
from .state import Files

_BEGIN = "# BEGIN gpufleet.nvidia: changes up to END are overwritten"
_END = "# END gpufleet.nvidia"
_REPLACED = "#gpufleet.nvidia# "
_SETTING = re.compile(r'(\w+)\s*=\s*("[^"]*"|\S*)')
_MAX_DEPTH = 8


class Line(NamedTuple):
    path: str
    numbers: range  # of the lines of text that it takes up
    text: str  # without comments
    settings: Dict[str, str]  # by lower-case key

    def is_for(self, node: str) -> bool:
        return "nodename" not in self.settings or node in expand_names(self.settings["nodename"])


def parse(text: Optional[str], path: str = "") -> Iterator[Line]:
    start, pending = 0, ""
    rows = (text or "").lstrip("\ufeff").split("\n")
    for number, row in enumerate(rows, 1):
        pending += re.sub(r"(?<!\\)#.*", "", row).rstrip()
        if pending.endswith("\\") and number < len(rows):
            pending = pending[:-1]
            continue
        if pending.strip():
            settings = {key.lower(): value.strip('"') for key, value in _SETTING.findall(pending)}
            yield Line(path, range(start, number), pending.strip(), settings)
        start, pending = number, ""


def included(line: Line, cluster: str = "") -> Optional[str]:
    match = re.match(r"include\s+(\S+)", line.text, re.IGNORECASE)
    return posixpath.join(posixpath.dirname(line.path), match.group(1).replace("%c", cluster)) if match else None


def lines_of(files: Files, path: str, depth: int = 0, cluster: str = "") -> List[Line]:
    """With the lines of included files in their places."""
    lines: List[Line] = []
    for line in parse(files.get(path), path):
        cluster = line.settings.get("clustername", cluster).lower()
        other = included(line, cluster)
        lines += [line, *(lines_of(files, other, depth + 1, cluster) if other and depth < _MAX_DEPTH else ())]
    return lines


def setting(lines: Sequence[Line], key: str) -> str:
    return next((line.settings[key] for line in reversed(lines) if key in line.settings), "")


def declarations(lines: Sequence[Line]) -> Iterator[Dict[str, str]]:
    """slurm.conf's node lines, each with what `NodeName=DEFAULT` gave before it."""
    defaults: Dict[str, str] = {}
    for line in (line for line in lines if line.text.lower().startswith("nodename")):
        if line.settings.get("nodename", "").upper() == "DEFAULT":
            defaults.update(line.settings)
        else:
            yield {**defaults, **line.settings}


def node_name(lines: Sequence[Line], hostname: str) -> str:
    """The node with this host's name, else one called localhost, else the host's short name."""
    by_host: Dict[str, str] = {}
    for node in declarations(lines):
        names = expand_names(node.get("nodename", ""))
        hosts = expand_names(node["nodehostname"]) if "nodehostname" in node else names
        by_host.update((host.partition(".")[0].lower(), name) for name, host in zip(names, hosts))
    short = hostname.partition(".")[0]
    return by_host.get(short.lower()) or by_host.get("localhost") or short


def restored(text: Optional[str]) -> Optional[str]:
    """The file as it would be without our edits. None if they were all there was."""
    if not text or (_BEGIN not in text and _REPLACED not in text):
        return text
    without = re.sub(
        rf"^{re.escape(_BEGIN)}\r?\n(?:(?!# BEGIN).*\n)*?{re.escape(_END)}\r?\n?", "", text, flags=re.MULTILINE
    )
    return re.sub(f"^{re.escape(_REPLACED)}", "", without, flags=re.MULTILINE) or None


def edited(text: Optional[str], replaced: Sequence[Line], added: Sequence[str]) -> Optional[str]:
    """Comment some lines out, and add others after the last of them."""
    if not replaced and not added:
        return text
    rows = (text or "").split("\n")
    rows += [""] if rows[-1] else []
    for number in (number for line in replaced for number in line.numbers):
        rows[number] = _REPLACED + rows[number].lstrip("\ufeff")
    place = replaced[-1].numbers.stop if replaced else len(rows) - 1
    return "\n".join([*rows[:place], _BEGIN, *added, _END, *rows[place:]])
