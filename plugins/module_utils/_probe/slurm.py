"""Finds slurmd's configuration, and asks the controller about the node."""

import os
import re
import socket
from typing import Dict, List, Optional, Sequence, Tuple

from .._catalog.services import SLURM_UNIT
from .._model import slurm_config as config
from .._model.slurm import NodeView, Setup
from .child import Deadline, Output, Unanswered, find_program, run
from .files import snapshot
from .systemd import start_of

_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc", "/opt/slurm/etc")
_FETCHED = "/run/slurm/conf/slurm.conf"  # where a configless slurmd keeps what the controller sent
_SECONDS = 8


def _option(arguments: Sequence[str], name: str) -> Optional[str]:
    for place, argument in enumerate(arguments):
        if argument == name:
            return "".join(arguments[place + 1 : place + 2])
        if argument.startswith(name + "=" if name.startswith("--") else name):
            return argument[len(name) :].lstrip("=")
    return None


def read_setup() -> Setup:
    arguments, environment = start_of(SLURM_UNIT, Deadline(30))
    program = os.path.realpath(find_program("slurmd") or "/usr/sbin/slurmd")
    candidates = [f"{folder}/slurm.conf" for folder in (*_FOLDERS, f"{os.path.dirname(os.path.dirname(program))}/etc")]
    local = _option(arguments, "-f") or environment.get("SLURM_CONF") or next(filter(os.path.exists, candidates), None)
    is_configless = _option(arguments, "--conf-server") is not None or (not local and os.path.exists(_FETCHED))
    default = next((path for path in candidates[:2] if os.path.isdir(os.path.dirname(path))), candidates[0])
    setup = Setup("", _FETCHED if is_configless else local or default, {}, is_configless)
    roots = (setup.slurm_conf, setup.beside("gres.conf"), setup.beside("cgroup.conf"))
    files, pending = {}, set(roots)
    while pending:
        files.update(snapshot(pending))
        cluster = config.setting(config.lines_of(files, setup.slurm_conf), "clustername").lower()
        named = (config.included(line, cluster) for root in roots for line in config.lines_of(files, root))
        pending = {path for path in named if path and path not in files}
    node = _option(arguments, "-N") or config.node_name(config.lines_of(files, setup.slurm_conf), socket.gethostname())
    dynamic = next(config.parse(_option(arguments, "--conf")), None)
    return setup._replace(node=node, files=files, dynamic=dynamic.settings if dynamic else None)


def slurm_command(setup: Setup, *argv: str) -> List[str]:
    return ["env", f"SLURM_CONF={setup.slurm_conf}", find_program(argv[0]) or argv[0], *argv[1:]]


def scontrol(setup: Setup, *arguments: str) -> Output:
    return run(slurm_command(setup, "scontrol", *arguments), Deadline(_SECONDS), errors=True)


def parse_node(text: str) -> NodeView:
    values: Dict[str, str] = dict(reversed(re.findall(r"(\w+)=(\S*)", text)))
    if "State" not in values:
        return NodeView(silence=" ".join(text.split())[-200:] or "scontrol printed nothing")
    reason = re.search(r"^\s*Reason=(.*?)(?: \[[^\[\]]*\])?$", text, re.MULTILINE)
    states: Tuple[str, ...] = tuple(re.findall(r"[A-Z_]+", values["State"].replace("*", "+NOT_RESPONDING")))
    has_jobs = values.get("CPUAlloc", "0") != "0" or bool({"ALLOCATED", "MIXED", "COMPLETING"} & set(states))
    return NodeView(
        states, reason.group(1) if reason else "", values.get("Gres", ""), has_jobs, values.get("SlurmdStartTime", "")
    )


def look(setup: Setup) -> NodeView:
    try:
        return parse_node(scontrol(setup, "show", "node", setup.node).text)
    except Unanswered:
        return NodeView(silence=f"scontrol gave no answer within {_SECONDS} s")
