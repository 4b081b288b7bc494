"""What apt offers and would do."""

import os
import re
from typing import Dict, List, Optional, Sequence, Set, Tuple

from .._catalog.packages import OF_INTEREST
from .._catalog.paths import APT_COMPONENTS
from .._model.commands import apt_install
from .._model.package import Access, Package, Request, Transaction
from .child import Output
from .index import Index, Unresolvable
from .packages import foreign_arch

Stanza = Dict[str, str]
_SIMULATED = re.compile(r"^(Inst|Remv|Purg) ([^\s:]+)(?::(\S+))?(?: \[([^\]]*)\])?(?: \((\S+))?", re.MULTILINE)
_ONE_LINE_OPTIONS = {"arch": "Architectures", "lang": "Languages", "target": "Targets"}
_CONFIGURATION = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
Dir::Etc::sourceparts "{root}/etc/apt/sources.list.d";
Dir::Etc::preferencesparts "{root}/etc/apt/preferences.d";
Dir::State::lists "{root}/var/lib/apt/lists";
Dir::Cache "{root}/cache";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Log "{root}/cache";
Acquire::Languages "none";
"""


def _stanza(text: str) -> Stanza:
    return dict(re.findall(r"^([\w-]+): *(.*(?:\n[ \t].*)*)", text, re.MULTILINE))


def parse_simulation(text: str, request: Request) -> Transaction:
    installs: List[Package] = []
    removals: List[Package] = []
    for verb, name, arch, old, new in _SIMULATED.findall(text):
        (installs if verb == "Inst" else removals).append(Package(name, new or old, foreign_arch(arch)))
    return Transaction(request, tuple(installs), tuple(removals))


def source_options(text: str, uri: str, is_deb822: bool) -> Stanza:
    """The options (Signed-By, Trusted, ...) of a repository. apt refuses two entries that differ in them."""
    if is_deb822:
        stanzas = map(_stanza, re.split(r"\n\s*\n", text))
        own = ("types", "uris", "suites", "components")
        for stanza in stanzas:
            lowered = {key.lower(): value for key, value in stanza.items()}
            if uri in (item.rstrip("/") for item in lowered.get("uris", "").split()) and lowered.get("enabled") != "no":
                return {key: value for key, value in stanza.items() if key.lower() not in own}
        return {}
    match = re.match(r"\s*deb\s+\[(.*?)\]", text)
    pairs = (option.partition("=") for option in (match.group(1).split() if match else ()))
    return {_ONE_LINE_OPTIONS.get(key, key.title()): value.replace(",", " ") for key, __, value in pairs}


class AptIndex(Index):
    COPIED = ("/etc/apt/sources.list.d", "/etc/apt/preferences.d", "/var/lib/apt/lists")

    def __init__(self, access: Access) -> None:
        super().__init__(access)
        for folder in ("/var/lib/apt/lists/partial", "/cache/archives/partial"):
            os.makedirs(self.root + folder)
        with open(f"{self.root}/apt.conf", "w") as stream:
            stream.write(_CONFIGURATION.format(root=self.root))
        self._apt = ["apt-get", "--quiet", "--config-file", f"{self.root}/apt.conf"]
        self._stanzas: Dict[Tuple[str, str], Stanza] = {}

    def _targets(self, *options: str) -> List[Stanza]:
        text = self._run([*self._apt, "indextargets", *options, "Created-By: Packages"], errors=False).text
        return [_stanza(block) for block in text.split("\n\n") if block.strip()]

    def refresh(self, nvidia_url: str, also: Sequence[str] = ()) -> None:
        self.notes = re.findall(
            r"^(?:E: .*|W: (?:Failed to fetch|GPG error).*)", self._run([*self._apt, "update"]).text, re.MULTILINE
        )
        names = "|".join((OF_INTEREST, *map(re.escape, also)))
        wanted = re.compile(rf"^Package: (?:{names})\n(?:.+\n?)*", re.MULTILINE)
        found = []
        for target in self._targets():
            is_nvidia = target.get("Origin") == "NVIDIA" or target.get("Repo-URI", "").rstrip("/") == nvidia_url
            origin = (
                "nvidia"
                if is_nvidia
                else "distro"
                if target.get("Origin", "").startswith(("Debian", "Ubuntu"))
                else None
            )
            listing = self._run(["/usr/lib/apt/apt-helper", "cat-file", target["Filename"]], errors=False).text
            for stanza in map(_stanza, wanted.findall(listing)):
                name, version, arch = stanza["Package"], stanza["Version"], foreign_arch(stanza.get("Architecture", ""))
                self._stanzas[name, version] = stanza
                found.append(Package(name, version, arch, stanza.get("Source", name).split()[0], origin))
        self.available = tuple(dict.fromkeys(found))

    def has_repository(self, url: str) -> bool:
        # apt writes file:///x as file:/x.
        known = {
            re.sub("/+", "/", target.get("Repo-URI", "")).rstrip("/") for target in self._targets("--no-release-info")
        }
        return re.sub("/+", "/", re.sub(r"//[^/@]*@", "//", url)) in known

    def with_components(self, components: str) -> Optional[str]:
        """Mirror the host's own entries for the distribution, so that its mirror and its keys are used."""
        enabled: Dict[Tuple[str, str], Set[str]] = {}
        entries: Dict[Tuple[str, str], str] = {}
        for target in self._targets():
            is_ours = APT_COMPONENTS in target["Sourcesentry"]
            if target.get("Origin") in ("Debian", "Ubuntu") and "Component" in target and not is_ours:
                key = (target["Repo-URI"].rstrip("/"), target["Release"])
                enabled.setdefault(key, set()).add(target["Component"])
                entries.setdefault(key, target["Sourcesentry"])
        stanzas = []
        for (uri, suite), present in sorted(enabled.items()):
            missing = [component for component in components.split() if component not in present]
            if missing:
                fields = {"Types": "deb", "URIs": uri, "Suites": suite, "Components": " ".join(missing)}
                fields.update(self._options(entries[uri, suite], uri))
                stanzas.append("".join(f"{key}: {value}\n" for key, value in fields.items()))
        return "\n".join(stanzas) or None

    @staticmethod
    def _options(entry: str, uri: str) -> Stanza:
        path, __, number = entry.rpartition(":")
        with open(path, encoding="utf-8", errors="replace") as stream:
            lines = stream.read().split("\n")
        is_deb822 = path.endswith(".sources")
        return source_options("\n".join(lines) if is_deb822 else lines[int(number) - 1], uri, is_deb822)

    def simulate(self, request: Request) -> Transaction:
        output = self._run([*self._apt, "--simulate", *apt_install(request)])
        if output.status:
            lines = [line.strip() for line in output.text.splitlines() if line.startswith((" ", "E: "))]
            raise Unresolvable(" ".join(lines)[-1500:])
        transaction = parse_simulation(output.text, request)
        sources = {(package.name, package.version): package.source_name for package in self.available}
        installs = (p._replace(source_name=sources.get((p.name, p.version), "")) for p in transaction.installs)
        return transaction._replace(installs=tuple(installs))

    def lower_bounds(self, package: Package) -> Dict[str, str]:
        depends = self._stanzas.get((package.name, package.version), {}).get("Depends", "")
        return dict(re.findall(r"([\w.+-]+) \(>?= ([^)]+)\)", depends))

    def download(self, packages: Sequence[Package], folder: str, are_installed: bool = False) -> Output:
        names = (f"{package.label}={package.version}" for package in packages)
        return self._run(["env", f"--chdir={folder}", *self._apt, "download", *names])
