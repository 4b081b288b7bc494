#!/usr/bin/python
# Copyright (c) 2026, the gpufleet.nvidia maintainers
# GNU General Public License v3.0 or later (see LICENSE)

DOCUMENTATION = r"""
module: kubernetes_drain
short_description: Take a Kubernetes node out of service, or put it back
description:
  - Cordons this host's node, lets its GPU pods finish, and pauses the DaemonSets that keep the driver open. With
    O(kill), the pods that are left are evicted, as far as their disruption budgets allow.
  - A resume brings the DaemonSets back, and uncordons the node once it is Ready with its GPUs.
  - The cluster is asked from the controller. Who holds the drain is recorded in an annotation of the node.
  - The playbooks take O(kubeconfig), O(context), O(node), O(evict), O(ready_timeout) and O(outage_timeout) as the
    variables C(kubernetes_drain_*). This module too falls back on C(kubernetes_drain_kubeconfig),
    C(kubernetes_drain_context) and C(kubernetes_drain_node).
requirements:
  - The Python package C(kubernetes), on the controller.
extends_documentation_fragment:
  - gpufleet.nvidia._component.drain
  - gpufleet.nvidia._action_group.drain
options:
  kubeconfig:
    description:
      - The kubeconfig file, on the controller. Unset, those of C(KUBECONFIG), or else C(~/.kube/config).
    type: path
  context:
    description:
      - The context in that file. Unset, its current one.
    type: str
  node:
    description:
      - The node's name. Unset, it is found by the host's machine id and boot id.
      - For a host that is down, give this and delegate the task to C(localhost).
    type: str
  evict:
    description:
      - Evict the GPU pods at once, which ends their jobs. Disruption budgets are respected.
    type: bool
    default: false
  pause_daemonsets:
    description:
      - Once the GPU pods are gone, pause the DaemonSets that use the GPUs on this node.
    type: bool
    default: true
  for_reboot:
    description:
      - Prepare the node for a reboot. Once the GPU pods are gone and the reboot daemon kured does not hold its lock,
        evict all other pods but static ones and those of DaemonSets.
    type: bool
    default: false
  ready_timeout:
    description:
      - Seconds for the node to be Ready again, with the GPUs and the DaemonSets that it had.
    type: int
    default: 600
  outage_timeout:
    description:
      - Seconds to keep trying while the API server does not answer or denies a right.
    type: int
    default: 300
author: The gpufleet.nvidia maintainers (!UNKNOWN)
version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Let the GPU pods finish
  gpufleet.nvidia.kubernetes_drain:
    reason: new fans

- name: Lift that hold and no other
  gpufleet.nvidia.kubernetes_drain:
    reason: new fans
    state: resumed
"""

RETURN = r"""
node:
  description: The node's name.
  returned: success
  type: str
paused:
  description: The DaemonSets that are paused on it, each as NAMESPACE/NAME.
  returned: success
  type: list
  elements: str
drained:
  description: Whether it is cordoned.
  returned: success
  type: bool
ours:
  description: Whether this collection has cordoned it.
  returned: success
  type: bool
work:
  description: The pods that are still waited for.
  returned: success
  type: list
  elements: str
holders:
  description: The names of the holds that keep the host drained, with the latest last.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import FleetModule
from ..module_utils._core.hold import HEALTH, Hold
from ..module_utils._core.options import Options
from ..module_utils._core.records import plain
from ..module_utils._engine.agents import judge_host
from ..module_utils._engine.facts import read_host
from ..module_utils._engine.presence import read_presence
from ..module_utils._hardware.findings import KINDS
from ..module_utils._maintenance.drain import ends_quarantine, read_rollout
from ..module_utils._maintenance.holds import copy_node_hold, keep_mark, read_mark
from ..module_utils._maintenance.options import DRAIN_SPEC
from ..module_utils._maintenance.rules import hardware_faults
from ..module_utils._schedulers.kubernetes.options import MODULE_SPEC

_PROBE_SECONDS = 30


def _copy_quarantine(options: Options, has_faults: bool) -> None:
    if options["state"] != "resumed" and options["holder"] == HEALTH:
        copy_node_hold(Hold(HEALTH, options["reason"] or HEALTH))
    elif options["state"] == "resumed" and ends_quarantine(options) and (options["force"] or not has_faults):
        copy_node_hold(None)


def main() -> None:
    """The action does the work. Here the host says what the cluster cannot know."""
    with FleetModule(argument_spec={**DRAIN_SPEC, **MODULE_SPEC}, supports_check_mode=True) as module:
        host = read_host(_PROBE_SECONDS).host
        faults = [str(fault) for fault in hardware_faults(judge_host(host), KINDS)]
        mark = read_mark()  # a quarantine that could not ask the cluster has left it
        if mark and module.params["state"] == "resumed":
            if not ends_quarantine(module.params):
                faults.append(f"The host is in quarantine: {mark.reason.rstrip('.')}.")
            elif not module.check_mode and (module.params["force"] or not faults):
                keep_mark(None)
        if not module.check_mode:
            _copy_quarantine(module.params, bool(faults))
        state = {
            "presence": plain(read_presence(host, "kubernetes")),
            "faults": faults,
            "is_rolling": read_rollout("kubernetes").needs_host,
        }
        module.exit_json(changed=False, host=state)


if __name__ == "__main__":
    main()
