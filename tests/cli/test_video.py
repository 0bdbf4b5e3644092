"""Pictures back to back are frames."""

import io
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import assert_same, filtered, refusal, require_format, run_filter, write_image
from PIL import Image
from support import CONV, noise, require_tool

pytestmark = pytest.mark.usefixtures("in_empty_folder")

CODECS = {"ppm": "ppm", "png": "png", "bmp": "bmp", "jpg": "mjpeg"}


def frames(extension, count=3):
    require_format(extension)
    pictures = (noise((70, 600, 3), np.uint8, seed) for seed in range(count))
    return [write_image(f"in.{extension}", picture).read_bytes() for picture in pictures]


def forbid_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def ffmpeg(options, data=b""):
    command = ["ffmpeg", "-v", "error", *options.split(), "-"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("extension", CODECS)
def test_ffmpeg_gets_every_frame_back(extension):
    require_tool("ffmpeg")
    require_format(extension)
    film = ffmpeg(f"-f lavfi -i testsrc=s=64x48:r=60:d=1 -f image2pipe -c:v {CODECS[extension]}")
    options = {"weights": "-1", "input": film, "text": False, "preexec_fn": forbid_files}
    negative = run_filter("-", "-", "--bias", 255, **options).stdout
    decode = f"-f image2pipe -c:v {CODECS[extension]} -i - -f rawvideo -pix_fmt rgb24"
    before, after = (np.frombuffer(ffmpeg(decode, data), np.uint8) for data in (film, negative))
    assert before.size == after.size == 60 * 64 * 48 * 3
    assert abs(255.0 - before - after).mean() <= (8 if extension == "jpg" else 0)


@pytest.mark.parametrize("extension", CODECS)
def test_a_frame_comes_out_before_the_next_goes_in(extension):
    (frame,) = frames(extension, 1)
    expected = run_filter("-", "-", input=frame, text=False).stdout
    command = ["timeout", "20", CONV, "apply", "-f", "identity", "-", "-o", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(3):
            process.stdin.write(frame)
            process.stdin.flush()
            assert process.stdout.read(len(expected)) == expected
    assert process.returncode == 0


@pytest.mark.parametrize("border", ["edge", "wrap"])
@pytest.mark.parametrize("extension", CODECS)
def test_frames_become_pages(extension, border):
    film = frames(extension)
    options = ["--border", border, "--memory", "256K"]
    pages = filtered("-", "out.tif", *options, weights="0;0;1", input=b"".join(film), text=False)
    pictures = np.array([np.asarray(Image.open(io.BytesIO(frame))) for frame in film])
    assert_same(pages, pictures[:, [*range(1, 70), 0 if border == "wrap" else 69]])


@pytest.mark.parametrize("extension", CODECS)
def test_no_frame_is_dropped_in_silence(extension):
    source = Path(f"film.{extension}")
    source.write_bytes(b"".join(frames(extension)))
    assert "several frames; write .tif" in refusal(source, output="out.bmp")
    source.write_bytes(source.read_bytes()[:-50])
    assert "frame 3: the file is cut short" in refusal(source, output="out.tif")


def test_tiffs_from_ffmpeg_become_pages():
    require_tool("ffmpeg")
    clip = "-f lavfi -i testsrc=s=33x21:r=7:d=1 -pix_fmt rgb24"
    pages = filtered("-", "out.tif", input=ffmpeg(f"{clip} -f image2pipe -c:v tiff"), text=False)
    with tifffile.TiffFile("out.tif") as file:
        assert len(file.pages) == 7
    assert pages.tobytes() == ffmpeg(f"{clip} -f rawvideo")


def test_stacks_back_to_back_lose_no_page():
    pages = noise((5, 6, 7), np.uint8)
    with open("in.npy", "wb") as file:
        np.save(file, pages[:2])
        np.save(file, pages[2:])
    assert_same(filtered("in.npy", "out.npy"), pages)
    assert "more pictures follow" in refusal("in.npy", weights="box:3,3,3", output="out.tif")
