"""The one error that the modules turn into a failed task."""


class FleetError(Exception):
    """The message names the cause, in words meant for the operator."""
