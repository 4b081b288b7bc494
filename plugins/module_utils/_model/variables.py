"""Variable assignments in a file that bash sources, or that systemd reads as an EnvironmentFile.

They are parsed, not run: a probe must change nothing.
"""

import re
from typing import Dict, Iterator, NamedTuple, Optional

from .state import Files

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_SHELL_PIECE = rf"""{_QUOTED}|`[^`]*`|\$\([^)]*\)|\\.|[^\s;&|'"`\\]"""
_SHELL = re.compile(rf"^[ \t]*(?:export[ \t]+)?(\w+)=((?:{_SHELL_PIECE})*)([^\n]*)\n?", re.MULTILINE | re.DOTALL)
_SYSTEMD = re.compile(rf"^[ \t]*(\w+)[ \t]*=[ \t]*({_QUOTED}|(?:\\.|[^\n\\])*)([^\n]*)\n?", re.MULTILINE | re.DOTALL)
_CAT = r"(?:`|\$\() *(?:cat +|< *)(/[^\s`)]+) *[`)]"
_EXPANSION = re.compile(rf"{_CAT}|\$(\w+)|\$\{{(\w+)\}}|(`|\$[({{])|\\([$`\"\\\n])")


class Assignment(NamedTuple):
    name: str
    value: Optional[str]  # None: only running the file would tell
    from_file: Optional[str]  # the value is just this file's contents
    runs_on: bool  # an unquoted ; turns the rest of the value into a command


class _Unknowable(Exception):
    pass


def _shell_value(word: str, variables: Dict[str, Optional[str]], files: Files) -> str:
    def expand(match: "re.Match[str]") -> str:
        path, bare, braced, command, escaped = match.groups()
        value = (
            (files.get(path) or "").rstrip("\n")
            if path
            else variables.get(bare or braced, "")
            if bare or braced
            else escaped
        )
        if command or value is None:
            raise _Unknowable
        return "" if escaped == "\n" else value

    pieces = re.findall(rf"""{_QUOTED}|\\.|(?:`[^`]*`|\$\([^)]*\)|[^'"\\])+""", word, re.DOTALL)
    return "".join(
        piece[1:-1]
        if piece[0] == "'"
        else piece[1:].strip("\n")
        if piece[0] == "\\"
        else _EXPANSION.sub(expand, piece[1:-1] if piece[0] == '"' else piece)
        for piece in pieces
    )


def _systemd_value(word: str) -> str:
    if word.startswith("'"):
        return word[1:-1]
    if word.startswith('"'):
        return re.sub(r'\\([$`"\\])', r"\1", word[1:-1].replace("\\\n", ""))
    return re.sub(r"\\(.)", r"\1", word.replace("\\\n", "")).rstrip()


def assignments(text: str, is_shell: bool, variables: Dict[str, Optional[str]], files: Files) -> Iterator[Assignment]:
    """`variables` is what is set so far; the caller keeps it up to date between items."""
    for name, word, rest in (_SHELL if is_shell else _SYSTEMD).findall(text):
        if not is_shell:
            yield Assignment(name, _systemd_value(word), None, False)
            continue
        try:
            value: Optional[str] = _shell_value(word, variables, files) + ("\r" if rest == "\r" else "")
        except _Unknowable:
            value = None
        whole = re.fullmatch(f'"?{_CAT}"?', word)
        yield Assignment(name, value, whole.group(1) if whole else None, bool(re.match(r";[\w()]+:", rest)))


def referenced_files(text: str) -> Iterator[str]:
    yield from re.findall(_CAT, text)
    yield from re.findall(r"""file://(/[^\s'"]+)""", text)


def assign(text: str, is_shell: bool, name: str, value: Optional[str]) -> str:
    """Rewrite the last assignment in place, or add one; None removes them all."""
    pattern = _SHELL if is_shell else _SYSTEMD
    if value is None:
        return pattern.sub(lambda match: "" if match.group(1) == name else match.group(), text)
    quoted = '"' + re.sub(r'([$`"\\])', r"\\\1", value) + '"'  # bash and systemd read this form alike
    found = [match for match in pattern.finditer(text) if match.group(1) == name]
    if not found:
        return text + ("\n" if text and not text.endswith("\n") else "") + f"{name}={quoted}\n"
    start, end = found[-1].span(2)
    return text[:start] + quoted + re.sub(r"^\r", "", text[end:])
