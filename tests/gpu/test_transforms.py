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
