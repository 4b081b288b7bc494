"""Plans a whole host from a module's parameters."""

from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from .._probe.host import Reading
from .._run.survey import Survey, survey
from .parse import PARSERS
from .specs import SPECS
from .wanted import validated


def survey_host(module: AnsibleModule, params: Mapping[str, Any], reading: Reading) -> Survey:
    given = {name: params[name] for name in SPECS if params[name] is not None}
    module.no_log_values.update(str(options["proxy"]) for options in given.values() if options.get("proxy"))
    given = {name: validated(name, options) for name, options in given.items()}
    ignored = [id for options in (params, *given.values()) for id in options["ignore_findings"]]
    wanted = {name: PARSERS[name](options, reading.host.platform.family) for name, options in given.items()}
    return survey(reading, wanted, params["scheduler"], params["expected_gpus"], ignored)
