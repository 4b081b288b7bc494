"""What the modules that drain a host share."""

from typing import Any, Callable, Mapping

from ansible.module_utils.basic import AnsibleModule

from .._apply.drain import Drain
from .._model.error import FleetError
from .._model.wanted import MasterAccess
from .._run.drain import run_drain
from .specs import MASTER_SPEC
from .wanted import tidied


def master_access(options: Mapping[str, Any]) -> MasterAccess:
    if options["password"] and not options["username"]:
        raise FleetError("A password for the Mesos masters needs a username.")
    return MasterAccess(**{name: options[name] for name in MasterAccess._fields})._replace(
        masters=tuple(tidied(MASTER_SPEC, options)["masters"])
    )


def run_drain_module(module: AnsibleModule, make: Callable[[], Drain]) -> None:
    try:
        result, failure = run_drain(make(), module.params, module.check_mode)
    except FleetError as problem:
        module.fail_json(msg=str(problem))
    if failure:
        module.fail_json(msg=failure, **result)
    if module.params["state"] == "resumed" and result["drained"]:
        module.warn(f"{result['node']} was drained by someone else, so it stays drained. `force: true` lifts that too.")
    module.exit_json(**result)
