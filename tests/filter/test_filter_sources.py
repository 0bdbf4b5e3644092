"""A FILTER that is a name, a number or an image."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from filtering import save, weights_of
from image_files import require_format
from PIL import Image
from scipy import ndimage
from support import CONV, ROOT, conv, noise, require_tool

pytestmark = pytest.mark.usefixtures("in_empty_folder")

SOBEL = np.outer([1, 2, 1], [-1, 0, 1])
SCHARR = np.outer([3, 10, 3], [-1, 0, 1])
DERIVATIVES = ["x", "y", "z", "xx", "xy", "xz", "yy", "yz", "zz"]
FIXED = {
    "identity": [[1]],
    "sharpen": [[0, -1, 0], [-1, 5, -1], [0, -1, 0]],
    "laplacian": [[0, 1, 0], [1, -4, 1], [0, 1, 0]],
    "emboss": [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]],
    "sobel-x": SOBEL,
    "sobel-y": SOBEL.T,
    "scharr-x": SCHARR,
    "scharr-y": SCHARR.T,
}


def assert_weights(name, expected):
    weights = weights_of(name)
    assert weights.shape == np.shape(expected)
    np.testing.assert_allclose(weights, expected, rtol=2e-7, atol=1e-12)


@pytest.mark.parametrize("name", FIXED)
def test_fixed_filters(name):
    assert_weights(name, FIXED[name])


@pytest.mark.parametrize("sigma", [0.1, 0.125, 0.8, 2, 3.37])
def test_bells_are_scipys(sigma):
    impulse = np.pad([[1.0]], int(4 * sigma + 0.5))
    blurred = ndimage.gaussian_filter(impulse, sigma, mode="constant")
    assert_weights(f"gaussian:{sigma}", blurred)
    assert_weights(f"unsharp:{sigma},0.75", 1.75 * impulse - 0.75 * blurred)
    assert_weights(f"log:{sigma}", ndimage.gaussian_laplace(impulse, sigma, mode="constant"))


@pytest.mark.parametrize("axes", DERIVATIVES)
def test_derivatives_are_scipys(axes):
    impulse = np.pad([[[1.0]]], [(3, 3), (4, 4), (6, 6)])
    order = [axes.count(axis) for axis in "zyx"]
    response = ndimage.gaussian_filter(impulse, (0.7, 1, 1.5), order, mode="constant")
    assert_weights(f"gaussian-{axes}:1.5,1,0.7", np.flip(response).reshape(-1, 13))


def test_a_gaussian_is_cut_off_where_asked():
    expected = ndimage.gaussian_filter(np.pad([[1.0]], 5), 1.5, truncate=3.5, mode="constant")
    assert_weights("gaussian:1.5,truncate=3.5", expected)


@pytest.mark.parametrize("side", [1, 4, 7])
def test_box(side):
    assert_weights(f"box:{side}", np.full((side, side), 1 / side**2))


@pytest.mark.parametrize(("radius", "pixels"), [(0, 1), (1, 5), (1.5, 9), (2, 13), (5, 81)])
def test_a_disk_holds_the_centres_within_its_radius(radius, pixels):
    offsets = np.arange(-int(radius), int(radius) + 1)
    assert_weights(f"disk:{radius}", (np.hypot(*np.meshgrid(offsets, offsets)) <= radius) / pixels)


def test_motion_along_an_axis_or_a_diagonal():
    assert_weights("motion:5,0", np.full((1, 5), 0.2))
    assert_weights("motion:5,-90", np.full((5, 1), 0.2))
    assert_weights("motion:4,180", [[0.125, 0.25, 0.25, 0.25, 0.125]])
    assert_weights(f"motion:{3 * 2**0.5},45", np.eye(3)[::-1] / 3)


@pytest.mark.parametrize("angle", [10, 30, 77, 120, 200, -35])
def test_motion_has_its_length_and_angle(angle):
    weights = weights_of(f"motion:41,{angle}")
    assert weights.sum() == pytest.approx(1)
    np.testing.assert_array_equal(weights, weights[::-1, ::-1])
    down, right = np.nonzero(weights)
    spread = np.cov(right, -down, aweights=weights[down, right], ddof=0)
    variances, directions = np.linalg.eigh(spread)
    assert np.sqrt(12 * variances[1]) == pytest.approx(41, abs=0.3)
    assert np.degrees(np.arctan2(*directions[::-1, 1])) % 180 == pytest.approx(angle % 180, abs=0.5)


def test_every_name_is_listed():
    listed = {line.split()[0] for line in conv("filters").stdout.splitlines()}
    assert listed == set(FIXED) | {
        *["box:N", "disk:RADIUS", "gaussian:SIGMA", "log:SIGMA"],
        *["motion:LENGTH,ANGLE", "unsharp:SIGMA,AMOUNT", "highpass:SIGMA", "dog:A,B"],
        *["gabor:SIGMA,WAVELENGTH,ANGLE", "gradient:SIGMA", "sobel", "scharr"],
        *[f"gaussian-{axes}:SIGMA" for axes in DERIVATIVES],
        *["airy:FWHM", "moffat:FWHM,BETA", "deviation:N", "hessian:SIGMA", "structure:A,B"],
        *[f"{name}:na=NA,wavelength=W,immersion=N" for name in ("widefield", "confocal")],
    }


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("guassian:2", "did you mean gaussian:SIGMA"),
        ("gauss", "did you mean gaussian:SIGMA"),
        ("sobl", "did you mean sobel"),
        ("sobl-y", "did you mean sobel-y"),
        ("swirl:3", "the names are identity, box:N"),
        ("blur", "try gaussian:2"),
        ("Smooth_more:3", "try gaussian:2"),
        ("average:3", "write box:3"),
        ("edge", "try sobel"),
        ("median:3", "no weighted sum, so conv lacks it. Its nearest is gaussian:1"),
        ("frangi:2", "hessian"),
        ("pixelate:8", "erase it: -e 0 --region"),
        ("dilate", "no weighted sum"),
        ("gaussian", "write gaussian:SIGMA"),
        ("gaussian:1,2,3,4", "write gaussian:SIGMA"),
        ("gaussian:nan", "write gaussian:SIGMA"),
        ("motion:9", "write motion:LENGTH,ANGLE"),
        ("sharpen:2", "takes no parameter"),
        ("gaussian:-1", "negative"),
        ("gaussian-xz:2", "along z needs a SIGMA"),
        ("gaussian:2,truncate=0", "above 0"),
        ("box:2.5", "whole number"),
        ("disk:-1", "negative"),
        ("box:4098", "limit of 4097"),
        ("gaussian:1e30", "limit of 4097"),
        ("motion:1e9,30", "limit of 4097"),
        ("unsharp:1,1e300", "too large"),
    ],
)
def test_a_wrong_name_gets_advice(name, advice):
    assert advice in conv("filters", name, status=2).stderr


@pytest.mark.parametrize(
    ("numbers", "noted"),
    [
        ("2,0.8,0.05", True),
        ("2,1,0", True),
        ("0,2,0.8,0.05", True),
        ("2,1,0.8", False),
        ("2,0.05", False),
    ],
)
def test_imagemagicks_threshold_gets_a_note(numbers, noted):
    assert ("threshold=" in conv("filters", f"unsharp:{numbers}").stderr) == noted


def peak_of_refusal(*arguments):
    """In KiB."""
    require_tool("time")
    messages = conv("-f", "%M", CONV, *arguments, program="time", status=1).stderr
    assert "the memory cap is too small" in messages
    return int(messages.split()[-1])


@pytest.mark.parametrize("command", ["apply -f", "deconvolve --psf"])
@pytest.mark.parametrize("source", ["disk:2048", "motion:4000,45", "huge.csv", "huge.pgm"])
def test_weights_over_the_memory_cap_are_never_made(command, source):
    Path("huge.csv").write_text(("1," * 2000 + "1\n") * 2001)
    Path("huge.pgm").write_bytes(b"P5 2001 2001 255\n" + bytes(2001 * 2001))
    options = [source, "--memory", "16M", ROOT / "images/input.bmp", "-o", "out.bmp"]
    assert peak_of_refusal(*command.split(), *options) <= 32 * 1024


def test_the_filters_of_a_chain_share_the_memory_cap():
    options = ["--memory", "16M", ROOT / "images/input.bmp", "-o", "out.bmp"]
    assert peak_of_refusal("apply", *["-f", "disk:500"] * 8, *options) <= 32 * 1024


def test_a_name_comes_before_a_file(tmp_path):
    (tmp_path / "identity").write_text("7")
    (tmp_path / "mine").write_text("8")
    assert [weights_of(name).item() for name in ["identity", "./identity", "mine"]] == [1, 7, 8]


@pytest.mark.parametrize("path", ["gaussian.csv", "psf/measured", "3x3.txt"])
def test_a_missing_file_is_not_taken_for_a_name(path):
    assert re.match(f"conv: {path}: .*No such file", conv("filters", path, status=1).stderr)


def test_numbers_are_the_courses_filters():
    assert_weights(1, np.pad([[1, 0, 1], [2, 0, 2], [1, 0, 1]], 2))
    assert_weights(2, [[0, 0, 1], [0, 1, 0], [0, 0, 1]])
    assert_weights(3, np.pad([[1, 0, 1], [1, 1, 1], [1, 1, 1]], 1))


@pytest.mark.parametrize(("programs", "data"), [("bin", "share/conv"), (".", ".")])
def test_bundled_files_are_found_from_the_real_program(tmp_path, programs, data):
    root = tmp_path / "moved here"
    shutil.copytree(ROOT / "filters", root / data / "filters")
    (root / data / "filters/filter4.csv").write_text("44")
    (root / programs).mkdir(exist_ok=True)
    (tmp_path / "link").symlink_to(shutil.copy(CONV, root / programs))
    assert weights_of(4, program=tmp_path / "link").item() == 44


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_an_images_samples_are_the_weights(dtype):
    pixels = noise((4, 7), dtype)
    np.testing.assert_array_equal(weights_of(save(pixels, "psf")), pixels)


def test_a_point_spread_function_in_float_tiff():
    require_format("tif")
    pixels = noise((5, 9), np.float32)
    tifffile.imwrite("psf.tif", pixels)
    np.testing.assert_array_equal(weights_of("psf.tif"), pixels)
    tifffile.imwrite("psf.tif", np.stack([[pixels] * 2] * 2))
    assert "at most three axes" in conv("filters", "psf.tif", status=1).stderr


def test_a_calibrated_image_gives_its_values():
    require_format("fits")
    fits = pytest.importorskip("astropy.io.fits")
    unit = fits.PrimaryHDU(np.int16([[-10, 0, 30, -99]]))
    unit.header.update(BSCALE=0.5, BZERO=5, BLANK=-99)
    unit.writeto("psf.fits")
    assert weights_of("psf.fits").tolist() == [[0, 5, 20, 0]]


def test_gray_that_was_saved_as_colour_is_read():
    Image.new("RGB", (2, 1), (9, 9, 9)).save("psf.bmp")
    assert weights_of("psf.bmp").tolist() == [[9, 9]]


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.uint8([[[9, 9, 8]]]), "has colour"),
        (np.float32([[1, np.inf]]), "row 1, column 2 is not a finite number"),
        (np.ones((1, 4098), np.uint8), "4097"),
    ],
)
def test_an_image_that_is_no_filter_is_refused(pixels, cause):
    assert re.match(f"conv: psf.*{cause}", conv("filters", save(pixels, "psf"), status=1).stderr)
