"""The count of iterations that is found, against the best one for scenes whose truth is known."""

import io

import numpy as np
import pytest
import tifffile
from blurred import bell, blur, counts_in, deconvolve, run
from PIL import Image
from scipy import ndimage

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PSFS = {2: bell((15, 15), (2, 2)), 3: bell((9, 9, 9), (1.5, 1.2, 1.2))}
SHAPES = {2: (240, 240), 3: (24, 56, 56)}


def photograph(_random, shape):
    camera = pytest.importorskip("skimage.data").camera()
    return camera[80 : 80 + shape[0], 140 : 140 + shape[1]] / 255


def tissue(random, shape):
    return 0.1 + (ndimage.gaussian_filter(random.normal(size=shape), 2.5) > 0.02)


def stars(random, shape):
    return 0.01 + 30.0 * (random.random(shape) < 0.002)


def counted(random, light, truth):
    return random.poisson(light), truth


def by_a_camera(random, light, truth):
    """With read noise, a gain and an offset."""
    electrons = random.poisson(light) + random.normal(0, 2, light.shape)
    return (2.3 * electrons + 100).round(), 2.3 * truth + 100


def through_jpeg(random, light, truth):
    gain, file = 200 / light.max(), io.BytesIO()
    picture = (gain * random.poisson(light)).round().clip(0, 255).astype("uint8")
    Image.fromarray(picture).save(file, "JPEG", quality=80)
    return np.array(Image.open(file)), gain * truth


def resampled(random, light, truth):
    noise = ndimage.shift(random.poisson(light) - light, 0.5, order=1, mode="nearest")
    return (light + noise).clip(0), truth


def observe(scene, rank, photons, record, psf=None):
    random, psf = np.random.default_rng(7), PSFS[rank] if psf is None else psf
    truth = photons * scene(random, np.add(SHAPES[rank], psf.shape) - 1)
    middle = tuple(slice(side // 2, -(side // 2) or None) for side in psf.shape)
    image, truth = record(random, blur(truth, psf).clip(0), truth[middle])
    return image.astype("float32"), psf, truth


def error_of(result, truth):
    return np.sqrt(np.mean((result - truth) ** 2))


def least_error(image, psf, truth, found):
    """Among counts a third apart, down from `found` and up from it while the error falls."""
    least = error_of(deconvolve(image, psf, "--iterations", found), truth)
    for factor in 3 / 4, 4 / 3:
        count = found
        while (count := int(count * factor + (factor > 1))) in range(1, 267):
            error = error_of(deconvolve(image, psf, "--iterations", min(count, 200)), truth)
            if error >= least:
                break
            least = error
    return least


def slowly(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("scene", "rank", "photons", "record"),
    [
        (photograph, 2, 20, counted),
        (photograph, 2, 100, counted),
        (photograph, 2, 2000, by_a_camera),
        (photograph, 2, 50000, counted),
        (photograph, 2, 1000, through_jpeg),
        (photograph, 2, 500, resampled),
        (tissue, 3, 20, by_a_camera),
        (tissue, 3, 300, resampled),
        slowly(tissue, 3, 50000, counted),
        (stars, 2, 20, counted),
        (stars, 2, 300, by_a_camera),
        slowly(stars, 2, 50000, counted),
        slowly(stars, 2, 1000, through_jpeg),
        (stars, 3, 50, by_a_camera),
        slowly(stars, 3, 5000, counted),
    ],
)
def test_the_error_is_near_the_best_counts(scene, rank, photons, record):
    image, psf, truth = observe(scene, rank, photons, record)
    (count,) = counts_in(run(image, psf).stderr)
    error = error_of(tifffile.imread("out.tif"), truth)
    assert error < error_of(image, truth)
    assert error < (1.25 if scene is stars else 1.1) * least_error(image, psf, truth, count)


def one_bright_object(_random, shape):
    y, x = np.ogrid[: shape[0], : shape[1]]
    return 0.1 + (np.hypot(y - 100, x - 130) < 22)


def check_count(image, psf, truth, within):
    (count,) = counts_in(run(image, psf).stderr)
    error = error_of(tifffile.imread("out.tif"), truth)
    assert error < within * least_error(image, psf, truth, count)
    return count


def test_one_bright_object_is_not_taken_for_stars():
    check_count(*observe(one_bright_object, 2, 200, resampled), within=1.1)


def test_bright_stars_stop_once_they_are_points():
    image, psf, truth = observe(stars, 2, 10000, counted, bell((9, 9), (1.1, 1.1)))
    assert check_count(image, psf, truth, within=1.25) < 100


def test_a_psf_with_wide_wings_leaves_the_search_its_patches():
    psf = np.pad(PSFS[2], 50) + 1e-7
    check_count(*observe(tissue, 2, 250, counted, psf), within=1.1)


def test_a_motion_blur_stops_before_it_rings():
    check_count(*observe(photograph, 2, 5000, counted, np.ones((1, 15))), within=1.1)


@pytest.mark.parametrize("record", [through_jpeg, resampled])
def test_shared_noise_does_not_make_it_run_on(record):
    image, psf, _ = observe(photograph, 2, 200, record)
    assert counts_in(run(image, psf).stderr)[0] < 20


def test_the_result_is_that_of_the_printed_count(backend):
    image, psf, _ = observe(tissue, 2, 100, counted)
    image, options = image[:90, :100], ["-b", backend, "--reproducible"]
    counts = counts_in(run(image, psf, *options).stderr)
    found = tifffile.imread("out.tif")
    assert counts == counts_in(run(image, psf, "-b", "cpu", "--threads", 1).stderr)
    np.testing.assert_array_equal(found, deconvolve(image, psf, *options, "--iterations", *counts))


def test_each_page_under_a_flat_psf_has_its_count():
    pages = np.array([observe(tissue, 2, photons, counted)[0][:99, :99] for photons in (10, 999)])
    dim, bright = counts_in(run(pages, PSFS[2]).stderr)
    assert dim < bright


@pytest.mark.parametrize("shape", [(1, 1), (5, 4), (1, 3000), (300, 2)])
def test_any_shape_has_a_count(shape):
    image = np.random.default_rng(1).integers(50, 60, shape, "uint8")
    assert counts_in(run(image, "gaussian:1").stderr)[0] in range(1, 201)
    assert abs(tifffile.imread("out.tif") - 55).max() < 10
