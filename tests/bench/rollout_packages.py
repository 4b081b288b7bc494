"""An install and an upgrade with Debian's real packages, each beside plain apt-get on a twin of the host."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from lab import debian
from lab.fleet import Fleet
from lab.host import Host
from lab.machine import say
from lab.spec import HostSpec, Mesos

from .meter import measure
from .rollout_fleet import PAIR, outages, play, slurm_node
from .spread import spread

_LIST = "dpkg-query --show --showformat='${db:Status-Abbrev}${Package}=${Version}\\n' | sed -n 's/^.i //p'"
_OPEN_SOURCES = "sed -i 's/ main / main contrib non-free /' /etc/apt/sources.list; apt-get -q update"
_INSTALL = "apt-get -qy install --no-install-recommends --allow-downgrades"
_LOAD = "modprobe nvidia; modprobe nvidia-uvm"
_UNLOAD = "modprobe -r nvidia-uvm nvidia"


def _packages(host: Host) -> set[str]:
    return set(host.run(_LIST).split())


def _seconds(host: Host, script: str) -> float:
    """By the host's own clock, so without SSH."""
    start, end = host.run(f"date +%s.%N; {{ {script}; }} >&2; date +%s.%N").split()
    return float(end) - float(start)


def _check_twins(host: Host, twin: Host) -> None:
    assert _packages(host) == _packages(twin), _packages(host) ^ _packages(twin)
    assert host.run("cat /sys/module/nvidia/version") == twin.run("cat /sys/module/nvidia/version")


def _figures(name: str, pairs: list[tuple[float, float]]) -> dict[str, Any]:
    return {
        f"{name}_s": spread(ours for ours, __ in pairs),
        "apt_and_modprobe_s": spread(plain for __, plain in pairs),
        "ratio": spread(ours / plain for ours, plain in pairs),
    }


def _install(fleet: Fleet, folder: Path, compiles: bool) -> tuple[float, float]:
    spec = HostSpec("host", PAIR, mesos=Mesos(), real_dkms=compiles)
    host, twin = fleet.add(spec, replace(spec, name="twin"))
    before = _packages(host)
    ours = play(fleet, folder, "converge", "--limit=host")
    host.run("systemctl is-active mesos-agent; nvidia-smi -L")
    twin.run(_OPEN_SOURCES)
    plain = _seconds(twin, f"{_INSTALL} {' '.join(sorted(_packages(host) - before))}; {_LOAD}")
    _check_twins(host, twin)
    fleet.remove([host, twin])
    return ours, plain


def bare_host_costs(folder: Path, rounds: int = 3) -> dict[str, Any]:
    """The whole run of `converge`, up to a running Mesos agent. The twin's `apt-get update` is not counted."""
    say("measuring the way from a bare host to one that takes jobs")
    with Fleet("bench-install") as fleet:
        figures = _figures("converge", [_install(fleet, folder, compiles=False) for __ in range(rounds)])
        fleet.add(HostSpec("host"))
        ping = ["ansible", f"-i{fleet.inventory}", "host", "--become", "--module-name=ping"]
        return figures | {"ansible_ping_s": spread(measure(ping, folder, {})[0].wall for __ in range(rounds))}


def compiling_host_costs(folder: Path, rounds: int = 3) -> dict[str, Any]:
    """The same where DKMS really compiles the module, as on a real host."""
    say("measuring the way from a bare host to one that takes jobs, with a real compile")
    with Fleet("bench-install") as fleet:
        return _figures("converge", [_install(fleet, folder, compiles=True) for __ in range(rounds)])


def _slurm_twins(fleet: Fleet, folder: Path, **keywords: Any) -> tuple[Host, Host]:
    host, twin = fleet.add(slurm_node("host", **keywords), slurm_node("twin", **keywords))
    play(fleet, folder, "converge")
    twin.run(f"{_OPEN_SOURCES}; rm -f /etc/apt/preferences.d/*")
    return host, twin


def _upgrade(fleet: Fleet, folder: Path, host: Host, twin: Host, driver: str) -> tuple[float, float]:
    before, started = _packages(host), time.time()
    play(fleet, folder, "upgrade", "--limit=host", nvidia_driver_version=debian.driver_versions()[driver])
    outage = outages(host, started)["host"]
    changed = " ".join(sorted(_packages(host) - before))
    twin.run(f"rm -rf /var/tmp/new; mkdir /var/tmp/new; cd $_; apt-get download {changed}")
    plain = _seconds(twin, f"{_INSTALL} /var/tmp/new/*.deb; {_UNLOAD}; {_LOAD}")
    _check_twins(host, twin)
    return outage.resumed - outage.drained, plain


def outage_costs(folder: Path, rounds: int = 3) -> dict[str, Any]:
    """From the drain of an idle Slurm node to its resume. Both hosts have fetched their packages before."""
    say("measuring how long an idle host is out of service in an upgrade")
    pairs = []
    with Fleet("bench-outage") as fleet:
        for __ in range(rounds):
            host, twin = _slurm_twins(fleet, folder, driver="newer")
            pairs.append(_upgrade(fleet, folder, host, twin, "older"))
            fleet.remove([host, twin])
    return _figures("out_of_service", pairs)


def compiling_outage_costs(folder: Path) -> dict[str, Any]:
    """The same with a real compile. The hosts change back and forth, since new ones would each need a further one."""
    say("measuring how long an idle host is out of service in an upgrade, with a real compile")
    with Fleet("bench-outage") as fleet:
        host, twin = _slurm_twins(fleet, folder, real_dkms=True)
        pairs = [_upgrade(fleet, folder, host, twin, driver) for driver in ("older", "newer", "older")]
    return _figures("out_of_service", pairs)
