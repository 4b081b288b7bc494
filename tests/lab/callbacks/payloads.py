"""An Ansible callback that makes the tests' many short runs cheaper, where LAB_PAYLOADS names a folder.

It keeps the zipped modules there, which Ansible would build afresh for every run, and collects no garbage.
"""

import gc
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
            gc.disable()
            Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache").symlink_to(os.environ["LAB_PAYLOADS"])
