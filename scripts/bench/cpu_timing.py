"""What the scripts that time the cpu back end share."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import libconv
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
CONV = ROOT / "conv"

# A sample is a loop of calls at least this long, so that the clock's own time does not show.
SHORTEST_SAMPLE_SECONDS = 0.005

Call = Callable[[], object]


def cpu_plan(weights: str | np.ndarray, options: dict[str, Any]) -> Callable[..., np.ndarray]:

    plan: Callable[..., np.ndarray] = libconv.Plan(
        weights, backend="cpu", expected_runs=1000, **options
    )
    return plan


def random_filter(*shape: int) -> np.ndarray:
    """Dense float weights that sum to 1, and that no shortcut fits."""
    weights = np.random.default_rng(shape).random(shape)
    return np.asarray(weights / weights.sum(), np.float32)


def random_pixels(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """From 0 to 255."""
    return (np.random.default_rng(1).random(shape, np.float32) * 255).astype(dtype)


def save_filter(weights: np.ndarray, path: Path) -> Path:
    np.savetxt(path, weights, fmt="%.9g")
    return path


def seconds_of(call: Call, count: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def times_in_turns(calls: Mapping[str, Call], samples: int) -> dict[str, list[float]]:
    """Milliseconds. Each call has been made before; a short one is made again to warm the cache."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(samples):
        for name, call in calls.items():
            seconds = seconds_of(call)
            if seconds < SHORTEST_SAMPLE_SECONDS:
                seconds = seconds_of(call, int(SHORTEST_SAMPLE_SECONDS / seconds))
            times[name].append(1e3 * seconds)
    return times
