"""Finds out from the unit and its start script where an agent's flags come from."""

import os
import re
import shlex
from contextlib import suppress
from typing import Dict, Iterable, List, Optional, Tuple

from .._catalog.paths import MESOS_ENVIRONMENT
from .._model import variables
from .._model.error import FleetError
from .._model.mesos_config import LISTS, Config
from .._model.state import Files
from .child import Deadline
from .files import entries, read, snapshot
from .systemd import show

_DCOS_OPERATORS_FILE = "/var/lib/dcos/mesos-slave-common"


def _flag_files(folder: str, is_clusterd_style: bool) -> List[str]:
    """Clusterd's script takes dotfiles and skips links; the others do the reverse."""
    found = [f"{folder}/{name}" for name in entries(folder) if is_clusterd_style or not name.startswith(".")]
    if is_clusterd_style:
        found = [path for path in found if not os.path.islink(path) and not path.endswith((".dpkg-dist", ".rpmnew"))]
    return [path for path in found if os.path.isfile(path)]


def _with_references(paths: Iterable[str], extra_text: str) -> Files:
    files = snapshot(paths)
    for path in {path for text in (*files.values(), extra_text) for path in variables.referenced_files(text or "")}:
        # Such a file may be a secret that only root reads.
        with suppress(FleetError):
            files.update(snapshot([path]) if os.path.isfile(path) else {})
    return files


def _wrapper_config(script: str, base: Config, extra_text: str) -> Optional[Config]:
    # The unit's name does not tell: Apache's RPM starts mesos-slave with a script that reads /etc/mesos-agent.
    match = re.search(r"etc_(?:agent|slave)=\"?(/[\w/-]+)", script)
    if not match:
        return None
    folder = match.group(1)
    is_clusterd_style = "find_files" in script or "dotglob" in script
    lists = tuple(f"{folder}/{name}" for name in LISTS if os.path.isdir(f"{folder}/{name}"))
    shell_files = ("/etc/default/mesos", f"/etc/default/{os.path.basename(folder)}")
    flag_files = [path for inside in (folder, *lists) for path in _flag_files(inside, is_clusterd_style)]
    files = _with_references((*base.environment_files, *shell_files, *flag_files), extra_text)
    return base._replace(
        layout="flag-directory", files=files, folder=folder, list_folders=lists, shell_files=shell_files
    )


def _arguments(command: str, config: Config) -> Tuple[str, ...]:
    values: Dict[str, Optional[str]] = dict(config.unit_environment)
    for path in config.environment_files:
        values.update(item[:2] for item in variables.assignments(config.files.get(path) or "", False, values, {}))
    expanded = re.sub(r"\$\{?(\w+)\}?", lambda match: values.get(match.group(1)) or "", command)
    return tuple(part.strip() for part in re.split(r" (?=--)", expanded)[1:])


def read_config(unit: str, deadline: Deadline) -> Config:
    shown = show(unit, "ExecStart,Environment,EnvironmentFiles", deadline)
    start = re.search(r"argv\[\]=(.*?) ; ignore_errors=", dict(shown).get("ExecStart", ""))
    command = start.group(1) if start else ""
    environment = dict(shown).get("Environment", "")
    base = Config(
        layout="systemd",
        files={},
        environment_files=tuple(
            value.rpartition(" (")[0] for name, value in shown if name.startswith("EnvironmentFile") and value
        ),
        unit_environment=tuple(
            (name, value) for name, __, value in (item.partition("=") for item in shlex.split(environment))
        ),
    )
    script = next((word for word in command.split() if word.endswith("mesos-init-wrapper")), None)
    config = _wrapper_config(read(script) or "", base, environment) if script else None
    if config:
        return config
    own_file = _DCOS_OPERATORS_FILE if _DCOS_OPERATORS_FILE in base.environment_files else MESOS_ENVIRONMENT
    paths = tuple(dict.fromkeys((*base.environment_files, own_file)))
    layout = "dcos" if own_file == _DCOS_OPERATORS_FILE else "systemd"
    config = base._replace(
        layout=layout,
        files=_with_references(paths, f"{environment} {command}"),
        environment_files=paths,
        own_file=own_file,
    )
    return config._replace(arguments=_arguments(command, config))
