import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import (
    assert_same,
    filtered,
    read_image,
    refusal,
    require_format,
    run_filter,
    write_image,
)
from PIL import Image
from support import noise, outside_data


@pytest.fixture(autouse=True)
def with_tiff(in_empty_folder):
    require_format("tif")


def expected_pixels(path, number):
    with tifffile.TiffFile(path) as file:
        page = file.pages[number]
        if page.compression == tifffile.COMPRESSION.LZW:  # tifffile needs another package for it
            return np.asarray(Image.open(path))
        pixels = page.asarray()
        if page.colormap is not None:
            return page.colormap.T[pixels]
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            return np.uint8(~pixels * 255)
        pixels = np.moveaxis(pixels, 0, -1) if page.axes[0] == "S" else pixels
        return np.float32(pixels) if pixels.dtype.kind == "i" else pixels


def overwrite_tags(path, **values):
    with tifffile.TiffFile(path, mode="r+b") as file:
        for name, value in values.items():
            file.pages[0].tags[name].overwrite(value)


def test_the_files_of_libtiff_and_image_tiff():
    sources = sorted(outside_data("tiff").glob("*.tif*"))
    assert len(sources) == 15
    run_filter(outside_data("tiff"), "out/")
    for source in sources:
        with tifffile.TiffFile(source) as before, tifffile.TiffFile(f"out/{source.name}") as after:
            assert len(after.pages) == len(before.pages)
            for number, page in enumerate(after.pages):
                assert_same(page.asarray(), expected_pixels(source, number))
                assert page.extrasamples == before.pages[number].extrasamples
    for twin in "minisblack-1c-8b.pgm", "rgb-3c-8b.ppm":
        same = tifffile.imread(Path("out", twin).with_suffix(".tiff"))
        assert_same(read_image(f"out/{twin}"), same)


