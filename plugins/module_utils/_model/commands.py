"""The package manager's arguments for a request, shared so that the simulation and the real run are alike."""

from typing import List

from .package import Package, Request

# Modular filtering hides every branch but the enabled stream's.
DNF_ALL_STREAMS = "--setopt=*.module_hotfixes=1"


def apt_install(request: Request) -> List[str]:
    arguments = ["install", "--yes", "--no-install-recommends", "--allow-downgrades", "--allow-change-held-packages"]
    arguments += ["-o", "APT::Get::AutomaticRemove=false", *(["--purge"] if request.purge else [])]
    return [*arguments, *(f"{p.label}={p.version}" for p in request.install), *(f"{p.label}-" for p in request.remove)]


def nevra(package: Package) -> str:
    return f"{package.name}-{package.version}" + (f".{package.foreign_arch}" if package.foreign_arch else "")


def dnf_options(request: Request) -> List[str]:
    options = ["--setopt=install_weak_deps=0", "--setopt=clean_requirements_on_remove=0", "--setopt=best=0"]
    return [
        *options,
        "--setopt=strict=1",
        "--allowerasing",
        "--color=never",
        *([DNF_ALL_STREAMS] if request.streams else []),
    ]


def dnf_script(request: Request) -> str:
    """Only `dnf shell` installs, downgrades and removes in one transaction."""
    verbs = (("remove", request.remove), ("install", request.install))
    return "".join(f"{verb} {' '.join(map(nevra, packages))}\n" for verb, packages in verbs if packages) + "run\n"
