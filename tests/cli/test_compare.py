"""conv compare, judged by scikit-image."""

import json
from pathlib import Path

import numpy as np
import pytest
from image_files import require_format, write_image
from scipy import ndimage
from support import conv, noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def compare(a, b, *options):
    require_format(a, b)
    return json.loads(conv("compare", a, b, "--json", *options).stdout)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "span"),
    [
        ("pgm", (30, 41), "u1", 255),
        ("png", (30, 41, 4), "u2", 65535),
        ("npy", (30, 41), "f4", None),
        ("npy", (12, 20, 21), "u1", 255),
        ("npy", (3, 20, 21), "u1", 255),
    ],
    ids=["gray", "colour and alpha", "floats", "volume", "pages"],
)
def test_the_figures_are_scikit_images(name, shape, dtype, span):
    metrics = pytest.importorskip("skimage.metrics")
    a = noise(shape, dtype)
    b = ndimage.uniform_filter1d(a, 2, axis=1)
    span = span or float(a.max()) - float(a.min())
    found = compare(write_image(f"a.{name}", a), write_image(f"b.{name}", b))
    a, b = a.astype(float), b.astype(float)
    channel_axis = np.argmin(shape) if min(shape) < 11 else None
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": channel_axis}
    assert found == pytest.approx(
        {
            "largest": abs(a - b).max(),
            "psnr": metrics.peak_signal_noise_ratio(a, b, data_range=span),
            "ssim": metrics.structural_similarity(a, b, data_range=span, **wang),
        },
        rel=1e-5,
    )


def test_equal_images_and_tiny_ones():
    write_image("a.pgm", noise((20, 20), np.uint8))
    assert compare("a.pgm", "a.pgm") == {"largest": 0, "psnr": None, "ssim": pytest.approx(1)}
    assert conv("compare", "a.pgm", "a.pgm").stdout.split()[2:6] == ["0", "PSNR", "inf", "dB"]
    write_image("a.pgm", np.uint8([[1, 2]]))
    write_image("b.pgm", np.uint8([[2, 3]]))
    assert compare("a.pgm", "b.pgm", "--range", 10) == {"largest": 1, "psnr": 20, "ssim": None}


def test_values_are_compared_and_holes_are_left_out():
    fits = pytest.importorskip("astropy.io.fits")
    values = noise((30, 30), np.uint8) / 4 + 100
    scaled = fits.PrimaryHDU(values.copy())
    scaled.scale("int16", bscale=0.25, bzero=100)
    scaled.writeto("a.fits")
    values[3, 4] = np.nan
    fits.writeto("b.fits", values)
    assert compare("a.fits", "b.fits") == {"largest": 0, "psnr": None, "ssim": pytest.approx(1)}
    assert "1 sample that only one file has" in conv("compare", "a.fits", "b.fits").stderr


def test_images_that_do_not_match_are_refused():
    frame = write_image("a.pgm", noise((20, 20), np.uint8)).read_bytes()
    Path("frames.pgm").write_bytes(2 * frame)
    write_image("size.pgm", noise((20, 21), np.uint8))
    write_image("channels.ppm", noise((20, 20, 3), np.uint8))
    for other, words in (
        ("frames.pgm", "of frames"),
        ("size.pgm", "21x20"),
        ("channels.ppm", "of ch"),
    ):
        assert words in conv("compare", "a.pgm", other, status=1).stderr
    assert "two images" in conv("compare", "a.pgm", status=2).stderr
