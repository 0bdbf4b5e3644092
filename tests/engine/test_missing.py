"""Missing data and alpha through the command, judged by astropy and SciPy on every back end."""

import numpy as np
import pytest
from arrays import (
    BORDER_MODES,
    assert_close,
    filter_array,
    filter_every_way,
    random_blur,
    signal_noise,
)
from image_files import filtered, refusal, write_image
from scipy import ndimage

pytestmark = pytest.mark.usefixtures("in_empty_folder")

WEIGHTS = random_blur((5, 7))


def with_holes(shape, seed=1):
    """Scattered NaNs, a block too large for a small filter to fill, and a missing corner."""
    array = signal_noise(shape, seed=seed)
    array[np.random.default_rng(seed).random(shape) < 0.1] = np.nan
    array[..., 8:19, 10:22] = array[..., :2, :2] = np.nan
    return array


IMAGE = with_holes((26, 33))
HOLES = np.isnan(IMAGE)


def blur_of_valid(image, blur):
    """`blur` takes an array, and the share of a constant border's value that lies outside it."""
    valid = ~np.isnan(image)
    with np.errstate(invalid="ignore"):
        return blur(np.where(valid, image, 0).astype(float)) / blur(valid.astype(float))


def gaussian(sigma):
    return lambda array: ndimage.gaussian_filter(array, sigma, mode="nearest")


