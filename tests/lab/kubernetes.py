"""A real Kubernetes cluster on lab hosts: etcd, the control plane, kubelets and containerd."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from . import conda, images
from .cache import cached
from .debian import launcher
from .machine import cgroup1_roots
from .root import SUITE, base, layer
from .spec import HostSpec, Software, gpus

HEAD = "head"
CERTIFICATE = "/var/lib/kubernetes/apiserver.crt"
AWAIT_API_SERVER = "timeout 120 sh -c 'until kubectl get --raw /readyz; do sleep 0.5; done'"
_VERSION = "1.34.3"
_BIN = "/opt/kubernetes/bin"
_KUBECONFIG = "/etc/kubernetes/admin.conf"
_TOKEN = "lab-admin"
_API_SERVER = (
    f"{_BIN}/kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=/var/lib/kubernetes"
    " --advertise-address={address} --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24"
    " --token-auth-file=/etc/kubernetes/tokens --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount"
    " --service-account-issuer=https://lab.invalid --service-account-key-file=/var/lib/kubernetes/accounts.key"
    " --service-account-signing-key-file=/var/lib/kubernetes/accounts.key --enable-priority-and-fairness=false"
)
_MAKE_KEY = "sh -c 'cd /var/lib/kubernetes; [ -e accounts.key ] || openssl genrsa -out accounts.key 2048'"
_CONTROLLERS = "daemonset,deployment,replicaset,job,disruption,nodelifecycle,taint-eviction-controller,garbagecollector"
_AS_CLIENT = f"--kubeconfig={_KUBECONFIG} --leader-elect=false --secure-port=0"
_CONTAINERD = """\
version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "docker.io/library/lab:latest"
  disable_apparmor = true
  restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".containerd]
  snapshotter = "native"
"""
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "makeIPTablesUtilChains": False,
    "failSwapOn": False,
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "1Mi"},
    "imageGCHighThresholdPercent": 100,
    "nodeStatusUpdateFrequency": "3s",
}
_BEFORE_KUBELET = """#!/bin/sh -e
ctr --namespace k8s.io images import --snapshotter native /opt/lab-image/lab.tar
[ ! -e /run/lab/kubelet-prepared ] || exit 0
# A lab host cannot change the kernel's settings. The kubelet insists on it, so it gets files.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \\
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run/lab)
    echo "${setting#*=}" > "$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
done
touch /run/lab/kubelet-prepared
"""


def node_name(host: str) -> str:
    """Unlike the host's name, as in a cloud."""
    return f"ip-{host[::-1]}.lab.internal"


def obstacle() -> str:
    missing = sorted({"cpu", "cpuacct", "cpuset", "devices", "memory"} - set(cgroup1_roots(("memory",))))
    if missing:
        return f"a kubelet in the lab needs cgroup v1, and this machine has no {', '.join(missing)} hierarchy"
    return conda.obstacle("Kubernetes")


def _programs() -> Path:
    return conda.programs("kubernetes", f"kubernetes-server={_VERSION}", f"kubernetes-client={_VERSION}")


def _image() -> Path:
    """Enough to sleep. A pod that does more mounts the host's /usr."""

    def build(folder: Path) -> None:
        libraries = "usr/lib/x86_64-linux-gnu"
        names = (f"{libraries}/libc.so.6", f"{libraries}/ld-linux-x86-64.so.2", "usr/bin/sleep")
        files: dict[str, bytes | str] = {name: (base() / name).read_bytes() for name in names}
        files |= {"lib": "-> usr/lib", "lib64/ld-linux-x86-64.so.2": f"-> /{libraries}/ld-linux-x86-64.so.2"}
        archive = images.docker_archive("lab", [files], ["PATH=/usr/local/bin:/usr/bin"], command=["sleep", "inf"])
        (folder / "lab.tar").write_bytes(archive)

    return cached("pod-image", "making the pods' image", build, base(), Path(images.__file__))


