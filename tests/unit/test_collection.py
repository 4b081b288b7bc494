"""What holds across the whole collection."""

import ast
import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.gpufleet.nvidia.plugins.module_utils._catalog.agents import AGENT_KINDS
from ansible_collections.gpufleet.nvidia.plugins.module_utils._core.interfaces import Scheduler
from ansible_collections.gpufleet.nvidia.plugins.module_utils._engine.registry import COMPONENTS
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._components import SPECS
from ansible_collections.gpufleet.nvidia.plugins.plugin_utils._logs.messages import CAUSES
from render_role_docs import FINDING_SECTIONS, module_documentation

PROJECT = Path(__file__).parents[2]
HOST_CODE = sorted([*PROJECT.glob("plugins/modules/*.py"), *PROJECT.glob("plugins/module_utils/**/*.py")])


@pytest.mark.parametrize("module", SPECS)
def test_the_documented_options_are_the_real_ones(module):
    def essence(options):
        return {
            name: [option.get(key) for key in ("type", "default", "choices", "elements")]
            for name, option in options.items()
        }

    assert essence(module_documentation(module)["options"]) == essence(SPECS[module])


def test_host_code_parses_as_python_3_6():
    for path in HOST_CODE:
        tree = ast.parse(path.read_text(), str(path), feature_version=(3, 6))
        imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
        assert not imported & {"__future__", "dataclasses"}, path


each_scenario = pytest.mark.parametrize(
    "folder", [path.parent for path in PROJECT.glob("molecule/*/molecule.yml")], ids=lambda f: f.name
)


def sequence_of(folder):
    return yaml.safe_load((folder / "molecule.yml").read_text())["scenario"]["test_sequence"]


@each_scenario
def test_a_scenario_begins_afresh(folder):
    """After an interrupted run Molecule would skip `create`, and every play would pass for lack of hosts."""
    assert sequence_of(folder)[:2] == ["destroy", "create"]


@each_scenario
def test_no_step_of_a_scenario_is_skipped(folder):
    """Molecule passes a step without running it if STEP.yml is missing, even where the step names another playbook."""
    steps = [step.split() for step in sequence_of(folder)]
    needed = {f"{step[0]}.yml" for step in steps if step[0] not in ("create", "idempotence", "destroy")}
    needed |= {playbook for step in steps for playbook in step[1:]}
    assert [name for name in needed if not (folder / name).exists()] == []


@pytest.mark.parametrize("entry", COMPONENTS.values(), ids=list(COMPONENTS))
def test_each_entry_loads_and_has_a_module_and_a_role(entry):
    component = entry.load()
    assert isinstance(component, Scheduler) is (entry.scheduler in AGENT_KINDS)
    assert component.finding_kinds
    assert (PROJECT / f"plugins/modules/{entry.name}.py").is_file()
    assert (PROJECT / f"roles/{entry.role}/tasks/main.yml").is_file()


def test_every_finding_is_declared_once():
    source = "".join(path.read_text() for path in PROJECT.glob("plugins/**/*.py"))
    ids = set(
        re.findall(r'(?:refusal|error|warning|info|report|Conflict|Finding)\(\s*"([a-z]+(?:-[a-z0-9]+)+)"', source)
    )
    ids |= set(re.findall(r'"\[([a-z]+(?:-[a-z]+)+)\] ', source))
    ids |= set(CAUSES)
    declared = [kind.id for kinds in FINDING_SECTIONS.values() for kind in kinds]
    assert len(ids) > 40
    assert ids - set(declared) == set()
    undeclaring = re.sub(r'Kind\(\s*"[\w-]+"', "", source)
    assert [id for id in declared if id not in undeclaring or declared.count(id) > 1] == []


@pytest.mark.parametrize("scheduler", AGENT_KINDS)
def test_few_files_outside_a_scheduler_name_it(scheduler):
    """Its own modules aside, of which only image_info does not bear its name."""
    naming = [path for path in HOST_CODE if scheduler in path.read_text().lower()]
    outside = [
        path for path in naming if scheduler not in str(path.relative_to(PROJECT)) and path.name != "image_info.py"
    ]
    assert len(outside) <= 5, outside


def test_no_expression_is_of_a_kind_that_reads_badly():
    def is_truth(node):
        return isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "bool")

    def is_clever(node):
        if isinstance(node, ast.IfExp):
            return any(isinstance(part, ast.IfExp) for part in (node.body, node.test, node.orelse))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            return is_truth(node.left) or is_truth(node.right)
        return isinstance(node, ast.Compare) and len(node.ops) > 1

    trees = {path: ast.parse(path.read_text()) for path in PROJECT.glob("plugins/**/*.py")}
    assert [f"{path}:{node.lineno}" for path, tree in trees.items() for node in ast.walk(tree) if is_clever(node)] == []
