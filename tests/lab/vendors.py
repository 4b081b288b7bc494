"""Builds the look-alike repositories. NVIDIA's are signed, with a key made for the purpose."""

import re
from collections.abc import Iterable
from pathlib import Path

from . import debs, lookalike, rpms
from .cache import cached, write
from .debian import build_kernels
from .lookalike import VERSIONS, Pkg
from .machine import SOURCE
from .root import base, binaries, in_root
from .spec import EL_KERNEL

_SAME_AS = {
    "ubuntu2004": "ubuntu2404",
    "ubuntu2204": "ubuntu2404",
    "ubuntu2604": "ubuntu2404",
    "debian11": "debian12",
    "rhel8": "rhel9",
}
_KEY_NAMES = "3bf863cc 60DF8A40 8793F200 D42D0685 CDF6BA43"
_INDEX = f"""
gpg --batch --quiet --passphrase '' --quick-generate-key 'gpufleet lab' rsa2048 sign never
gpg --with-colons --fingerprint | grep -m1 ^fpr | cut -d: -f10 > /out/fingerprint
{rpms.BUILD}
rpmsign --define '_gpg_name gpufleet lab' --define '__gpg /usr/bin/gpg' --addsign /out/rhel9/x86_64/*.rpm > /dev/null
cd /out
cp -al rhel9 rhel10
for folder in rhel9/x86_64 rhel10/x86_64 baseos epel; do createrepo_c --quiet $folder; done
modifyrepo_c --mdtype=modules modules.yaml rhel9/x86_64/repodata
for folder in ubuntu2404/x86_64 debian1[23]/x86_64; do
    (cd $folder; dpkg-scanpackages --multiversion . > Packages)
done
cd /out/ubuntu
for component in main restricted; do
    mkdir -p dists/noble/$component/binary-amd64
    dpkg-scanpackages --multiversion pool/$component > dists/noble/$component/binary-amd64/Packages
done
cd /out
for folder in ubuntu2404/x86_64 debian1[23]/x86_64; do
    sum=$(sha256sum < $folder/Packages | cut -c1-64)
    printf 'Origin: NVIDIA\\nLabel: NVIDIA CUDA\\nDate: %s\\nSHA256:\\n %s %s Packages\\n' \\
        "$(date -Ru)" $sum $(stat -c %s $folder/Packages) | gpg --clearsign > $folder/InRelease
done
for folder in */x86_64; do
    for name in {_KEY_NAMES}; do gpg --armor --export > $folder/$name.pub; done
done
"""


def _build_debs(pool: Path, packages: Iterable[Pkg], maintainer: str) -> None:
    for package in packages:
        scripts = {"postinst": package.after_install, "prerm": package.before_removal}
        files = {f"DEBIAN/{name}": f"#!/bin/sh\n{script}\n" for name, script in scripts.items() if script}
        depends = ", ".join(re.sub(r" (>= .*)", r" (\1)", need) for need in package.depends)
        virtual = dict.fromkeys(("Provides", "Conflicts", "Replaces"), package.replaces)
        debs.build(
            pool,
            package.name,
            package.version,
            {**package.files, **files},
            Depends=depends,
            Maintainer=maintainer,
            **virtual,
        )


def _stage_el(folder: Path) -> None:
    by_branch: dict[int, list[Pkg]] = {}
    for number in VERSIONS:
        by_branch.setdefault(int(number.split(".")[0]), []).extend(lookalike.nvidia_el(number))
    rpms.stage(
        folder, "rhel9", [*(package for packages in by_branch.values() for package in packages), *lookalike.cuda()]
    )
    write(folder, "modules.yaml", rpms.module_streams(by_branch))
    headers = {f"/usr/lib/modules/{EL_KERNEL}/build/{name}": "" for name in ("include/.d", ".config")}
    locks = {"/etc/dnf/plugins/versionlock.conf": "[main]\nenabled = 1\nlocklist = /etc/dnf/plugins/versionlock.list\n"}
    plugin = "usr/lib/python3/dist-packages/dnf-plugins/versionlock.py"
    packages = (
        Pkg("bash", "5.1.8-1.el9"),
        Pkg("kernel-devel", EL_KERNEL.removesuffix(".x86_64"), files=headers),
        Pkg("kernel-devel", "5.14.0-611.el9"),
        Pkg("python3-dnf-plugin-versionlock", "4.3.0-1.el9", files={**locks, f"/{plugin}": base() / plugin}),
        Pkg("site-monitor", "1.0-1", ("nvidia-driver-cuda",)),
    )
    rpms.stage(folder, "baseos", packages)
    rpms.stage(folder, "epel", [Pkg("dkms", "3.0.10-1.el9")])


def _build(folder: Path) -> None:
    ubuntu = [package for number in VERSIONS for package in lookalike.nvidia_ubuntu(number)]
    _build_debs(folder / "ubuntu2404/x86_64", [*ubuntu, *lookalike.cuda()], "NVIDIA")
    for name, numbers in (("debian12", VERSIONS[4:]), ("debian13", VERSIONS[6:])):
        packages = [package for number in numbers for package in lookalike.nvidia_debian(number)]
        _build_debs(folder / name / "x86_64", [*packages, *lookalike.cuda()], "NVIDIA")
    _build_debs(folder / "ubuntu/pool/restricted", lookalike.canonical(), "Ubuntu")
    build_kernels(folder / "ubuntu/pool/main")
    _stage_el(folder)
    in_root(_INDEX, folder)
    debs.write_release(
        folder / "ubuntu/dists/noble", Origin="Ubuntu", Label="Ubuntu", Codename="noble", Components="main restricted"
    )
    for name, other in _SAME_AS.items():
        (folder / name).symlink_to(other)
    (folder / "ubuntu2404/sbsa").symlink_to("x86_64")


def repositories() -> Path:
    sources = (SOURCE / name for name in ("vendors.py", "lookalike.py", "rpms.py", "debs.py", "debian.py"))
    return cached("vendors", "building the look-alike repositories", _build, binaries(), *sources)


def fingerprint() -> str:
    return (repositories() / "fingerprint").read_text().strip()
