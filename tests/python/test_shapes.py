"""Shapes that the engine rearranges before a kernel sees them."""

import libconv
import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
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


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("length", "taps"), [(300_000, 5001), (30_000, 70_001), (9000, 4098)])
def test_an_array_of_weights_may_have_a_long_side(length, taps, dtype):
    random = np.random.default_rng(taps)
    array, weights = random.random(length).astype(dtype), random.normal(size=taps)
    exact = scipy.signal.fftconvolve(array.astype(float), weights)
    result = libconv.apply(array, weights, flip=True, border="zero", mode="full")
    assert_close(result, exact, array, weights)
    columns, two = np.stack([array, -array], 1)[:9000], np.stack([weights, weights[::-1]], 1)
    exact = scipy.signal.fftconvolve(columns.astype(float), two)
    result = libconv.apply(columns, two, flip=True, border="zero", mode="full")
    assert_close(result, exact, array, two)
    with pytest.raises(ValueError, match="4097"):
        libconv.apply(array, weights, reproducible=True)


@pytest.mark.parametrize("seed", range(40))
def test_many_axes_of_any_length(seed):
    random = np.random.default_rng(seed)
    shape = random.choice([2, 3, 5, 9, 40], random.integers(3, 6), p=[0.2, 0.3, 0.2, 0.2, 0.1])
    array = random.random(shape)
    sigmas = random.choice([0, 0.7, 1.2], len(shape), p=[0.2, 0.4, 0.4])
    options = {"mode": random.choice(["reflect", "constant", "wrap"]), "cval": seed % 2}
    for name, arguments in [
        ("gaussian_filter", (sigmas, random.integers(2, size=len(shape)))),
        ("gaussian_laplace", (sigmas,)),
        ("gaussian_gradient_magnitude", (sigmas,)),
        ("uniform_filter", (random.integers(1, 12, len(shape)),)),
        ("sobel", (seed % len(shape),)),
        ("laplace", ()),
    ]:
        exact = getattr(scipy.ndimage, name)(array, *arguments, **options)
        result = getattr(libconv.ndimage, name)(array, *arguments, **options)
        np.testing.assert_allclose(result, exact, rtol=0, atol=1e-11, err_msg=name)


@pytest.mark.parametrize("seed", range(48))
def test_many_narrow_items(seed):
    """They are transposed in chunks, which may end within an item, and leave gaps alone."""
    random = np.random.default_rng(seed)
    shape = random.choice([17, 150, 301]), *random.choice([2, 3, 7, 19, 33], 2)
    dtype, gaps = random.choice(["u1", "u2", "i4", "f4", "f8"]), random.integers(2, size=3)
    box = tuple(map(slice, shape))
    array = random.uniform(0, 200, shape + gaps).astype(dtype)[box]
    whole = np.full(shape + gaps[::-1], 7, dtype)
    weights, exact = random.dirichlet(np.ones(6)).reshape(2, 3), whole.astype(float)
    exact[box] = correlate(array, weights, axes=(1, 2))
    libconv.apply(array, weights, axes=(1, 2), out=whole[box], backend="cpu")
    np.testing.assert_allclose(whole, exact, rtol=0, atol=0.005 + 0.5 * (dtype[0] != "f"))


def test_a_repeated_call_sees_what_has_changed():
    array, weights, out = np.arange(24.0).reshape(4, 6), np.ones(3), np.empty((4, 6))
    for change in range(3):
        weights[0], array[1, 1] = change, 100 * change
        for given in array, np.asfortranarray(array), array.astype("f4"):
            exact = scipy.ndimage.correlate1d(given, weights)
            result = libconv.ndimage.correlate1d(given, weights)
            assert result.flags.c_contiguous and result.dtype == exact.dtype
            np.testing.assert_array_equal(result, exact)
            assert libconv.ndimage.correlate1d(given, weights, -1, out) is out
            np.testing.assert_array_equal(out, exact)
    libconv.ndimage.gaussian_filter(array, 1, radius=2)
    with pytest.raises(ValueError, match="Radius"):
        libconv.ndimage.gaussian_filter(array, 1, radius=2.0)


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "size"),
    [((40_000,), 20_001), ((9000, 3), (1030, 1)), ((3, 9000), (2, 4000)), ((6000, 70), (5000, 33))],
)
def test_boxes_of_any_size(shape, size, dtype):
    array = np.random.default_rng(1).integers(65536, size=shape).astype(dtype)
    exact = scipy.ndimage.uniform_filter(array.astype(float), size)
    error = {"u2": 0.55, "f4": 0.05, "f8": 1e-8}[dtype]
    assert np.abs(libconv.ndimage.uniform_filter(array, size) - exact).max() <= error
    assert (libconv.ndimage.uniform_filter(np.full(shape, 65535, "u2"), size) == 65535).all()


