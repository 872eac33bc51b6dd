"""The commands: each module holds options, one library call and output."""

import sys
from types import TracebackType

_usual_report = sys.excepthook


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Ctrl-C can come while a command is still being imported. Python then ends with the signal's own status."""
    if not issubclass(kind, KeyboardInterrupt):
        _usual_report(kind, error, trace)
        sys.exit(3)  # Python's own status is 1, which here means finished.


sys.excepthook = _report
