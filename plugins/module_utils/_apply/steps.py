"""Carries a step out."""

from typing import Any, Callable, Dict

from .._model import step
from . import files, kernel, mesos, mesos_canary, packages, shell, slurm

_COMMAND_SECONDS = 1800
_HANDLERS: Dict[type, Callable[[Any], object]] = {
    step.ChangeFile: files.change_file,
    step.ChangeLink: files.change_link,
    step.Command: lambda command: shell.check(command.argv, timeout=_COMMAND_SECONDS),
    step.ChangePackages: packages.change_packages,
    step.BuildModule: kernel.build_module,
    step.UnloadModules: kernel.unload_modules,
    step.LoadModules: kernel.load_modules,
    step.ResumeUnits: kernel.resume_units,
    step.StartAgent: mesos.start_agent,
    step.StartSlurmd: slurm.start_slurmd,
    step.Validate: files.validate,
    step.RunCanary: mesos_canary.run_canary,
}


def apply(action: step.Action) -> None:
    _HANDLERS[type(action)](action)
