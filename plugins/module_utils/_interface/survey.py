"""Plans a whole host from a module's parameters."""

from typing import Any, Dict, List, Mapping, Tuple

from ansible.module_utils.basic import AnsibleModule

from .._probe.host import Reading
from .._run.survey import Survey, survey
from .parse import PARSERS
from .specs import SPECS
from .wanted import validated


def parse_host(module: AnsibleModule, params: Mapping[str, Any], reading: Reading) -> Tuple[Dict[str, Any], List[str]]:
    """Return the wanted state by component, and the ids to ignore."""
    given = {name: params[name] for name in SPECS if params[name] is not None}
    module.no_log_values.update(str(options["proxy"]) for options in given.values() if options.get("proxy"))
    given = {name: validated(name, options) for name, options in given.items()}
    ignored = [id.strip() for options in (params, *given.values()) for id in options["ignore_findings"]]
    return {name: PARSERS[name](options, reading.host.platform.family) for name, options in given.items()}, ignored


def survey_host(module: AnsibleModule, params: Mapping[str, Any], reading: Reading) -> Survey:
    wanted, ignored = parse_host(module, params, reading)
    return survey(reading, wanted, params["scheduler"], params["expected_gpus"], ignored)
