"""Outliers, voids, doubles and extreme shapes, on every back end and algorithm."""

import numpy as np
import pytest
import tifffile
from arrays import assert_close, filter_array, filter_every_way, random_blur, signal_noise
from filtering import weights_of
from image_files import filtered, require_gdal, write_image
from scipy import ndimage, signal

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def blur(image, weights):
    """With the edge border. A transform is accurate enough on an image without outliers."""
    margins = [(side // 2, (side - 1) // 2) for side in weights.shape]
    return signal.correlate(np.pad(image.astype(float), margins, "edge"), weights, "valid")


def assert_local(backend, clean, wild, value, name):
    """Beyond the filter's reach from the `wild` pixels, their value must not matter."""
    weights = (weights_of(name) if isinstance(name, str) else name).astype(float)
    image = clean.copy()
    image[wild] = value
    far = ~ndimage.maximum_filter(image != clean, weights.shape, mode="nearest")
    assert far.any()
    bound = 1e-3 * abs(weights).sum() * clean.max()
    exact = blur(clean, weights)
    for algorithm, output in filter_every_way(backend, image, name):
        assert abs(output - exact)[far].max() <= bound, algorithm


@pytest.mark.parametrize("name", ["unsharp:3,1", "disk:15", "gaussian:30"])
def test_one_masked_pixel_changes_nothing_beyond_the_filters_reach(backend, name):
    shape = (3, 260) if backend == "serial" else (150, 260)
    assert_local(backend, 3 + signal_noise(shape) / 1000, np.s_[1, 20], 4e9, name)


@pytest.mark.parametrize(
    ("side", "wild"),
    [(13, np.s_[40, 50]), (31, np.s_[:, 7]), (63, np.s_[:45])],
    ids=["pixel", "stripe", "half"],
)
def test_nor_do_larger_outliers_under_dense_weights(backend, side, wild):
    assert_local(backend, signal_noise((90, 100)), wild, 1e15, random_blur((side, side)))


def test_a_blur_of_bright_points_is_never_negative(backend):
    image = np.zeros((3 if backend == "serial" else 150, 400), np.float32)
    image[[0, 2, -1], [5, 30, 60]] = 1e3, 6e4, 1e7
    for algorithm, output in filter_every_way(backend, image, "gaussian:30"):
        assert output.min() >= 0, algorithm
        assert not output[:, 60 + 121 :].any(), algorithm


def test_a_rim_of_nan_spreads_exactly_as_far_as_the_filter(backend):
    clean = signal_noise((80, 90))
    image = np.pad(clean[5:-5, 5:-5], 5, constant_values=np.nan)
    exact = ndimage.gaussian_filter(image.astype(float), 5, mode="nearest")
    for algorithm, output in filter_every_way(backend, image, "gaussian:5"):
        assert_close(output, exact, 100, algorithm)


@pytest.mark.parametrize(
    ("shape", "sides"), [((130, 420), (19, 70)), ((9, 40, 300), (3, 9, 11))], ids=["2-D", "3-D"]
)
def test_scattered_and_dense_nans_spread_exactly_as_far_as_dense_weights(backend, shape, sides):
    weights, random = random_blur(sides), np.random.default_rng(5)
    clean = signal_noise(shape)
    holes = random.random(shape) < 12 / clean.size
    holes[..., :80] |= random.random((*shape[:-1], 80)) < 0.02
    exact = np.where(ndimage.maximum_filter(holes, sides), np.nan, blur(clean, weights))
    assert 0.1 < np.isnan(exact).mean() < 0.9
    for algorithm, output in filter_every_way(backend, np.where(holes, np.nan, clean), weights):
        assert_close(output, exact, 100, algorithm)


@pytest.mark.parametrize("options", [[], ["--type", "same"]], ids=["f32", "i16"])
def test_declared_voids_stay_out_of_the_heights_and_stay_declared(backend, options):
    require_gdal()
    heights = np.full((30, 40), 500, np.int16)
    heights[10:14, 5:20] = heights[0, 0] = -9999
    write_image("in.tif", heights, extratags=[(42113, "s", 0, "-9999", True)])
    output = filtered("in.tif", "out.tif", "-b", backend, *options, weights="gaussian:2")
    assert_close(output, heights.astype(float), 500)
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].nodata == -9999


def test_doubles_keep_their_small_differences(backend):
    image = 1e9 + np.arange(600).reshape(20, 30) / 1000
    for algorithm, output in filter_every_way(backend, image, "identity", "--verify"):
        assert output.dtype == image.dtype
        assert_close(output, image, 1e9, algorithm)
        assert algorithm == "fft" or (output == image).all(), algorithm


def test_a_blur_that_narrows_the_type_still_blurs_alpha(backend):
    image = np.zeros((8, 24, 4), np.uint16)
    image[:, :12], image[:, 12:] = (65535, 0, 0, 65535), (0, 65535, 0, 0)
    options = ["--type", "u8", "--scale", "1/257", "-b", backend]
    output = filtered(write_image("in.png", image), "out.png", *options, weights="gaussian:2")
    alpha = ndimage.gaussian_filter(image[..., 3] / 257, 2, mode="nearest")
    assert_close(output[..., 3], alpha, 255)
    assert (output[alpha > 0][:, :3] == (255, 0, 0)).all()


@pytest.mark.parametrize("least_alpha", [255, 0], ids=["opaque", "translucent"])
def test_a_large_blur_weights_colour_by_alpha(backend, least_alpha):
    image = np.random.default_rng(1).integers((0, 0, 0, least_alpha), 256, (30, 50, 4), np.uint8)
    weights, alpha = weights_of("disk:20").astype(float), image[..., 3].astype(float)
    cover = blur(alpha, weights)
    exact = np.dstack([*(blur(image[..., c] * alpha, weights) / cover for c in range(3)), cover])
    output = filtered(write_image("in.tif", image), "out.tif", "-b", backend, weights="disk:20")
    assert_close(output, exact, 255)


@pytest.mark.parametrize(("shape", "sigma"), [((8, 8), 500), ((20_000, 1), 50), ((1, 20_000), 50)])
def test_a_wide_gaussian_on_a_small_or_thin_image(backend, shape, sigma):
    if backend == "serial":
        shape = np.minimum(shape, 300 if sigma == 50 else 2)
    image = signal_noise(shape)
    output = filter_array(image, f"gaussian:{sigma}", "-b", backend)
    assert_close(output, ndimage.gaussian_filter(image.astype(float), sigma, mode="nearest"), 100)
