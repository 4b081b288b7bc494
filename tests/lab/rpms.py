"""Stand-in RPM packages and module streams. They are built inside the root tree, which has rpmbuild."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .cache import write
from .debs import write_tree
from .lookalike import Pkg

# Run in the root tree, with the folder that `stage` wrote at /out/rpm-build.
BUILD = """
for spec in /out/rpm-build/*/*.spec; do
    repository=/out/$(basename "$(dirname "$spec")")
    rpmbuild --quiet -bb --define "_rpmdir $repository" --define '__os_install_post %nil' \\
        --define '_build_id_links none' --define '_binary_payload w1.gzdio' "$spec"
done
rm -r /out/rpm-build
"""


def _split(version: str) -> tuple[str, str, str]:
    epoch, _, rest = version.rpartition(":")
    number, _, release = rest.partition("-")
    return epoch or "0", number, release


def stage(out: Path, repository: str, packages: Iterable[Pkg]) -> None:
    for package in packages:
        epoch, number, release = _split(package.version)
        stem = f"rpm-build/{repository}/{package.name}-{number}-{release}"
        write_tree(out / stem, package.files)
        lines = [f"Name: {package.name}", f"Version: {number}", f"Release: {release}", "Summary: lab stand-in"]
        lines += ["License: GPL-3.0-or-later", "AutoReqProv: no", *([f"Epoch: {epoch}"] if epoch != "0" else [])]
        lines += [f"Requires: {need}" for need in package.depends]
        lines += [f"{tag}: {package.replaces}" for tag in ("Provides", "Conflicts") if package.replaces]
        lines += ["Provides: /bin/sh"] if package.name == "bash" else []
        lines += ["%description", "%install", f"mkdir -p %buildroot; cp -a /out/{stem}/. %buildroot", "%files"]
        lines += [
            *package.files,
            *(f"%dir {Path(path).parent}" for path in package.files if path.endswith("dkms.conf")),
        ]
        lines += ["%posttrans", package.after_install] if package.after_install else []
        lines += ["%preun", package.before_removal] if package.before_removal else []
        write(out, f"{stem}.spec", "\n".join(lines) + "\n")


def module_streams(by_branch: Mapping[int, Sequence[Pkg]]) -> str:
    """As in NVIDIA's repository, a stream hides every other branch, and the default one follows the newest."""
    streams = {"open-dkms": [package for package in by_branch[max(by_branch)] if package.version.startswith("3:")]}
    for branch, packages in by_branch.items():
        for suffix, other in (("open", "latest-dkms"), ("dkms", "open-dkms")):
            members = [p for p in packages if p.version.startswith("3:") and not p.name.endswith(other)]
            if any(re.match("kmod-", package.name) for package in members):
                streams[f"{branch}-{suffix}"] = members
    documents = [
        f"document: modulemd\nversion: 2\ndata:\n  name: nvidia-driver\n  stream: {stream}\n  version: 1\n"
        "  context: '00000000'\n  arch: x86_64\n  summary: driver\n  description: driver\n  license: {module: [MIT]}\n"
        f"  artifacts:\n    rpms: [{', '.join(repr(f'{p.name}-{p.version}.x86_64') for p in members)}]\n"
        for stream, members in streams.items()
    ]
    documents.append("document: modulemd-defaults\nversion: 1\ndata: {module: nvidia-driver, stream: open-dkms}\n")
    return "".join(f"---\n{document}...\n" for document in documents)
