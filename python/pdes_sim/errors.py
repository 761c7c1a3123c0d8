"""What the package raises. Each kind stands for one exit status of the command."""


class Error(Exception):
    """There is no result. The message says why."""


class ProgramError(Error):
    """The simulated program is at fault, as in a deadlock. Status 1."""


class InputError(Error, ValueError):
    """An input or an option is bad. Status 2."""


class StoppedError(Error):
    """The run was stopped before it had an answer. Status 3."""


class InternalError(Error):
    """The simulator has a defect."""


def of_status(status: int, message: str) -> Error:
    """What the command means by ending with `status`."""
    return {1: ProgramError, 2: InputError, 3: StoppedError}.get(status, InternalError)(message)
