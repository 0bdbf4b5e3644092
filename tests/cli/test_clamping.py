"""The note on clamping comes when it tells something, and its advice works."""

import re

import numpy as np
import pytest
from image_files import filtered, run_filter, write_image
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize("weights", ["unsharp:1.5,0.8", "sharpen"])
@pytest.mark.parametrize(
    ("extension", "dtype", "channels", "noted"),
    [
        ("bmp", np.uint8, (3,), False),
        ("png", np.uint16, (), False),
        ("tif", np.uint16, (3,), False),
        ("npy", np.uint16, (), True),
    ],
)
def test_a_sharpened_picture_gets_no_note(weights, extension, dtype, channels, noted):
    source = write_image("in.pnm", noise((20, 30, *channels), dtype))
    assert ("clamped" in run_filter(source, f"out.{extension}", weights=weights).stderr) == noted


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("options", [[], ["--scale", 0.75], ["--bias", 40]], ids=str)
def test_the_advised_tiff_looks_like_the_picture(dtype, options):
    source = write_image("in.pgm", noise((20, 30), dtype))
    note = run_filter(source, "out.pgm", *options, weights="1 1").stderr
    advised = re.search(r"(--type f32.*) keeps every value in a \.tif", note)[1].split()
    floats = filtered(source, "out.tif", *advised, weights="1 1")
    picture = filtered(source, "out.pgm", *options, weights="1 1") / np.iinfo(dtype).max
    assert floats.max() > 1
    np.testing.assert_allclose(np.clip(floats, 0, 1), picture, atol=0.003)
