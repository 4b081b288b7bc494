"""What matters of a container image: its configuration, and where it keeps a libcuda."""

import posixpath
from typing import Any, Dict, List, NamedTuple, Optional

# Nested folders. A leaf is a Link or a Library; nothing else of the image is kept.
Tree = Dict[str, Any]
_MAX_LINKS = 40


class Link(NamedTuple):
    target: str


class Library(NamedTuple):
    name: str  # for a hard link, that of the file which it shares


class Found(NamedTuple):
    path: str
    name: str


class Image(NamedTuple):
    name: str
    environment: Dict[str, str]
    labels: Dict[str, str]
    tree: Optional[Tree]  # None: only the configuration was read


def find_library(tree: Tree, path: str) -> Optional[Found]:
    """Follow links as the kernel would inside the image."""
    pending, hops = path.split("/"), 0
    folders: List[Tree] = [tree]
    names: List[str] = []
    while pending:
        part = pending.pop(0)
        node = folders[-1].get(part)
        if part == ".." and names:
            del folders[-1], names[-1]
        elif part in ("", ".", ".."):
            continue
        elif isinstance(node, Link) and hops < _MAX_LINKS:
            pending, hops = node.target.split("/") + pending, hops + 1
            if node.target.startswith("/"):
                folders, names = [tree], []
        elif isinstance(node, Library):
            return None if pending else Found(posixpath.join("/", *names, part), node.name)
        elif isinstance(node, dict) or ".." in pending:  # a folder without links or libraries is not kept
            folders.append(node if isinstance(node, dict) else {})
            names.append(part)
        else:
            return None
    return None
