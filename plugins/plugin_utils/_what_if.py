"""Judges a wanted state, given as the modules' options, against facts."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..module_utils._interface.parse import PARSERS
from ..module_utils._interface.wanted import validated
from ..module_utils._model.finding import Finding
from ..module_utils._model.host import Host
from ..module_utils._rules.what_if import judge_wanted


@lru_cache(maxsize=256)
def _wanted(component: str, options: str, family: str | None) -> Any:
    return PARSERS[component](validated(component, json.loads(options)), family)


def what_if(host: Host, options: Mapping[str, Any]) -> list[Finding]:
    driver, cuda = (
        _wanted(name, json.dumps(options[name], default=str), host.platform.family) if name in options else None
        for name in ("driver", "cuda_toolkit")
    )
    # A branch may have reached its end of life since the facts were gathered.
    return judge_wanted(host._replace(gathered_at=time.strftime("%Y-%m-%d", time.gmtime())), driver, cuda)
