"""Lets Ctrl-C, or any signal whose handler raises, end a long call of the library.

Python runs a handler when its main thread next runs Python code, so the library calls back some 20
times a second. A function cannot be that callback: the handler would raise as the function is
entered, before any `try`, and ctypes would drop the exception. A generator can be, for it resumes
inside its `try`.
"""

import ctypes
import functools
import threading
from collections.abc import Iterator

GO_ON, STOP = 0, 1  # CONV_OK, and any other status


class _Thread(threading.local):
    """A plan has one callback for all threads, and a generator runs on one at a time."""

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self.exception: BaseException | None = None
        self.statuses = self._run_handlers()
        next(self.statuses)

    def _run_handlers(self) -> Iterator[int]:
        while True:
            try:
                yield GO_ON if self.exception is None else STOP
            except GeneratorExit:
                return
            except BaseException as exception:
                self.exception = exception


_thread = _Thread()

# This is `lambda: next(_thread.statuses)` with no Python function on the way. It serves as a
# conv_progress_fn, whose arguments it ignores.
_statuses = map(next, iter(functools.partial(getattr, _thread, "statuses"), None))
check_signals = ctypes.CFUNCTYPE(ctypes.c_int)(_statuses.__next__)


def raise_pending() -> None:
    """Raises what a handler raised during this thread's last call."""
    if (exception := _thread.exception) is not None:
        _thread.renew()
        raise exception
