"""Timing work on a GPU."""

import math
import statistics
import time
from collections.abc import Callable

import cupy as cp

BURST_MS = 3
MANY_RUNS = 2**31 - 1  # as expected_runs, so that a first call waits for the fastest kernels
WARM_UPS, SAMPLES = 2, 5


def median_ms(work: Callable[[], object]) -> float:
    """As `conv bench` times a kernel: bursts of calls by the host's clock, after a warm-up."""
    times, repeats = [], 1
    for _ in range(WARM_UPS + SAMPLES):
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        cp.cuda.runtime.deviceSynchronize()
        times.append((time.perf_counter() - start) * 1e3 / repeats)
        repeats = math.ceil(BURST_MS / times[-1])
    return statistics.median(times[WARM_UPS:])
