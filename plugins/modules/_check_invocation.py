#!/usr/bin/python
# Copyright (c) 2026, the gpufleet.nvidia maintainers
# GNU General Public License v3.0 or later (see LICENSE)

DOCUMENTATION = r"""
module: _check_invocation
short_description: Stop a playbook of this collection if a variable would be lost
description:
  - Private. Runs on the controller.
author: The gpufleet.nvidia maintainers (!UNKNOWN)
version_added: 0.1.0
"""

EXAMPLES = r"""
- name: Check that no variable is lost
  gpufleet.nvidia._check_invocation:
"""

RETURN = r"""
"""
