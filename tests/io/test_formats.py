"""What holds for every image format."""

import os
import threading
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
from PIL import Image
from support import ROOT, noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")

LOSSLESS = [
    (extension, dtype, channels)
    for extension, dtypes, channel_counts in [
        ("bmp", ["u1"], [1, 3, 4]),
        ("pnm", ["u1", "u2"], [1, 3]),
        ("pfm", ["f4"], [1, 3]),
        ("png", ["u1", "u2"], [1, 2, 3, 4]),
        ("tif", ["u1", "u2", "f4"], [1, 2, 3, 4]),
    ]
    for dtype in dtypes
    for channels in channel_counts
]

# One file for each way of decoding.
KINDS = {
    "plain.bmp": {},
    "plain.ppm": {},
    "plain.pfm": {},
    "plain.png": {},
    "interlaced.png": {"interlaced": True},
    "plain.jpg": {},
    "progressive.jpg": {"progressive": True},
    "plain.tif": {"rowsperstrip": 9},
    "tiled.tif": {"tile": (16, 16), "compression": "zlib"},
}


def picture(channels, dtype="u1", size=(23, 37)):
    return noise(size if channels == 1 else (*size, channels), dtype)


def example(name, size=(23, 37)):
    require_format(name)
    return write_image(name, picture(3, "f4" if "pfm" in name else "u1", size), **KINDS[name])


@pytest.mark.parametrize(("extension", "dtype", "channels"), LOSSLESS)
def test_depth_and_channels_survive(extension, dtype, channels):
    pixels = picture(channels, dtype)
    assert_same(filtered(write_image(f"in.{extension}", pixels), f"out.{extension}"), pixels)


@pytest.mark.parametrize("extension", ["bmp", "ppm", "png", "tif"])
def test_pillow_reads_what_is_written(extension):
    pixels = picture(3)
    run_filter(write_image("in.ppm", pixels), f"out.{extension}")
    assert_same(np.asarray(Image.open(f"out.{extension}")), pixels)


def test_gray_widens_where_the_format_has_none():
    pixels = picture(2) | 1
    assert_same(filtered(write_image("in.pgm", pixels[..., 0]), "out.ppm"), pixels[..., [0, 0, 0]])
    assert_same(filtered(write_image("in.png", pixels), "out.bmp"), pixels[..., [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("source", "channels", "dtype", "output", "way_out"),
    [
        ("in.pgm", 1, "u2", "out.bmp", "--type u8 --scale 1/257"),
        ("in.pgm", 1, "u2", "out.jpg", "write .png or .tif"),
        ("in.pfm", 1, "f4", "out.png", "write .tif or .pfm"),
        ("in.pgm", 1, "u1", "out.pfm", "--type f32"),
        ("in.ppm", 3, "u1", "out.pgm", "write .ppm"),
        ("in.bmp", 4, "u1", "out.ppm", "alpha channel; write .png or .tif"),
        ("in.bmp", 4, "u1", "out.jpg", "alpha channel; write .png or .tif"),
    ],
)
def test_a_loss_is_an_error_that_names_the_way_out(source, channels, dtype, output, way_out):
    assert way_out in refusal(write_image(source, picture(channels, dtype)), output=output)


@pytest.mark.parametrize("output", ["out.jpg", "out.ppm"])
@pytest.mark.parametrize("channels", [2, 4])
def test_opaque_alpha_is_no_loss(channels, output):
    pixels = picture(channels)
    pixels[..., -1] = 255
    colours = write_image("colours.png", pixels[..., :-1].squeeze())
    expected = filtered(colours, output, weights="gaussian:1")
    result = filtered(write_image("in.png", pixels), output, weights="gaussian:1")
    assert abs(result - expected.astype(int)).mean() < 0.5
    pixels[-1, -1, -1] = 254
    assert "alpha" in refusal(write_image("in.png", pixels), output="other" + output)


@pytest.mark.parametrize(
    ("name", "offset", "signature", "tool"),
    [
        ("GIF", 0, b"GIF89a", "ffmpeg"),
        ("AVIF", 4, b"ftypavif", "avifdec"),
        ("HEIC", 4, b"ftypheic", "heif-convert"),
        ("JPEG XL", 0, b"\xff\x0a", "djxl"),
        ("JPEG XL", 3, b"\x0cJXL \r\n\x87\n", "djxl"),
        ("OpenEXR", 0, b"v/1\x01", "vips"),
        ("y4m", 0, b"YUV4MPEG2 ", "ffmpeg"),
        ("MP4", 4, b"ftypisom", "ffmpeg"),
        ("NIfTI", 344, b"n+1\0", "nibabel"),
        ("NIfTI", 0, b"\x1f\x8b\x08", "nibabel"),
        ("MRC", 208, b"MAP ", "mrcfile"),
        ("DICOM", 128, b"DICM", "pydicom"),
    ],
)
def test_a_foreign_format_is_named_with_a_way_to_convert_it(name, offset, signature, tool):
    source = Path("in.nii.gz" if signature.startswith(b"\x1f") else "in")
    source.write_bytes(bytes(offset) + signature + bytes(400))
    message = refusal(source)
    assert name in message
    assert tool in message
    assert message.rstrip().endswith(("`", "video"))


def test_content_tells_the_input_and_the_name_or_format_the_output():
    write_image("in.bmp", picture(1)).rename("in.ppm")
    for output, options, start in [
        ("OUT.PGM", [], b"P5"),
        ("out.Bmp", [], b"BM"),
        ("out", ["--format", "ppm"], b"P6"),
        ("out.dat", ["--format", ".BMP"], b"BM"),
    ]:
        run_filter("in.ppm", output, *options)
        assert Path(output).read_bytes()[:2] == start


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "is empty"), (b"nonsense", "not an image"), (None, "No such file")]
)
def test_what_is_no_image(data, cause):
    if data is not None:
        Path("in.bmp").write_bytes(data)
    message = refusal("in.bmp")
    assert "in.bmp: " in message
    assert cause in message


