"""Runs a long call of the library so that it reports its progress, and Ctrl-C stops it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ._header import ProgressFunction

STOP = 1  # any status but CONV_OK


class Progress(NamedTuple):
    done: float  # the share of the call, from 0 to 1
    iteration: int  # that has just ended, counted from 1 in each volume or tile; otherwise 0
    fit: float  # then, if it was asked for: the mean I-divergence of its blur from the image


def run_stoppably(
    work: Callable[[Any], None], progress: Callable[[Progress], object] | None
) -> None:
    """`work` takes a conv_progress_fn, and gets a thread of its own.

    On the main thread, Python could raise KeyboardInterrupt as the callback is entered, where
    nothing can catch it and ctypes drops it.
    """
    reasons: list[BaseException] = []

    def tell(_user: object, told: Any, _error: object) -> int:
        if progress and not reasons:
            try:
                progress(Progress(told[0].done, told[0].iteration, told[0].fit))
            except BaseException as reason:
                reasons.append(reason)
        return STOP if reasons else 0

    with ThreadPoolExecutor(1, "libconv") as pool:
        try:
            pool.submit(work, ProgressFunction(tell)).result()
        except BaseException as reason:
            reasons.append(reason)
    if reasons:
        raise reasons[0]
