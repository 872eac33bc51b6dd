"""The failures that a user is told about. A message gives the cause and, where there is one, the remedy."""


class CocoError(Exception):
    """The command could not finish."""

    exit_status = 3


class UsageError(CocoError):
    """Wrong options, unusable data or a missing model."""

    exit_status = 2


class RecordError(CocoError):
    """One record is bad. The stream goes on, and the record comes out with `coco_error`."""

    exit_status = 1


def describe(error: Exception) -> str:
    if isinstance(error, CocoError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"unexpected {type(error).__name__}: {error}\nSet COCO_TRACEBACK=1 to see where, and please report it."
