"""Looks at a host and plans its Slurm node."""

from .._catalog.services import SLURM_UNIT
from .._model.finding import refusal
from .._model.step import Plan
from .._model.wanted import SlurmWanted
from .._plan.slurm import plan_slurm
from .._probe.host import Reading
from .._probe.slurm_state import read_slurm_state
from .context import Context


def plan(reading: Reading, wanted: SlurmWanted, context: Context) -> Plan:
    unit = reading.units.get(SLURM_UNIT)
    if not unit or not unit.exists or (unit.masked and wanted.state == "present"):
        summary = f"{SLURM_UNIT} {'is masked' if unit and unit.masked else 'does not exist'}."
        missing = refusal("slurm-not-installed", summary, "Install slurmd, or set slurm_node_state: unmanaged.")
        return Plan((missing,) if wanted.state == "present" else ())
    return plan_slurm(reading.host, read_slurm_state(reading), wanted, context.for_agent(reading.host))
