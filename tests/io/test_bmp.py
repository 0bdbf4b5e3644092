import struct

import numpy as np
import pytest
from image_files import assert_same, bmp_bytes, filtered, read_image, refusal, write_image
from PIL import Image
from support import conv, noise, outside_data, require_tool

pytestmark = pytest.mark.usefixtures("in_empty_folder")

TWO_GRAYS = bytes([10, 10, 10, 0, 200, 200, 200, 0])


def saved(folder, data):
    path = folder / "in.bmp"
    path.write_bytes(data)
    return path


def test_bmp_suite_matches_its_renderings():
    folder = outside_data("bmp")
    pairs = [line.split() for line in (folder / "expected.tsv").read_text().splitlines()]
    assert len(pairs) == 28
    conv("apply", "-f", "identity", *(folder / name for name, _ in pairs), "-o", "out/")
    for name, rendering in pairs:
        actual = np.asarray(Image.open(f"out/{name}").convert("RGBA")).astype(int)
        expected = np.asarray(Image.open(folder / "expected" / rendering).convert("RGBA"))
        visible = expected[..., 3] > 0
        assert np.array_equal(actual[..., 3], expected[..., 3]), name
        assert abs(actual - expected)[visible].max() <= ("rgb16" in name), name
    assert {read_image(f"out/{name}.bmp").ndim for name in ("pal1", "pal4gs", "pal8gs")} == {2}


@pytest.mark.parametrize("program", ["ffmpeg", "convert"])
def test_gray_files_of_other_programs_stay_gray(program):
    require_tool(program)
    pixels = noise((21, 37), np.uint8) // 4 * 4
    write_image("in.pgm", pixels)
    options = (
        ["-i", "in.pgm", "-pix_fmt", "gray"] if program == "ffmpeg" else ["in.pgm", "-colors", 256]
    )
    conv(*options, "in.bmp", program=program)
    assert_same(filtered("in.bmp", "out.pnm"), pixels)


def test_runs_literals_and_moves(tmp_path):
    bottom, move, top = [2, 1, 0, 3, 0, 1, 0, 0, 0, 0], [0, 2, 3, 1], [2, 1, 0, 1]
    source = saved(tmp_path, bmp_bytes(5, 3, 8, bytes(bottom + move + top), 1, TWO_GRAYS))
    expected = [[10, 10, 10, 200, 200], [10] * 5, [200, 200, 10, 200, 10]]
    assert_same(filtered(source, "out.pgm"), np.uint8(expected))


@pytest.mark.parametrize("padding", [0, 255])
def test_the_fourth_byte_is_not_alpha_when_it_is_padding(tmp_path, padding):
    source = saved(tmp_path, bmp_bytes(2, 1, 32, bytes([1, 2, 3, padding, 4, 5, 6, padding])))
    assert_same(filtered(source, "out.ppm"), np.uint8([[[3, 2, 1], [6, 5, 4]]]))


def test_fields_over_eight_bits_are_stretched_over_sixteen(tmp_path):
    pixel = struct.pack("<I", 1023 << 20 | 513 << 10 | 1)
    source = saved(tmp_path, bmp_bytes(1, 1, 32, pixel, 3, masks=(1023 << 20, 1023 << 10, 1023)))
    assert_same(filtered(source, "out.ppm"), np.uint16([[[65535, 32864, 64]]]))


@pytest.mark.parametrize(
    ("name", "rendering"), [("rgb32-111110.bmp", "rgb24.png"), ("rgba32-1010102.bmp", "rgba32.png")]
)
def test_wide_fields_show_their_picture(name, rendering):
    actual = filtered(outside_data("real") / name, "out.npy") / 257
    expected = np.asarray(Image.open(outside_data("bmp") / "expected" / rendering).convert("RGBA"))
    opaque = expected[..., 3] == 255
    assert abs(actual[..., :3] - expected[..., :3])[opaque].max() < 1


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
def test_a_dib_needs_no_file_header(mode):
    picture = Image.fromarray(noise((5, 7, 3), np.uint8)).convert(mode)
    picture.save("in.dib")
    assert_same(filtered("in.dib", "out.ppm"), np.asarray(picture.convert("RGB")))


def test_a_dibs_masks_come_before_its_pixels(tmp_path):
    data = bmp_bytes(1, 1, 16, b"\0\xf8\0\0", 3, masks=(0xF800, 0x7E0, 0x1F))
    assert_same(filtered(saved(tmp_path, data[14:]), "out.ppm"), np.uint8([[[255, 0, 0]]]))


def test_gray_output_has_the_courses_header():
    write_image("in.bmp", noise((2, 3), np.uint8), dpi=(100, 200))
    filtered("in.bmp", "out.bmp")
    with open("out.bmp", "rb") as file:
        header = struct.unpack("<2sIII IiiHHIIiiII", file.read(54))
    assert header == (b"BM", 1086, 0, 1078, 40, 3, 2, 1, 8, 0, 8, 3937, 7874, 256, 256)


DAMAGED = {
    "header is wrong": bmp_bytes(30000, 30000, 8, b"\0\1", 1, TWO_GRAYS),
    "side must be from 1": bmp_bytes(-4, 1, 24, bytes(100)),
    "2147483648": bmp_bytes(1, -(2**31), 24, bytes(100)),
    "7 bits per pixel": bmp_bytes(1, 1, 7, bytes(4)),
    "compression 4 is not supported": bmp_bytes(1, 1, 24, bytes(4), 4),
    "does not go with": bmp_bytes(1, 1, 24, bytes(4), 1),
    "colour 2 of a palette of 2": bmp_bytes(1, 1, 8, b"\2\0\0\0", 0, TWO_GRAYS),
    "palette does not fit": bmp_bytes(1, 1, 8, bytes(4)),
    "passes the end of its row": bmp_bytes(4, 1, 8, b"\5\1\0\1", 1, TWO_GRAYS),
    "no mask": bmp_bytes(1, 1, 16, bytes(4), 3, masks=(0b101, 0, 0)),
    "cut short": bmp_bytes(4, 2, 8, b"\4\1\0\0\2\1", 1, TWO_GRAYS),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named(tmp_path, cause):
    assert cause in refusal(saved(tmp_path, DAMAGED[cause]))
