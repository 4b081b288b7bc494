"""The inventory plugin and the offline what-if, on a large fact cache."""

import json
from pathlib import Path
from typing import Any

from lab.machine import say

from .meter import Cost, measure, middle

_STORE = """
import json, sys
from ansible.plugins import loader
loader.init_plugin_loader()
cache, facts = loader.cache_loader.get("jsonfile"), json.load(open("facts.json"))
for number in range(int(sys.argv[1])):
    cache.set(f"gpu{number}", facts)
"""
_FACTS = "ansible_nvidia"
# The same groups as the plugin's.
_CONSTRUCTED = {
    "plugin": "ansible.builtin.constructed",
    "groups": {
        "gpu_unknown": f"{_FACTS} is undefined",
        "gpu_present": f"{_FACTS}.gpus | length > 0",
        "gpu_none": f"{_FACTS}.gpus | length == 0",
        "gpu_unhealthy": f"{_FACTS}.findings | selectattr('severity', '==', 'error') | list | length > 0",
        "gpu_mig": f"{_FACTS}.gpus | map(attribute='mig_enabled') is any",
    },
    "keyed_groups": [
        {"prefix": "gpu_arch", "key": f"{_FACTS}.gpus | map(attribute='architecture') | unique"},
        {"prefix": "gpu_model", "key": f"{_FACTS}.gpus | map(attribute='name') | map('lower') | unique"},
        {"prefix": "gpu_count", "key": f"{_FACTS}.gpus | length | string"},
        {"prefix": "gpu_driver", "key": f"{_FACTS}.driver.loaded_version.split('.')[0]"},
    ],
}
_WHAT_IF = "gpu_doctor_cached=true nvidia_driver_version=620 cuda_toolkit_version=13.0"


def cache_costs(folder: Path, facts: dict[str, Any]) -> dict[str, Any]:
    environment = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(folder / "cache")}
    for name, content in (
        ("facts.json", facts),
        ("gpu.yml", {"plugin": "gpufleet.nvidia.gpu"}),
        ("constructed.yml", _CONSTRUCTED),
    ):
        (folder / name).write_text(json.dumps(content))
    measure(["python", "-c", _STORE, "10000"], folder, environment)
    listing = ("ansible", "gpu_model_nvidia_h100_80gb_hbm3", "--list-hosts", "-ihosts.ini", "-i")
    commands = {
        "inventory_plugin": (*listing, "gpu.yml"),
        "constructed": (*listing, "constructed.yml"),
        "what_if": ("ansible-playbook", "-ihosts.ini", "gpufleet.nvidia.doctor", "-e", _WHAT_IF),
    }
    costs: dict[tuple[str, int], Cost] = {}
    for count in (1, 1000, 10000):
        say(f"measuring the inventory plugin and the what-if on {count} cached hosts")
        (folder / "hosts.ini").write_text("".join(f"gpu{number}\n" for number in range(count)))
        for name, argv in commands.items():
            runs = [
                measure(argv, folder, environment) for _ in range(3 if count < 10000 or name != "constructed" else 1)
            ]
            assert f"hosts ({count})" in runs[0][1] or f"Can move: {count} " in runs[0][1], runs[0][1][-2000:]
            costs[name, count] = middle([cost for cost, _ in runs])
    figures: dict[str, Any] = {"cached_bytes": next((folder / "cache").glob("*gpu0")).stat().st_size}
    for name in commands:
        small, large = (costs[name, count].beyond(costs[name, 1], count - 1) for count in (1000, 10000))
        figures[name] = {
            "wall_s_at_10000": costs[name, 10000].wall,
            "ms_per_host_at_1000": small.wall * 1000,
            "ms_per_host_at_10000": large.wall * 1000,
            "ratio": large.wall / small.wall,
            "peak_mib": large.peak_mib,
        }
    return figures
