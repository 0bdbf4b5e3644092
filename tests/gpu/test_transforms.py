"""A GPU's transforms on the samples and the filters that are hard for them."""

import libconv
import numpy as np
import pytest
from scipy import ndimage, signal
from support import ROOT, require_backend

SHAPE, SIDE = (150, 170), 41


@pytest.fixture(params=["opencl", "cuda"])
def options(request):
    require_backend(request.param)
    if request.param == "opencl" and "vkfft:" in (ROOT / "build/release/parts").read_text():
        pytest.skip("conv was built without VkFFT")
    return {"backend": request.param, "algorithm": "fft", "border": "zero", "verify": True}


def stars(random, sky, levels):
    image = random.random(SHAPE) * sky
    for level in levels:
        image[tuple(random.integers(SHAPE, size=(3, 2)).T)] = level
    return image


@pytest.mark.parametrize("dtype", ["f4", pytest.param("f8", marks=pytest.mark.slow)])
def test_bright_points_do_no_harm_beyond_their_reach(options, dtype):
    """Each image follows one that needed another number of rounds."""
    random = np.random.default_rng(1)
    weights = random.random((SIDE, SIDE)) - 0.2
    plan = libconv.Plan(weights, **options)
    many_levels = [1e22, 1e14, 1e6, 1e-2, 1e-10, np.nan]
    for sky, levels in (1e-20, many_levels), (0, [1000]), (1, [1e18]), (1, [1e18]):
        image = stars(random, sky, levels).astype(dtype)
        result = plan(image)
        is_dark = signal.correlate(image != 0, np.ones_like(weights), "same") < 0.5
        assert is_dark.any() == (sky == 0)
        assert not result[is_dark].any()


@pytest.mark.parametrize(
    ("length", "taps"), [(70_000, 301), pytest.param(40_000, 20_001, marks=pytest.mark.slow)]
)
def test_a_long_line(options, length, taps):
    random = np.random.default_rng(2)
    line, weights = random.standard_normal(length), random.standard_normal(taps)
    line[length // 4 :] = 0
    result = libconv.apply(line.astype("f4"), weights, **options | {"verify": False})
    np.testing.assert_allclose(result, signal.correlate(line, weights, "same"), atol=1e-3)
    assert not result[length // 4 + taps // 2 :].any()


@pytest.mark.parametrize(("shape", "sides"), [((5, 3000), (3, 201)), ((900, 20), (151, 3))])
def test_a_long_filter_over_few_points(options, shape, sides):
    random = np.random.default_rng(4)
    image, weights = np.zeros(shape, "f4"), random.random(sides) + 0.1
    image.flat[random.integers(image.size, size=8)] = 1e12, 1e12, 1, 1, 1, 1e-12, 1e-12, np.nan
    result = libconv.apply(image, weights, **options)
    is_dark = signal.correlate(image != 0, np.ones_like(weights), "same") < 0.5
    assert is_dark.any()
    assert np.array_equal(result == 0, is_dark)


def test_a_filter_taller_than_any_tile(options):
    random = np.random.default_rng(7)
    image, weights = random.random((26_000, 64), "f4"), random.random((25_001, 2))
    result = libconv.apply(image, weights, **options | {"algorithm": "auto", "verify": False})
    np.testing.assert_allclose(result, signal.correlate(image, weights, "same"), rtol=1e-4)


def test_more_pages_than_a_grid_has(options):
    random = np.random.default_rng(5)
    volumes, weights = random.random((700, 200, 1, 4), "f4"), random.random((9, 1, 2))
    result = libconv.apply(volumes, weights, axes=(1, 2, 3), **options)
    expected = ndimage.correlate(volumes, weights[None], mode="constant")
    np.testing.assert_allclose(result, expected, rtol=1e-4)


def test_each_filter_of_a_bank_keeps_its_own_bound(options):
    random = np.random.default_rng(3)
    gains = np.array([1e20, 1, 1e-20])[:, None, None]
    bank, images = random.random((3, SIDE, SIDE)) * gains, random.random((3, *SHAPE), "f4")
    result = libconv.apply(images, bank, axes=(-2, -1), **options)
    expected = [signal.correlate(*pair, "same") for pair in zip(images, bank, strict=True)]
    np.testing.assert_allclose(result, expected, rtol=1e-4)


SHAPES_AND_SIDES = [
    ((9000,), (301,)),
    ((2, 70_000), (1, 20_001)),
    ((70, 300), (35, 9)),
    ((40, 45), (37, 41)),
    ((6, 50, 140), (3, 7, 131)),
    ((5, 3, 2000), (3, 1, 150)),
]


def draw_samples(kind, shape, random):
    even = random.random(shape)
    if kind == "counts":
        return (even < 5 / even.size) * random.integers(100, 200, shape)
    samples = (even / (1 - even)) ** (2 if kind == "spikes" else 6)
    samples.flat[random.integers(even.size)] = np.nan if kind == "spikes" else 0
    return samples * random.choice([-1, 1], shape)


@pytest.mark.parametrize("kind", ["counts", "spikes", "many levels"])
@pytest.mark.parametrize(("shape", "sides"), SHAPES_AND_SIDES)
def test_every_mode_keeps_the_local_bound(options, kind, shape, sides):
    random = np.random.default_rng(6)
    weights, image = random.random(sides) - 0.1, draw_samples(kind, shape, random).astype("f4")
    finite = np.nan_to_num(image).astype(float)
    for mode in "same", "full", "valid":
        result = libconv.apply(image, weights, mode=mode, **options | {"verify": False})
        largest = signal_maximum(abs(finite), sides, mode)
        has_nan = signal_maximum(np.isnan(image) * 1.0, sides, mode) > 0
        assert np.array_equal(np.isnan(result), has_nan)
        error = abs(result - sum_by_levels(finite, weights, mode))
        assert (error <= 1e-3 * abs(weights).sum() * largest)[~has_nan].all()


def signal_maximum(image, sides, mode):
    """Of the windows of a correlation in that mode, with odd or even sides."""
    before = [{"same": side // 2, "full": side - 1, "valid": 0}[mode] for side in sides]
    after = [
        (side - 1) // 2 if mode == "same" else n for side, n in zip(sides, before, strict=True)
    ]
    padded = np.pad(image, list(zip(before, after, strict=True)))
    inside = [
        slice(side // 2, n - (side - 1) // 2) for side, n in zip(sides, padded.shape, strict=True)
    ]
    return ndimage.maximum_filter(padded, sides)[tuple(inside)]


def sum_by_levels(image, weights, mode):
    """Each range of sizes has a transform of its own, which counts only within its reach."""
    levels = np.frexp(image)[1] // 16
    total = 0
    for level in np.unique(levels):
        own = image * (levels == level)
        reached = signal_maximum(abs(own), weights.shape, mode) > 0
        total += signal.correlate(own, weights, mode, "fft") * reached
    return total
