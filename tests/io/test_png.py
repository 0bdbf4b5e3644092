import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from image_files import (
    assert_same,
    filtered,
    png_bytes,
    png_chunks,
    png_from_chunks,
    read_image,
    refusal,
    require_format,
    run_filter,
    write_image,
)
from PIL import Image
from support import ROOT, noise, outside_data, require_tool


@pytest.fixture(autouse=True)
def with_png(in_empty_folder):
    require_format("png")


def test_pngsuite_keeps_its_samples_and_colour_space():
    sources = sorted(outside_data("png").glob("*.png"))
    assert len(sources) > 50
    run_filter(outside_data("png"), "out/")
    for source in sources:
        output = Path("out") / source.name
        assert_same(read_image(output), read_image(source))
        before, after = (dict(png_chunks(path.read_bytes())) for path in (source, output))
        assert after.get(b"gAMA") == before.get(b"gAMA")


@pytest.mark.parametrize("shape", [(1, 1), (9, 2, 2), (13, 21, 3)])
def test_interlaced(shape):
    pixels = noise(shape, np.uint16)
    assert_same(filtered(write_image("in.png", pixels, interlaced=True), "out.png"), pixels)


def test_an_interlaced_image_must_fit_in_memory():
    write_image("in.png", np.zeros((2000, 1000), np.uint8), interlaced=True)
    assert "interlaced PNG cannot be streamed" in refusal("in.png", "--memory", "1M")
    assert "--memory 2M" in refusal("in.png", "--memory", "1M")
    run_filter("in.png", "out.png", "--memory", "2M")


def test_a_gray_palette_stays_gray():
    image = Image.frombytes("P", (3, 1), bytes([0, 1, 2]))
    image.putpalette([9, 9, 9, 200, 200, 200, 77, 77, 77])
    image.save("in.png")
    assert_same(filtered("in.png", "out.png"), np.uint8([[9, 200, 77]]))
    image.save("in.png", transparency=b"\x05")
    assert_same(filtered("in.png", "out.png"), np.uint8([[[9, 5], [200, 255], [77, 255]]]))


def test_sides_over_libpngs_default_limit():
    pixels = noise((1, 1_000_001), np.uint8)
    run_filter(write_image("in.png", pixels), "out.png")
    assert_same(filtered("out.png", "out.pgm"), pixels)


@pytest.mark.parametrize("prefix", [b"", b"Exif\0\0"])
def test_exif_after_the_pixels_turns_them(prefix):
    pixels, exif = noise((2, 3), np.uint8), Image.Exif()
    exif[0x0112] = 6
    *start, end = png_chunks(png_bytes(pixels))
    Path("in.png").write_bytes(
        png_from_chunks([*start, (b"eXIf", prefix + exif.tobytes()[6:]), end])
    )
    assert_same(filtered("in.png", "out.png"), np.rot90(pixels, -1))
    assert Path("out.png").read_bytes().count(b"eXIf") == 1


@pytest.mark.parametrize("after_pixels", [False, True])
def test_text_and_coding_points_carry_over(after_pixels):
    header, pixels, end = png_chunks(png_bytes(noise((4, 4, 3), np.uint16)))
    colour = (b"cICP", bytes([9, 16, 0, 1]))
    texts = [
        (b"tEXt", b"Author\0Ada"),
        (b"zTXt", b"Description\0\0" + zlib.compress(b"long " * 99)),
        (b"iTXt", "Title\0\0\0de\0Titel\0Größe".encode()),
    ]
    middle = [pixels, *texts] if after_pixels else [*texts, pixels]
    Path("in.png").write_bytes(png_from_chunks([header, colour, *middle, end]))
    assert run_filter("in.png", "out.png").stderr == ""
    assert list(png_chunks(Path("out.png").read_bytes()))[1:5] == [colour, *texts]
    run_filter("in.png", "out.png", "--strip")
    assert [kind for kind, _ in png_chunks(Path("out.png").read_bytes())][1:3] == [b"cICP", b"IDAT"]
    assert "cannot hold the input's colour description" in run_filter("in.png", "out.tif").stderr


def test_best_compression_is_near_imagemagicks():
    require_tool("convert")
    sizes = []
    for effort in "none", "fast", "best":
        run_filter(ROOT / "images/input.bmp", "out.png", "--compression", effort, weights="box:5")
        sizes.append(Path("out.png").stat().st_size)
    run_filter("out.png", "out.pnm")
    subprocess.run(["convert", "out.pnm", "theirs.png"], check=True)
    assert sizes[0] > sizes[1] > sizes[2]
    assert sizes[2] < 1.1 * Path("theirs.png").stat().st_size


def test_an_animation_is_refused():
    frames = [Image.new("L", (4, 4), level) for level in (0, 255)]
    frames[0].save("in.png", save_all=True, append_images=frames[1:])
    assert "animated" in refusal("in.png")


def test_too_few_rows_are_refused():
    header, *_ = png_chunks(png_bytes(noise((9, 8), np.uint8)))
    _, *rest = png_chunks(png_bytes(noise((8, 8), np.uint8)))
    Path("in.png").write_bytes(png_from_chunks([header, *rest]))
    assert "Not enough image data" in refusal("in.png")


def test_a_changed_byte_is_found():
    data = bytearray(png_bytes(noise((8, 8), np.uint8)))
    data[-30] ^= 1
    Path("in.png").write_bytes(data)
    assert "damaged PNG" in refusal("in.png")
