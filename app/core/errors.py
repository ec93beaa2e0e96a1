"""The errors that users see."""

from gpu.errors import GpuError


class UserError(Exception):
    """Its message names the thing, the cause and the cure."""


SHOWN_ERRORS = (UserError, GpuError, OSError, MemoryError)


def explain(error: BaseException) -> str:
    """The one message that a user sees for `error`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "This machine ran out of memory. Choose a smaller size, or close other programs."
    if isinstance(error, SHOWN_ERRORS):
        return str(error)
    return f"Kernelscope met a fault of its own ({type(error).__name__}: {error})."
