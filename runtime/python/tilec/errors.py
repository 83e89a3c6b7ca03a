"""The package's exceptions."""

_ARGUMENT_STATUS = 1


class Error(Exception):
    """The base of this package's own exceptions."""


class CompileError(Error):
    """The compiler is missing, or failed. The message holds its diagnostics."""


class LoadError(Error):
    """The file is not a library of tilec's functions."""


class CallError(Error, RuntimeError):
    """A function failed. `status` is its C status, and the message is the runtime's."""

    status = 0


class ArgumentError(CallError, ValueError):
    """A function refused its arguments, or one of its asserts failed."""


def for_status(status: int, message: str) -> CallError:
    error = ArgumentError(message) if status == _ARGUMENT_STATUS else CallError(message)
    error.status = status
    return error