@pytest.mark.parametrize("build", ["release", "asan"])
@pytest.mark.parametrize("name", KINDS)
def test_a_file_cut_at_any_length_is_an_error(name, build):
    data = example(name).read_bytes()
    lengths = {*range(300), *range(0, len(data), 17), *range(len(data) - 40, len(data))}
    Path("cut").mkdir()
    for length in lengths:
        Path(f"cut/{length}-{name}").write_bytes(data[:length])
    result = run_filter("cut", "out/", status=1, program=ROOT / "build" / build / "conv")
    assert result.stderr.endswith(f"{len(lengths)} of {len(lengths)} files failed; 0 written\n")
    assert os.listdir("out") == []


@pytest.mark.parametrize("name", KINDS)
def test_a_file_with_changed_bytes_never_crashes(name):
    data, random = example(name).read_bytes(), np.random.default_rng(1)
    Path("changed").mkdir()
    for number in range(150):
        changed = np.frombuffer(data, np.uint8).copy()
        changed[random.integers(300, size=2)] = random.integers(256, size=2)
        changed.tofile(f"changed/{number}-{name}")
    result = run_filter("changed", "out/", status=1, program=ROOT / "build/asan/conv")
    assert all(line.startswith("conv: ") for line in result.stderr.splitlines()), result.stderr


@pytest.mark.parametrize("border", ["edge", "wrap"])
@pytest.mark.parametrize("name", KINDS)
def test_pipes_in_small_bands_give_the_same_bytes_as_files(name, border):
    source = example(name, size=(700, 37))
    options = ["--border", border, "--reproducible"]
    run_filter(source, f"out{source.suffix}", *options, weights="box:5")
    piped = run_filter(
        "-",
        "-",
        *options,
        "--memory",
        "200K",
        weights="box:5",
        input=source.read_bytes(),
        text=False,
    )
    assert piped.stdout == Path(f"out{source.suffix}").read_bytes()


@pytest.mark.parametrize("name", KINDS)
def test_a_pipe_that_ends_early_is_an_error(name):
    data = example(name).read_bytes()
    result = run_filter("-", f"out-{name}", input=data[:-100], text=False, status=1)
    assert result.stderr.startswith(b"conv: standard input: the file is cut short")
    assert os.listdir() == [name]


def test_named_pipes_and_devices_are_written_directly():
    source = write_image("in.bmp", picture(3))
    run_filter(source, "/dev/null")
    assert Path("/dev/null").is_char_device()
    os.mkfifo("pipe.ppm")
    received = []
    reader = threading.Thread(target=lambda: received.append(read_image("pipe.ppm")), daemon=True)
    reader.start()
    run_filter(source, "pipe.ppm")
    reader.join()
    assert_same(received[0], picture(3))
    assert Path("pipe.ppm").is_fifo()
