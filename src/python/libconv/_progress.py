"""Runs a long call of the library so that it reports its progress, and Ctrl-C stops it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from ._header import ProgressFunction

STOP = 1  # any status but CONV_OK


class Progress(NamedTuple):
    done: float  # the share of the call, from 0 to 1
    iteration: int  # that has just ended, counted from 1 in each volume or tile; otherwise 0
    fit: float  # then, if it was asked for: the mean I-divergence of its blur from the image


def run_cancellable(
    work: Callable[[Any], None], progress: Callable[[Progress], object] | None
) -> None:
    """`work` takes a conv_progress_fn, and gets a thread of its own.

    On the main thread, Python could raise KeyboardInterrupt as the callback is entered, where
    nothing can catch it and ctypes drops it.
    """
    exceptions: list[BaseException] = []

    def callback(_user: object, state: Any, _error: object) -> int:
        if progress and not exceptions:
            try:
                progress(Progress(state[0].done, state[0].iteration, state[0].fit))
            except BaseException as exception:
                exceptions.append(exception)
        return STOP if exceptions else 0

    with ThreadPoolExecutor(1, "libconv") as pool:
        try:
            call = pool.submit(work, ProgressFunction(callback))
            # No signal ends a wait on Windows, nor anywhere if another thread receives it.
            while wait([call], timeout=0.05).not_done:
                pass
            call.result()
        except BaseException as exception:
            exceptions.append(exception)
    if exceptions:
        raise exceptions[0]
