"""Memory does not follow an image's height, nor the claims of its header."""

import resource
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import (
    assert_same,
    bmp_bytes,
    filtered,
    png_bytes,
    png_chunks,
    png_from_chunks,
    refusal,
    run_filter,
    write_image,
)
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")

CAP = 32 << 20
WIDTH, HEIGHT = 2048, 20000


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("extension", ["pgm", "bmp", "png", "jpg", "tif", "fits", "npy"])
def test_an_image_larger_than_the_process_may_be_is_streamed(extension):
    assert WIDTH * HEIGHT > CAP
    with open("tall.pnm", "wb") as file:
        file.write(f"P5\n{WIDTH} {HEIGHT}\n255\n".encode() + b"\x80" * (WIDTH * HEIGHT))
    options = ["-b", "cpu", "--threads", 2, "--border", "wrap"]
    for source, output in ("tall.pnm", f"between.{extension}"), (f"between.{extension}", "out.pnm"):
        run_filter(source, output, *options, weights="box:7", preexec_fn=cap_memory_and_time)
    assert Path("out.pnm").read_bytes() == Path("tall.pnm").read_bytes()
    for path in Path().iterdir():
        path.unlink()


@pytest.mark.parametrize("options", [{"imagej": True}, {"compression": "zlib"}], ids=str)
def test_a_stack_larger_than_the_process_may_be_is_streamed(options):
    levels = np.arange(160, dtype=np.uint8)[:, None, None]
    stack = np.broadcast_to(levels, (160, 512, 512))
    assert stack.size > CAP
    tifffile.imwrite("in.tif", stack, metadata={"axes": "ZYX"}, **options)
    how = {"weights": "box:3,3,3", "preexec_fn": cap_memory_and_time}
    assert_same(filtered("in.tif", "out.tif", "-b", "cpu", "--threads", 2, **how), stack)


def write_described(path, size):
    text, pixels = b"a" * size, noise((8, 8), np.uint8)
    if path == "in.tif":
        tifffile.imwrite(path, pixels, description=text, metadata=None)
    elif path == "in.png":
        header, *rest = png_chunks(png_bytes(pixels))
        Path(path).write_bytes(png_from_chunks([header, (b"tEXt", b"Title\0" + text), *rest]))
    else:
        data, comment = (
            write_image(path, pixels).read_bytes(),
            b"\xff\xfe\x80\x02" + text[: 1 << 15],
        )
        Path(path).write_bytes(data[:2] + comment * (size >> 15) + data[2:])


def test_a_long_description_is_carried():
    write_described("in.tif", 17 << 20)
    run_filter("in.tif", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert len(file.pages[0].description) == 17 << 20


@pytest.mark.parametrize("name", ["in.tif", "in.png", "in.jpg"])
def test_metadata_over_the_cap_is_refused_before_it_is_read(name):
    write_described(name, CAP)
    message = refusal(name, "--memory", "16M", preexec_fn=cap_memory_and_time)
    assert "metadata does not fit" in message


def png_claiming(width, height):
    (kind, header), *rest = png_chunks(png_bytes(noise((8, 8), np.uint8)))
    return png_from_chunks([(kind, struct.pack(">II", width, height) + header[8:]), *rest])


CLAIMS = {
    "pgm": lambda width, height: f"P5 {width} {height} 255 abc".encode(),
    "pfm": lambda width, height: f"Pf {width} {height} -1 abcd".encode(),
    "bmp": lambda width, height: bmp_bytes(width, height, 24, bytes(40)),
    "png": png_claiming,
}


@pytest.mark.parametrize("extension", CLAIMS)
@pytest.mark.parametrize(
    ("width", "height", "cause"),
    [
        (2**24 + 1, 1, "from 1 to 16777216"),
        (1, 2**24 + 1, "from 1 to 16777216"),
        (2**24, 2**12 + 1, "2^36 samples"),
        (2**24, 2**10, "header promises"),
        (60000, 60000, "header promises"),
    ],
)
def test_a_limit_is_refused_before_allocating(extension, width, height, cause):
    source = Path(f"in.{extension}")
    source.write_bytes(CLAIMS[extension](width, height))
    assert cause in refusal(source, preexec_fn=cap_memory_and_time)