def test_a_long_box_keeps_a_huge_sample_and_a_nan_to_itself():
    line = np.ones(50_000, np.float32)
    line[10_000], line[30_000] = 1e30, np.nan
    result = libconv.ndimage.uniform_filter1d(line, 5001)
    assert np.array_equal(np.flatnonzero(np.isnan(result)), np.arange(27_500, 32_501))
    assert np.array_equal(np.flatnonzero(abs(result - 1) > 1e-6), np.arange(7500, 12_501))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((3001, 5), (0, 1)),
        ((701, 17), (0, 1)),
        ((1000, 3, 3), (1, 2)),
        ((999, 5, 7), (0, 1, 2)),
        ((2, 4, 613, 6), (1, 2, 3)),
    ],
)
def test_narrow_arrays_and_tiny_items(shape, axes, dtype):
    random = np.random.default_rng(shape)
    array = random.integers(100, size=shape).astype(dtype)
    weights = random.integers(-2, 4, (3,) * len(axes))
    for border, mode in ("symmetric", "same"), ("wrap", "same"), (2.0, "full"), ("edge", "valid"):
        exact = correlate(array, weights, axes, border, mode)
        options = {"axes": axes, "border": border, "mode": mode, "dtype": dtype}
        result = libconv.apply(array, weights, algorithm="direct", **options)
        np.testing.assert_array_equal(result, exact.clip(0, 255) if dtype == "u1" else exact)


@pytest.mark.parametrize("threads", [1, 16, 64])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(500,), (9, 300), (300, 300), (40, 50, 60)])
def test_a_box_keeps_ones_exactly(shape, dtype, threads):
    """The shape and the threads change which kernel would be the cheapest."""
    ones, axes = np.ones(shape, dtype), range(len(shape))
    for size in *range(2, 18), 41, 47, 49, 103, 251:
        name = "box:" + ",".join(map(str, [size] * len(shape) + [1] * (len(shape) == 1)))
        found = libconv.apply(ones, name, axes=tuple(axes), backend="cpu", threads=threads)
        assert (found == 1).all(), size
        assert (libconv.ndimage.uniform_filter(ones, size) == 1).all(), size


@pytest.mark.parametrize("seed", range(40))
def test_separable_filters_on_short_axes(seed):
    """Lines may be far longer than their axes, and the level must cost a derivative no digits."""
    random = np.random.default_rng(seed)
    shape = [int(2 ** random.uniform(0, 5.5)) for _ in range(3)]
    shape[random.integers(3)] *= random.choice([1, 1, 40])
    dtype = random.choice(["u2", "f4", "f8"])
    array = random.uniform(60_000, 60_020, shape).astype(dtype)
    sigmas = tuple(round(2 ** random.uniform(-0.5, 3), 2) for _ in shape)
    name = ["gaussian", "gaussian-x", "gaussian-z", "gaussian-yy", "gradient", "log"][seed % 6]
    text = f"{name}:{','.join(map(str, sigmas))}"
    border = ["edge", "symmetric", "reflect101", "wrap", "zero"][seed % 5]
    options = {"backend": "cpu", "border": border, "threads": 1 + seed % 4, "axes": (0, 1, 2)}
    found = libconv.apply(array, text, dtype="f8" if dtype == "f8" else "f4", **options)
    exact = libconv.apply(array, text, dtype="f8", **{**options, "backend": "serial"})
    level = 60_000 if name == "gaussian" or border == "zero" else 20
    np.testing.assert_allclose(found, exact, rtol=1e-6, atol=2e-5 * level)