def kubeconfig(server: str, token: str, authority: str = "") -> str:
    """`authority` is a certificate, in base64."""
    trust = {"certificate-authority-data": authority} if authority else {"insecure-skip-tls-verify": True}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": {"server": server, **trust}}],
        "users": [{"name": "lab", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        "current-context": "lab",
    }
    return json.dumps(config)


def _service(command: str, after: str, before_start: str = "true") -> str:
    return (
        f"[Unit]\nAfter={after}.service\nStartLimitIntervalSec=0\n\n"
        f"[Service]\nStateDirectory=kubernetes\nExecStartPre={before_start}\nExecStart={command}\n"
        "Restart=always\nRestartSec=2\nTimeoutStopSec=3\n\n[Install]\nWantedBy=multi-user.target\n"
    )


@dataclass(frozen=True)
class _Member(Software):
    def obstacle(self) -> str:
        return obstacle()

    def shares(self, spec: HostSpec) -> dict[str, Path]:
        return {"opt/kubernetes": _programs(), "opt/lab-image": _image()}

    def files(self, spec: HostSpec, addresses: Mapping[str, str]) -> Mapping[str, str]:
        return {_KUBECONFIG: kubeconfig(f"https://{addresses[HEAD]}:6443", _TOKEN)}


class ControlPlane(_Member):
    def layers(self, spec: HostSpec) -> list[Path]:
        return [layer("etcd", SUITE, "etcd-server")]

    def files(self, spec: HostSpec, addresses: Mapping[str, str]) -> Mapping[str, str]:
        units = {
            "kube-apiserver": _service(_API_SERVER.format(address=addresses[HEAD]), "etcd", _MAKE_KEY),
            "kube-scheduler": _service(f"{_BIN}/kube-scheduler {_AS_CLIENT}", "kube-apiserver"),
            "kube-controller-manager": _service(
                f"{_BIN}/kube-controller-manager {_AS_CLIENT} --controllers={_CONTROLLERS}", "kube-apiserver"
            ),
        }
        return {
            **super().files(spec, addresses),
            **{f"/etc/systemd/system/{name}.service": text for name, text in units.items()},
            "/etc/kubernetes/tokens": f"{_TOKEN},admin,admin,system:masters\n",
            "/usr/local/bin/kubectl": f'#!/bin/sh\nexec {_BIN}/kubectl --kubeconfig {_KUBECONFIG} "$@"\n',
        }

    def first_boot(self, spec: HostSpec) -> str:
        return f"""
            systemctl enable --now kube-apiserver
            {AWAIT_API_SERVER}
            systemctl enable --now kube-scheduler kube-controller-manager
        """


class Kubelet(_Member):
    hierarchies = ("memory",)

    def layers(self, spec: HostSpec) -> list[Path]:
        return [layer("kubelet", SUITE, "containerd containernetworking-plugins python3-grpcio")]

    def files(self, spec: HostSpec, addresses: Mapping[str, str]) -> Mapping[str, str]:
        options = f"--kubeconfig={_KUBECONFIG} --config=/etc/kubernetes/kubelet.json --node-ip={addresses[spec.name]}"
        command = f"{_BIN}/kubelet {options} --hostname-override={node_name(spec.name)}"
        return {
            **super().files(spec, addresses),
            "/etc/systemd/system/kubelet.service": _service(command, "containerd", "before-kubelet"),
            "/usr/local/sbin/before-kubelet": _BEFORE_KUBELET,
            "/etc/kubernetes/kubelet.json": json.dumps(_KUBELET),
            "/etc/containerd/config.toml": _CONTAINERD,
            "/etc/cni/net.d/99-loopback.conf": '{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}',
            "/usr/local/bin/device-plugin": launcher("device_plugin"),
            "/usr/local/bin/pod": launcher("pod"),
        }

    def first_boot(self, spec: HostSpec) -> str:
        return "mkdir -p /var/tmp/pods /var/lib/kubelet/device-plugins; systemctl enable --now kubelet"


def specs(*names: str) -> tuple[HostSpec, ...]:
    """The control plane, and nodes with two GPUs each."""
    nodes = (
        HostSpec(name, gpus("t4", (0, 1)), driver="newer", cgroups="hybrid", software=(Kubelet(),)) for name in names
    )
    return (HostSpec(HEAD, software=(ControlPlane(),)), *nodes)


FLEET = specs("kube1", "kube2", "kube3", "kube4")
