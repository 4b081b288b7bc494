import json
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
SHARED = TESTS.parent.parent / "shared/data"


def pytest_generate_tests(metafunc):
    """`@pytest.mark.cases("shared/procfs.json", "version")` runs a test once for each entry, as `case`."""
    for mark in metafunc.definition.iter_markers("cases"):
        name, *keys = mark.args
        path = SHARED / name.removeprefix("shared/") if name.startswith("shared/") else TESTS / "data" / name
        if not path.exists():
            metafunc.parametrize("case", [pytest.param(None, marks=pytest.mark.skip(reason=f"{path} is absent"))])
            return
        cases = json.loads(path.read_text())
        cases = [case | {"folder": path.parent} for case in (cases[keys[0]] if keys else cases)]
        cases = list(filter(mark.kwargs.get("where"), cases))
        metafunc.parametrize("case", cases, ids=[c.get("name") or c.get("id") or c["file"] for c in cases])
