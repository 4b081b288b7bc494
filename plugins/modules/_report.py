#!/usr/bin/python
# Copyright (c) 2026, the gpufleet.nvidia maintainers
# GNU General Public License v3.0 or later (see LICENSE)

DOCUMENTATION = r"""
module: _report
short_description: Report on the fleet
description:
  - Private. Runs on the controller, for the playbook C(doctor).
author: The gpufleet.nvidia maintainers (!UNKNOWN)
version_added: 0.1.0
"""

EXAMPLES = r"""
- name: Report on the fleet
  gpufleet.nvidia._report:
"""

RETURN = r"""
"""
