"""What `apply` must give, summed tap by tap in float64, and random calls to compare it on."""

import os
import subprocess
import sys
from pathlib import Path

import libconv
import numpy as np
import pytest

PADDING = {
    "edge": "edge",
    "zero": "constant",
    "symmetric": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
}
BORDERS = [*PADDING, 2.5]
MODES = ["same", "valid", "full"]


def correlate(array, weights, axes=None, border="edge", mode="same", flip=False, anchor=None):
    array, weights = np.asarray(array, np.float64), np.asarray(weights, np.float64)
    axes = [axis % array.ndim - array.ndim for axis in axes or range(array.ndim)]
    last = range(-len(axes), 0)
    array, sides = np.moveaxis(array, axes, last), weights.shape[-len(axes) :]
    before = [side // 2 for side in sides] if anchor is None else anchor[::-1]
    if flip:
        weights = np.flip(weights, tuple(last))
        before = [side - 1 - at for side, at in zip(sides, before, strict=True)]
    for axis, side, at in zip(last, sides, before, strict=True):
        widths = [(0, 0)] * array.ndim
        widths[axis] = {"same": (at, side - 1 - at), "valid": (0, 0), "full": (side - 1,) * 2}[mode]
        if border in PADDING:
            sources = np.pad(np.arange(array.shape[axis]) + 1, widths[axis], PADDING[border])
            shape = [-1] + [1] * (-1 - axis)
            array = np.where(sources.reshape(shape) > 0, array.take(sources - 1, axis), 0)
        else:
            array = np.pad(array, widths, constant_values=border)
    windows = np.lib.stride_tricks.sliding_window_view(array, sides, tuple(last))
    spread = weights.reshape(weights.shape[: -len(axes)] + (1,) * len(axes) + sides)
    return np.moveaxis((windows * spread).sum(tuple(last)), last, axes)


def random_call(random, most_ndim=5, longest=9):
    """An array of doubles, weights that may be a bank, and options."""
    ndim = random.integers(1, most_ndim, endpoint=True)
    rank = random.integers(1, min(ndim, 3), endpoint=True)
    axes = tuple(random.permutation(ndim)[:rank].tolist())
    shape = [random.integers(1, longest if k in axes else 6, endpoint=True) for k in range(ndim)]
    mode = MODES[random.integers(3)]
    sides = [random.integers(1, 6 if mode != "valid" else shape[k] + 1) for k in axes]
    bank = []
    if random.random() < 0.3:
        others = [extent for k, extent in enumerate([1, *shape], -1) if k not in axes]
        bank = [random.choice([1, extent if extent > 1 else 3]) for extent in others]
        bank = bank[random.integers(len(bank)) :]
    options = {"axes": axes, "mode": mode, "border": BORDERS[random.integers(len(BORDERS))]}
    options["flip"] = bool(random.integers(2))
    if random.integers(2):
        options["anchor"] = tuple(int(random.integers(side)) for side in sides[::-1])
    return random.normal(size=shape), random.normal(size=bank + sides), options


def scattered(array, random):
    """The same samples, with the axes in another order in memory, with gaps, or backwards."""
    order = random.permutation(array.ndim)
    steps = random.choice([1, 1, 2, -1], array.ndim)
    store = np.zeros((np.array(array.shape, int) * abs(steps))[order], array.dtype)
    view = store.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = array
    return view


def require_device(backend):
    try:
        libconv.apply([0.0], "identity", backend=backend)
    except RuntimeError as error:
        if f"no {backend}" not in str(error).lower():
            raise
        pytest.skip(str(error))


def run_python(program, **environment):
    """What it prints, in a process of its own."""
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(libconv.__file__).parents[1]),
        **environment,
    }
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=environment, text=True, timeout=300)


def assert_close(actual, expected, tolerance=1e-11):
    assert tuple(actual.shape) == expected.shape
    scale = max(np.abs(expected[np.isfinite(expected)]).max(initial=0), 1)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=tolerance * scale)
