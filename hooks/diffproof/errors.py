"""Failures that the user can act on."""

import os

INTERNAL_ERROR = "Internal error"


class DiffproofError(Exception):
    """Something could not be checked. Carries the cause and what to do about it."""

    def __init__(self, cause: str, remedy: str) -> None:
        from diffproof.masking import mask  # Its patterns are slow to compile.

        stop = "" if cause.endswith((".", "?")) else "."
        super().__init__(mask(f"{cause}{stop} {remedy}"))
        self.cause = cause
        self.remedy = remedy

    def __reduce__(self) -> "tuple[type[DiffproofError], tuple[str, str]]":
        return type(self), (self.cause, self.remedy)

    @staticmethod
    def wrapping(error: Exception) -> "DiffproofError":
        """Any failure, in the form in which we show them."""
        if isinstance(error, DiffproofError):
            return error
        if isinstance(error, MemoryError):
            return DiffproofError("Out of memory", "Allow more, or `exclude` generated code.")
        if isinstance(error, OSError):
            return DiffproofError(str(error), "Check the permissions and the free disk space.")
        return DiffproofError(
            f"{INTERNAL_ERROR} ({type(error).__name__}: {error})",
            "Please report it, with the traceback that DIFFPROOF_DEBUG=1 gives.",
        )


class SettingsError(DiffproofError):
    """A settings file is unreadable or says something impossible."""


class RunCancelledError(BaseException):
    """The run is to stop. No `Exception`, so that no handler of failures can swallow it."""


class OutOfTimeError(RunCancelledError):
    """The run passed its time budget."""


def wants_traceback(error: BaseException) -> bool:
    """Whether DIFFPROOF_DEBUG asks that this failure be raised, and not put into words."""
    return bool(os.environ.get("DIFFPROOF_DEBUG")) and not isinstance(error, DiffproofError)
