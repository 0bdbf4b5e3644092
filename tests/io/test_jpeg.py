import struct
from pathlib import Path

import numpy as np
import pytest
from image_files import (
    assert_same,
    filtered,
    read_image,
    refusal,
    require_format,
    run_filter,
    write_image,
)
from PIL import Image, ImageOps
from support import noise, outside_data


@pytest.fixture(autouse=True)
def with_jpeg(in_empty_folder):
    require_format("jpg")


def jpeg_bytes(**options):
    return write_image("clean.jpg", noise((48, 64, 3), np.uint8), **options).read_bytes()


@pytest.mark.parametrize(
    "name", ["Portrait_1", "Portrait_2", "Portrait_6", "camera-gray", "chelsea-progressive"]
)
def test_photographs_read_as_pillow_shows_them(name):
    source = outside_data("jpeg") / f"{name}.jpg"
    shown = np.asarray(ImageOps.exif_transpose(Image.open(source)))
    assert_same(filtered(source, "out.pnm"), shown)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}], ids=str)
@pytest.mark.parametrize("shape", [(19, 35), (19, 35, 3)])
def test_pillows_files(shape, options):
    source = write_image("in.jpg", noise(shape, np.uint8), **options)
    assert_same(filtered(source, "out.pnm"), read_image(source))


@pytest.mark.parametrize(
    ("options", "quality", "subsampling"), [([], 95, "4:4:4"), (["--quality", 60], 60, "4:2:0")]
)
def test_quality_means_what_it_does_to_pillow(options, quality, subsampling):
    pixels = noise((19, 35, 3), np.uint8)
    expected = write_image("expected.jpg", pixels, quality=quality, subsampling=subsampling)
    actual = filtered(write_image("in.ppm", pixels), "out.jpg", *options)
    assert_same(actual, read_image(expected))


@pytest.mark.parametrize("name", [None, "jpeg/chelsea-cmyk.jpg", "real/pil_sample_cmyk.jpg"])
def test_cmyk_stays_cmyk(name):
    source = outside_data(name) if name else "in.jpg"
    Image.frombytes("CMYK", (9, 8), noise(288, np.uint8).tobytes()).save("in.jpg")
    inks = read_image(source)
    assert_same(filtered(source, "out.tif"), inks)
    assert abs(filtered("out.tif", "out.jpg", "--quality", 100) - inks.astype(int)).max() <= 2
    assert Image.open("out.jpg").mode == Image.open("out.tif").mode == "CMYK"


def test_a_doubled_profile_is_read_once():
    profile = noise(100_000, np.uint8).tobytes()
    data = jpeg_bytes(icc_profile=profile)
    first, end = data.index(b"ICC_PROFILE") - 4, data.index(profile[-20:]) + 20
    Path("in.jpg").write_bytes(data[:end] + data[first:])
    run_filter("in.jpg", "out.jpg")
    assert Image.open("out.jpg").info["icc_profile"] == profile


def test_its_own_extra_pictures_are_no_frames():
    first, second = (Image.fromarray(noise((16, 16, 3), np.uint8, seed)) for seed in (1, 2))
    first.save("in.jpg", "MPO", save_all=True, append_images=[second])
    assert_same(filtered("in.jpg", "out.png"), read_image("in.jpg"))
    twice = run_filter("-", "-", input=2 * Path("in.jpg").read_bytes(), text=False).stdout
    assert (twice.count(b"JFIF"), twice.count(b"MPF")) == (2, 0)


def appended(kind):
    if kind == "view":
        first, second = (Image.fromarray(noise((16, 16, 3), np.uint8, seed)) for seed in (1, 2))
        first.save("clean.jpg", "MPO", save_all=True, append_images=[second])
        return Path("clean.jpg").read_bytes()
    return (
        jpeg_bytes()
        + {
            "a video": b"MotionPhoto_Data\0\0\0\x18ftypmp42" + bytes(99),
            "PNG picture": write_image("extra.png", noise((4, 4), np.uint8)).read_bytes(),
            "data that follow": b"PK\3\4" + noise(5000, np.uint8).tobytes(),
        }[kind]
    )


@pytest.mark.parametrize("kind", ["view", "a video", "PNG picture", "data that follow"])
def test_what_follows_the_picture_is_named_and_never_overwritten(kind):
    Path("in.jpg").write_bytes(data := appended(kind))
    assert kind in run_filter("in.jpg", "out.jpg").stderr
    assert kind.encode() in run_filter("-", "-", input=data, text=False).stderr
    assert kind in run_filter("in.jpg", "in.jpg", status=1).stderr
    assert Path("in.jpg").read_bytes() == data


def coding(path):
    with Image.open(path) as image:
        return image.quantization, image.layer


@pytest.mark.parametrize("strip", [[], ["--strip"]])
@pytest.mark.parametrize(
    "options",
    [
        {"quality": 40, "subsampling": 0},
        {"quality": 98, "subsampling": 2},
        {"quality": 75, "subsampling": 1, "progressive": True},
        {"qtables": [list(range(1, 65)), [9] * 64]},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_jpeg_keeps_its_own_quality_and_subsampling(options, strip):
    jpeg_bytes(**options)
    run_filter("clean.jpg", "out.jpg", *strip, weights="box:3")
    assert coding("out.jpg") == coding("clean.jpg")
    run_filter("clean.jpg", "out.jpg", "--quality", 95)
    jpeg_bytes(quality=95, subsampling=0)
    assert coding("out.jpg") == coding("clean.jpg")


def test_a_cut_scan_is_refused_even_with_an_end_marker():
    data = jpeg_bytes()
    Path("in.jpg").write_bytes(data[: len(data) // 2] + b"\xff\xd9")
    assert "premature end" in refusal("in.jpg")


def test_padding_and_trailers_from_cameras_are_harmless():
    Path("in.jpg").write_bytes(jpeg_bytes()[:-2] + bytes(40) + b"\xff\xd9" + b"a video")
    assert_same(filtered("in.jpg", "out.ppm"), read_image("clean.jpg"))


@pytest.mark.parametrize(("progressive", "marker"), [(False, b"\xff\xc0"), (True, b"\xff\xc2")])
def test_a_lying_header_is_refused(progressive, marker):
    data = bytearray(jpeg_bytes(progressive=progressive))
    struct.pack_into(">HH", data, data.index(marker) + 5, 60000, 60000)
    Path("in.jpg").write_bytes(data)
    assert "header promises" in refusal("in.jpg")


def test_only_a_progressive_image_must_fit_in_memory():
    pixels = np.zeros((1000, 1000), np.uint8)
    run_filter(write_image("in.jpg", pixels), "out.jpg", "--memory", "256K")
    write_image("in.jpg", pixels, progressive=True)
    assert "progressive JPEG cannot be streamed" in refusal("in.jpg", "--memory", "256K")


def test_a_side_too_long_for_jpeg_names_the_way_out():
    source = write_image("in.pgm", np.zeros((1, 65501), np.uint8))
    assert "write .png or .tif" in refusal(source, output="out.jpg")
