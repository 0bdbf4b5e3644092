"""Shapes that the engine rearranges before a kernel sees them."""

import libconv
import numpy as np
import pytest
from definition import BORDERS, MODES, correlate


def assert_close(result, exact, array, weights):
    factor = 1e-12 if result.dtype == np.float64 else 2e-5
    bound = factor * np.abs(weights).sum() * np.abs(array).max()
    np.testing.assert_allclose(result, exact, rtol=0, atol=bound)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((24_700,), 0), ((70_001,), 0), ((3, 26_000), 1), ((25_000, 3), 0), ((2, 25_001, 2), 1)],
)
def test_long_lines(shape, axis, border):
    random = np.random.default_rng([*shape, BORDERS.index(border)])
    array = random.random(shape).astype(random.choice(["f4", "f8"]))
    weights = random.normal(size=random.integers(2, 90))
    options = {"axes": (axis,), "border": border, "mode": random.choice(MODES)}
    options["anchor"] = (int(random.integers(len(weights))),)
    exact = correlate(array, weights, **options)
    for algorithm in "direct", "fft", "auto":
        result = libconv.apply(array, weights, algorithm=algorithm, **options)
        assert_close(result, exact, array, weights)
