"""WebP, judged by Pillow."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, filtered, read_image, refusal, run_filter, write_image
from PIL import Image, ImageOps
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")

RAMP = np.uint8(np.add.outer(np.arange(40), np.arange(60))[..., None] * [1, 2, 1])


def webp_bytes(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", **options)
    return file.getvalue()


@pytest.mark.parametrize("channels", [3, 4])
def test_lossless_stays_lossless(channels):
    pixels = noise((21, 37, channels), np.uint8) | 1
    assert_same(filtered(write_image("in.webp", pixels, lossless=True), "out.webp"), pixels)


def test_gray_becomes_colour_without_loss():
    pixels = noise((21, 37), np.uint8)
    assert_same(filtered(write_image("in.pgm", pixels), "out.webp"), np.dstack(3 * [pixels]))


@pytest.mark.parametrize("name", ["in.webp", "in.jpg"])
def test_lossy_stays_lossy(name):
    source = write_image(name, RAMP, quality=90)
    assert abs(filtered(source, "out.webp") - RAMP.astype(int)).mean() < 3
    assert b"VP8 " in Path("out.webp").read_bytes()


@pytest.mark.parametrize("quality", [10, 40, 60, 75, 85, 98])
def test_a_lossy_picture_keeps_its_own_quality(quality):
    """One quantiser stands for several qualities, so the result is that of a near one."""
    pixels = np.vstack([RAMP, RAMP + noise(RAMP.shape, np.uint8) // 8, noise(RAMP.shape, np.uint8)])
    run_filter(write_image("in.webp", pixels, quality=quality), "out.webp")
    near = []
    for given in range(quality - 2, quality + 3):
        run_filter("in.webp", "given.webp", "--quality", given)
        near.append(Path("given.webp").read_bytes())
    assert Path("out.webp").read_bytes() in near


def test_lossy_pixels_are_pillows():
    source = write_image("in.webp", noise((21, 37, 4), np.uint8) | 1)
    assert_same(filtered(source, "out.npy"), read_image(source))


def test_quality_sets_the_size():
    source = write_image("in.ppm", noise((40, 60, 3), np.uint8))
    for quality in 20, 95:
        run_filter(source, f"{quality}.webp", "--quality", quality)
    assert Path("20.webp").stat().st_size < 0.6 * Path("95.webp").stat().st_size


def test_metadata_is_carried_and_the_picture_turned():
    exif = Image.Exif()
    exif.update({0x010F: "maker", 0x0112: 6})
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">odd</x:xmpmeta>'
    write_image("in.webp", RAMP, lossless=True, exif=exif, xmp=xmp, icc_profile=b"profile")
    upright = np.asarray(ImageOps.exif_transpose(Image.open("in.webp")))
    assert_same(filtered("in.webp", "out.webp"), upright)
    with Image.open("out.webp") as result:
        assert (result.info["xmp"], result.info["icc_profile"]) == (xmp, b"profile")
        assert dict(result.getexif()) == {0x010F: "maker", 0x0112: 1}


def test_frames_back_to_back():
    frames = noise((3, 5, 6, 3), np.uint8)
    Path("in.webp").write_bytes(b"".join(webp_bytes(frame, lossless=True) for frame in frames))
    assert_same(filtered("in.webp", "out.npy"), frames)


GOOD = webp_bytes(noise((40, 60, 3), np.uint8), lossless=True)
REFUSED = {
    "cut short": GOOD[:-9],
    "passes the end": GOOD[:16] + struct.pack("<I", 2**31) + GOOD[20:],
    "describes no picture": GOOD[:20] + b"?" + GOOD[21:],
    "cannot be decoded": GOOD[:21] + b"\xff\x03\xff\x00" + GOOD[25:],
    "animated": webp_bytes(RAMP, save_all=True, append_images=[Image.fromarray(~RAMP)]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause_and_leaves_the_old_output(cause):
    Path("in.webp").write_bytes(REFUSED[cause])
    Path("out.webp").write_bytes(GOOD)
    assert cause in run_filter("in.webp", "out.webp", status=1).stderr
    assert Path("out.webp").read_bytes() == GOOD


def test_limits():
    wide = write_image("wide.pgm", np.zeros((1, 16384), np.uint8))
    assert "side over 16383" in refusal(wide, output="out.webp")
    large = write_image("large.pgm", np.zeros((2000, 2000), np.uint8))
    assert "needs --memory" in refusal(large, "--memory", "16M", output="out.webp")