@pytest.mark.filterwarnings("ignore:nan_treatment")
@pytest.mark.parametrize(
    ("border", "keywords"),
    [
        ("edge", {"boundary": "extend"}),
        ("wrap", {"boundary": "wrap"}),
        ("constant:37.5", {"boundary": "fill", "fill_value": 37.5}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("depth", [(), (3,)], ids=["2-D", "3-D"])
def test_fill_is_astropys_convolve(backend, border, keywords, depth):
    convolution = pytest.importorskip("astropy.convolution")
    weights, array = random_blur((*depth, 5, 7)), with_holes((*(2 * d for d in depth), 26, 33))
    exact = convolution.convolve(array.astype(float), weights, **keywords)
    options = ["--nodata", "nan", "--missing", "fill", "--flip", "--border", border]
    assert np.isnan(exact).any()
    assert_close(filter_array(array, weights, "-b", backend, *options), exact, 100)


@pytest.mark.parametrize("rule", ["keep", "fill"])
def test_every_algorithm_skips_holes(backend, rule):
    exact = blur_of_valid(IMAGE, gaussian(1))
    exact[HOLES & (rule == "keep")] = np.nan
    ways = filter_every_way(backend, IMAGE, "gaussian:1", "--nodata", "nan", "--missing", rule)
    for algorithm, output in ways:
        assert_close(output, exact, 100, algorithm)


@pytest.mark.parametrize("border", ["zero", "symmetric", "reflect101"])
def test_a_border_copies_holes_and_a_constant_one_is_valid(backend, border):
    keywords, weights = BORDER_MODES[border], WEIGHTS.astype(float)
    sums = ndimage.correlate(np.nan_to_num(IMAGE).astype(float), weights, **keywords)
    shares = ndimage.correlate(1.0 - HOLES, weights, **keywords, cval=1)
    exact = np.where(HOLES, np.nan, sums / np.where(HOLES, 1, shares))
    options = ["--nodata", "nan", "--border", border, "--memory", "32K", "-b", backend]
    assert_close(filter_array(IMAGE, WEIGHTS, *options), exact, 100)


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("unsharp:1,0.5", {0: 1.5, 1: -0.5}),
        ("highpass:1", {0: 1, 1: -1}),
        ("dog:0.5,1", {0.5: 1, 1: -1}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_blur_of_a_difference_skips_holes(backend, name, terms):
    exact = sum(gain * blur_of_valid(IMAGE, gaussian(sigma)) for sigma, gain in terms.items())
    exact[HOLES] = np.nan
    assert_close(filter_array(IMAGE, name, "--nodata", "nan", "-b", backend), exact, 200)


@pytest.mark.parametrize(
    ("name", "options"),
    [("0 1 0; 1 -4 1; 0 1 0", []), ("0 .5 0; .25 0 .25", ["--missing", "spread"])],
)
def test_holes_spread_along_taps_alone(backend, name, options):
    weights = np.array([row.split() for row in name.split(";")], float)
    exact = ndimage.correlate(np.nan_to_num(IMAGE).astype(float), weights, mode="nearest")
    exact[ndimage.correlate(1.0 * HOLES, abs(weights), mode="nearest") > 0] = -9999
    image = np.where(HOLES, -9999, IMAGE).astype(np.float32)
    options = ["--nodata", -9999, "-b", backend, *options]
    output = filtered(write_image("in.tif", image), "out.tif", *options, weights=name)
    assert_close(output, exact, 800)


@pytest.mark.filterwarnings("ignore:nan_treatment")
@pytest.mark.parametrize("corner", [-1e-6, -0.02])
def test_fill_takes_weights_of_both_signs(backend, corner):
    convolution = pytest.importorskip("astropy.convolution")
    weights = WEIGHTS.copy()
    weights[0, 0] = corner
    exact = convolution.convolve(IMAGE.astype(float), weights, boundary="extend")
    valid_weight = ndimage.convolve((~HOLES).astype(float), weights, mode="nearest")
    options = ["--nodata", "nan", "--missing", "fill", "--flip", "--normalize", "-b", backend]
    output = filter_array(IMAGE, weights, *options)
    is_firm = np.abs(valid_weight) > 0.01
    assert (is_firm & HOLES).any()
    np.testing.assert_allclose(output[is_firm], exact[is_firm], rtol=1e-3)
    assert np.isnan(output[valid_weight == 0]).all()


@pytest.mark.parametrize("name", ["identity", "gaussian:1"])
def test_a_nan_beside_another_nodata_value_stays_a_nan(backend, name):
    array = IMAGE.copy()
    array[22, 5:9] = 0
    options = ["--nodata", 0, "-b", backend]
    output = filtered(write_image("in.tif", array), "out.tif", *options, weights=name)
    np.testing.assert_array_equal(np.isnan(output), np.isnan(array))
    np.testing.assert_array_equal(output == 0, array == 0)


def test_without_nodata_a_nan_spreads(backend):
    exact = ndimage.correlate(IMAGE.astype(float), WEIGHTS, mode="nearest")
    assert_close(filter_array(IMAGE, WEIGHTS, "-b", backend), exact, 100)


def test_a_chain_hands_its_holes_on(backend):
    exact = blur_of_valid(blur_of_valid(IMAGE, gaussian(0.5)), gaussian(0.7))
    options = ["--nodata", "nan", "--missing", "fill", "-b", backend]
    assert_close(filter_array(IMAGE, ["gaussian:0.5", "gaussian:0.7"], *options), exact, 100)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_filter_of_zeros_has_no_tap_on_a_hole(backend, dtype):
    options = ["--nodata", "nan", "--bias", 3]
    for algorithm, output in filter_every_way(backend, IMAGE.astype(dtype), "0 0 0", *options):
        assert (output == 3).all(), algorithm


def test_a_valid_result_never_equals_the_nodata_value(backend):
    for dtype in np.uint8, np.float32:
        source = write_image("in.tif", np.array([[4, 6, 5, 4, 6]], dtype))
        output = filtered(source, "out.tif", "--nodata", 5, "-b", backend, weights="0.5 0.5")
        assert (output == 5).tolist() == [[False, False, True, False, False]]
        assert abs(float(output[0, 1]) - 5) <= (1 if output.dtype == np.uint8 else 1e-4)


def test_alpha_ignore_makes_it_one_more_band(backend):
    image = np.random.default_rng(1).integers(0, 256, (9, 12, 4), np.uint8)
    options = ["--alpha", "ignore", "--bias", 3, "-b", backend]
    output = filtered(write_image("in.bmp", image), "out.bmp", *options, weights="gaussian:1")
    assert_close(output, gaussian((1, 1, 0))(image.astype(float)) + 3, 255)


@pytest.mark.parametrize(
    ("options", "output", "status", "cause"),
    [
        ("--nodata -9999 --type u8", "out.tif", 1, "u8 samples cannot hold the nodata value -9999"),
        ("--nodata nan --type i16", "out.tif", 1, "i16 samples cannot hold the nodata value nan"),
        ("--nodata 0 --type u8", "out.png", 1, "PNG cannot hold the nodata value 0"),
        ("--nodata 0", "out.npy", 1, "NumPy cannot hold the nodata value 0"),
        ("--missing fill", "out.npy", 2, "--nodata nan"),
        ("--missing fill --nodata none", "out.npy", 2, "cannot go with --nodata none"),
        ("--missing fill --nodata nan -f sobel", "out.npy", 2, "only a blur can fill"),
    ],
)
def test_what_cannot_be_done_says_why(options, output, status, cause):
    np.save("in.npy", IMAGE)
    weights = "laplacian" if "sobel" in options else "box:3"
    message = refusal("in.npy", *options.split(), weights=weights, output=output, status=status)
    assert cause in message
