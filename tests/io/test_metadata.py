"""Profiles, resolution, EXIF data and orientation, from each format to each."""

import struct
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, filtered, run_filter, write_image
from PIL import Image, ImageCms, ImageOps
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FORMATS = ["jpg", "png", "tif"]
MAKE, ORIENTATION, EXIF, GPS, TAKEN, EXPOSURE = 0x010F, 0x0112, 0x8769, 0x8825, 0x9003, 0x829A
PIXEL_WIDTH, PIXEL_HEIGHT = 0xA002, 0xA003
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def photograph(extension, fields=(), **options):
    exif = Image.Exif()
    exif.update(fields)
    path = f"in.{extension}"
    Image.fromarray(noise((21, 34, 3), np.uint8)).save(path, exif=exif.tobytes(), **options)
    return path


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
def test_profile_resolution_and_exif_carry_over(source, output):
    camera, place = {TAKEN: "2020:01:02 03:04:05", EXPOSURE: 0.125}, {1: "N", 2: (1.0, 2.0, 3.5)}
    fields = {MAKE: "Maker", EXIF: camera, GPS: place}
    run_filter(photograph(source, fields, icc_profile=PROFILE, dpi=(300, 150)), f"out.{output}")
    image = Image.open(f"out.{output}")
    assert image.info["icc_profile"] == PROFILE
    assert image.info["dpi"] == pytest.approx((300, 150), abs=0.02)
    exif = image.getexif()
    assert (exif[MAKE], exif.get_ifd(EXIF), exif.get_ifd(GPS)) == ("Maker", camera, place)


def test_bmp_holds_a_profile_and_a_resolution():
    run_filter(photograph("png", icc_profile=PROFILE, dpi=(300, 150)), "between.bmp")
    run_filter("between.bmp", "out.png")
    assert Image.open("out.png").info["icc_profile"] == PROFILE
    assert Image.open("between.bmp").info["dpi"] == pytest.approx((300, 150), abs=0.02)


def test_a_profile_longer_than_one_jpeg_marker():
    profile = noise(200_000, np.uint8).tobytes()
    run_filter(photograph("jpg", icc_profile=profile), "out.jpg")
    assert Image.open("out.jpg").info["icc_profile"] == profile


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_filter_acts_on_the_picture_as_displayed(extension, orientation):
    stored = Image.fromarray(np.asarray(Image.open(photograph(extension))))
    stored.getexif()[ORIENTATION] = orientation
    shown = np.asarray(ImageOps.exif_transpose(stored))
    source = photograph(extension, {ORIENTATION: orientation})
    options = ["--border", "wrap", "--memory", "4K"]
    assert_same(filtered(source, "out.ppm", *options, weights="1 0;0 0"), np.roll(shown, 1, (0, 1)))
    run_filter(source, f"out.{extension}")
    result = Image.open(f"out.{extension}")
    assert result.getexif().get(ORIENTATION, 1) == 1
    assert result.size == shown.shape[1::-1]


def test_a_quarter_turn_swaps_the_sizes_and_resolutions():
    fields = {ORIENTATION: 6, EXIF: {PIXEL_WIDTH: 34, PIXEL_HEIGHT: 21}}
    run_filter(photograph("jpg", fields, dpi=(300, 150)), "out.jpg")
    image = Image.open("out.jpg")
    assert image.getexif().get_ifd(EXIF) == {PIXEL_WIDTH: 21, PIXEL_HEIGHT: 34}
    assert image.info["dpi"] == (150, 300)


def test_the_unfiltered_thumbnail_is_erased():
    thumbnail = b"what the blur should hide"
    first = struct.pack("<H HHII I", 1, ORIENTATION, 3, 1, 1, 26)
    second = struct.pack("<H HHII HHII I", 2, 0x201, 4, 1, 56, 0x202, 4, 1, len(thumbnail), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail
    run_filter(write_image("in.jpg", noise((8, 8), np.uint8), exif=exif), "out.jpg")
    assert thumbnail not in Path("out.jpg").read_bytes()
    assert Image.open("out.jpg").getexif()[ORIENTATION] == 1


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("output", FORMATS)
def test_broken_exif_does_not_cost_the_picture(output):
    exif = b"Exif\0\0MM\0*\xff\xff\xff\xf0" + bytes(20)
    source = write_image("in.jpg", noise((5, 8), np.uint8), exif=exif)
    assert filtered(source, f"out.{output}").shape == (5, 8)
