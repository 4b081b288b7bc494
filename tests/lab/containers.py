"""Real Podman, Docker and containerd on lab hosts, with an image that needs no registry."""

from pathlib import Path

from .root import layer

_RUN = """#!/bin/sh
# Usage: run-container podman|docker DEVICE COMMAND
engine=$1 device=$2; shift 2
case $engine in
    podman) set -- --pids-limit=0 --ulimit=host --rootfs /var/lib/image /bin/sh -c "$*" ;;
    docker) docker inspect lab > /dev/null 2>&1 || tar -C /var/lib/image -c . | docker import - lab > /dev/null
        set -- lab /bin/sh -c "$*" ;;
esac
exec $engine run --rm --network=none --cap-add=mknod --device "$device" "$@"
"""
FILES = {
    "/etc/docker/daemon.json": '{"storage-driver": "vfs", "iptables": false, "bridge": "none"}\n',
    "/etc/containers/storage.conf": '[storage]\ndriver = "vfs"\nrunroot = "/run/pods"\ngraphroot = "/var/pods"\n',
    "/usr/local/bin/run-container": _RUN,
}
FIRST_BOOT = """
mkdir -p /var/lib/image/bin; cd /var/lib/image
cp /bin/busybox /opt/lab-bin/which-library bin; for tool in sh cat ls mknod sleep; do ln -s busybox bin/$tool; done
cp --parents /lib/x86_64-linux-gnu/libc.so.6 /lib64/ld-linux-x86-64.so.2 .
"""


def packages(suite: str) -> Path:
    return layer("containers", suite, "podman crun docker.io docker-cli busybox-static")
