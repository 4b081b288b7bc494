"""An Ansible callback that keeps the zipped modules in the folder that LAB_PAYLOADS names.

Ansible builds them afresh for every run, which is half of what a short run costs.
"""

import os
from pathlib import Path

from ansible import constants
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "payloads"

    def v2_playbook_on_start(self, playbook: object) -> None:
        if os.environ.get("LAB_PAYLOADS"):
            Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache").symlink_to(os.environ["LAB_PAYLOADS"])