LAYOUTS = {
    "strips": {"rowsperstrip": 7},
    "tiles": {"tile": (16, 32)},
    "big-endian": {"byteorder": ">"},
    "BigTIFF": {"bigtiff": True},
    "deflate": {"compression": "zlib", "rowsperstrip": 5},
    "one tall strip": {"compression": "zlib", "rowsperstrip": 1000},
    "planes": {"planarconfig": "separate", "rowsperstrip": 7},
    "tiled planes": {"planarconfig": "separate", "tile": (16, 16), "compression": "zlib"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_layouts_in_any_order_of_rows(layout, dtype):
    pixels = noise((150, 45, 3), dtype) // 16
    stored = np.moveaxis(pixels, 2, 0) if "planes" in layout else pixels
    tifffile.imwrite("in.tif", stored, photometric="rgb", **LAYOUTS[layout])
    actual = filtered("in.tif", "out.tif", "--border", "wrap", "--memory", "64K", weights="1;0;0")
    assert_same(actual, np.roll(pixels, 1, axis=0))


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u4", "u8", "f2"])
def test_signed_and_wide_types_become_float(dtype, byteorder):
    limits = np.finfo("f2") if dtype[0] == "f" else np.iinfo(dtype)
    small = limits.smallest_subnormal if dtype[0] == "f" else 1
    pixels = np.array([[limits.min, 0, small, 100, limits.max]], dtype)
    write_image("in.tif", pixels, byteorder=byteorder)
    assert_same(filtered("in.tif", "out.tif"), np.float32(pixels))


@pytest.mark.parametrize("compression", ["none", "fast", "best"])
@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"])
def test_each_type_can_stay(dtype, compression):
    pixels = (noise((150, 125, 2), np.float32) + 100 * (dtype[0] == "u")).astype(dtype)
    write_image("in.tif", pixels, extrasamples=["unspecified"], compression="zlib")
    options = ["--type", "same", "--compression", compression]
    assert_same(filtered("in.tif", "out.tif", *options), pixels)
    with tifffile.TiffFile("out.tif") as file:
        assert (file.pages[0].compression == tifffile.COMPRESSION.NONE) == (compression == "none")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_any_number_of_bands_stays_as_it_lay(planes, compression):
    bands = noise((70, 90, 60), np.uint16)
    options = {"photometric": "minisblack", "planarconfig": planes, "compression": compression}
    tifffile.imwrite("in.tif", bands, **options)
    assert_same(filtered("in.tif", "out.tif"), bands)
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        assert after.pages[0].axes == before.pages[0].axes
        assert after.pages[0].compression == before.pages[0].compression


def test_cmyk_stays_cmyk():
    inks = noise((5, 6, 4), np.uint8)
    tifffile.imwrite("in.tif", inks, photometric="separated")
    assert_same(filtered("in.tif", "out.tif", "--bias", 1), inks + (inks < 255))
    assert Image.open("out.tif").mode == "CMYK"
    assert "cannot hold CMYK" in refusal("in.tif", output="out.png")


@pytest.mark.parametrize("tile", [None, (16, 32)])
def test_ycbcr_becomes_rgb(tile):
    picture = Image.fromarray(noise((37, 45, 3), np.uint8)).convert("YCbCr")
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "rowsperstrip": 8, "tile": tile}
    tifffile.imwrite("in.tif", np.asarray(picture), **options)
    np.testing.assert_allclose(filtered("in.tif", "out.ppm"), picture.convert("RGB"), atol=2)


def test_a_palette_with_alpha():
    picture = Image.fromarray(noise((9, 8, 3), np.uint8)).quantize().convert("PA")
    picture.putalpha(Image.fromarray(noise((9, 8), np.uint8) | 1))
    picture.save("in.tif")
    colours = np.reshape(picture.getpalette(), (-1, 3))[np.asarray(picture)[..., 0]]
    expected = np.uint8(np.dstack([colours, picture.getchannel("A")]))
    assert_same(filtered("in.tif", "out.png"), expected)


@pytest.mark.parametrize(
    "name", ["bioformats-rgba.tiff", "flower-separated-contig-08.tif", "ycbcr-cat.tif"]
)
def test_public_files_read_as_pillow_shows_them(name):
    shown = Image.open(outside_data("real") / name)
    run_filter(outside_data("real") / name, "out.tif", "--alpha", "ignore")
    assert_same(np.asarray(Image.open("out.tif")), np.asarray(shown))


@pytest.mark.parametrize(
    ("bits", "expected"),
    [(4, np.uint8([[255, 17, 34]])), (12, np.uint16([[0xF12, 0x345, 0x678]]))],
)
def test_packed_samples(bits, expected):
    write_image("in.tif", np.uint8([[0xF1, 0x23, 0x45, 0x67, 0x80]]), metadata=None)
    overwrite_tags("in.tif", ImageWidth=3, BitsPerSample=bits)
    assert_same(filtered("in.tif", "out.tif"), expected)


@pytest.mark.parametrize(
    ("mode", "compression", "shown"),
    [
        ("1", "group4", "L"),
        ("P", "packbits", "RGB"),
        ("LA", "tiff_lzw", "LA"),
        ("RGB", "jpeg", "RGB"),
        ("RGBA", "tiff_adobe_deflate", "RGBA"),
    ],
)
def test_pillows_files(mode, compression, shown):
    image = Image.fromarray(noise((33, 45, 3), np.uint8)).convert(mode)
    image.save("in.tif", compression=compression)
    assert_same(filtered("in.tif", "out.tif"), np.asarray(Image.open("in.tif").convert(shown)))


def test_a_palette_keeps_sixteen_bits_and_grayness():
    levels = np.arange(256, dtype=np.uint16) * 3 + 1000
    write_image("in.tif", np.uint8([[0, 255]]), photometric="palette", colormap=[levels] * 3)
    assert_same(filtered("in.tif", "out.tif"), np.uint16([[1000, 1765]]))


def test_every_page_is_filtered_whatever_its_size_and_type():
    pages = [noise((5, 6), np.uint16), noise((3, 9, 3), np.uint8), noise((2, 2), np.float32)]
    for page in pages:
        write_image("in.tif", page, append=True)
    run_filter("in.tif", "out.tif", "--border", "wrap", weights="1 0 0")
    for number, page in enumerate(pages):
        assert_same(tifffile.imread("out.tif", key=number), np.roll(page, 1, axis=1))
    assert "3 pages; write .tif" in refusal("in.tif")


def test_a_thumbnail_is_no_page_to_lose():
    pixels = noise((8, 8), np.uint8)
    write_image("in.tif", pixels)
    write_image("in.tif", pixels[::2, ::2], append=True, subfiletype=1)
    assert_same(filtered("in.tif", "out.pgm"), pixels)
    run_filter("in.tif", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert len(file.pages) == 1


@pytest.mark.parametrize("flavour", [{}, {"imagej": True}, {"ome": True}], ids=str)
def test_a_stack_keeps_its_axes(flavour):
    stack = noise((2, 3, 5, 6), np.uint16)
    options = {"metadata": {"axes": "ZCYX"}, "photometric": "minisblack", **flavour}
    tifffile.imwrite("in.tif", stack, **options)
    assert_same(filtered("in.tif", "out.tif", "--type", "f32"), np.float32(stack))
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].axes == "ZCYX"
        assert not file.is_ome or 'Type="float"' in file.ome_metadata


@pytest.mark.parametrize("shape", [(5, 6, 7), (3, 300, 70)])
def test_a_stack_with_one_directory_loses_no_page(shape):
    stack = noise(shape, np.uint16)
    tifffile.imwrite("in.tif", stack, truncate=True, imagej=True, byteorder=">")
    assert_same(filtered("in.tif", "out.tif", "--memory", "64K"), stack)
    Path("cut.tif").write_bytes(Path("in.tif").read_bytes()[:-1])
    assert "cut short" in refusal("cut.tif", output="other.tif")
    tifffile.imwrite("in.tif", stack, truncate=True, photometric="minisblack")
    assert_same(filtered("in.tif", "out.tif"), stack)


def test_a_last_channel_that_is_not_alpha_is_filtered_like_the_rest():
    write_image("in.tif", np.uint8([[[1, 2, 3, 4]]]), extrasamples=["unspecified"])
    assert_same(filtered("in.tif", "out.tif", "--scale", 2), np.uint8([[[2, 4, 6, 8]]]))
    assert "none is alpha; write .tif" in refusal("in.tif", output="out.bmp")


def test_premultiplied_alpha_becomes_straight_where_it_must():
    write_image("in.tif", np.uint8([[[10, 51], [0, 0]]]), extrasamples=["assocalpha"])
    assert_same(filtered("in.tif", "out.png"), np.uint8([[[50, 51], [0, 0]]]))


@pytest.mark.parametrize(
    ("cause", "pixels", "options"),
    [
        ("Lab", np.zeros((2, 2, 3), np.uint8), {"photometric": "cielab"}),
        ("complex", np.zeros((2, 2), np.complex64), {}),
    ],
)
def test_unsupported_kinds_are_named(cause, pixels, options):
    tifffile.imwrite("in.tif", pixels, **options)
    message = refusal("in.tif", output="out.tif")
    assert cause in message
    assert "not supported" in message


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("rows_per_strip", [8, 60000])
def test_a_lying_header_is_refused(compression, rows_per_strip):
    write_image("in.tif", noise((8, 8), np.uint8), compression=compression)
    overwrite_tags("in.tif", ImageWidth=60000, ImageLength=60000, RowsPerStrip=rows_per_strip)
    assert "header promises" in refusal("in.tif", timeout=20)


def test_pages_in_a_loop_are_refused():
    data = bytearray(write_image("in.tif", noise((8, 8), np.uint8), byteorder="<").read_bytes())
    (count,) = struct.unpack_from("<H", data, 8)
    struct.pack_into("<I", data, 10 + 12 * count, 8)
    Path("in.tif").write_bytes(data)
    assert "damaged" in refusal("in.tif", output="out.tif", timeout=20)


@pytest.mark.slow
def test_bigtiff_is_written_when_needed():
    with open("in.pgm", "wb") as file:
        file.write(b"P5 32768 32769 255\n")
        file.seek(32768 * 32769 - 1, 1)
        file.write(b"\x09")
    run_filter("in.pgm", "out.tif", "--type", "f32")
    with tifffile.TiffFile("out.tif") as file:
        assert file.is_bigtiff
    assert list(tifffile.memmap("out.tif")[-1, -2:]) == [0, 9]
    Path("out.tif").unlink()
