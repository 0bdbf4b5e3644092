"""The manual's recipes do what they promise."""

import json
import os
import re
import shlex
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from image_files import require_format
from PIL import ExifTags, Image, ImageDraw, PngImagePlugin
from support import CONV, ROOT, conv, require_tool

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def hide(mode, secret):
    """What the recipe makes of a picture that has the secret in its region and its metadata."""
    (line,) = re.findall(r"^conv (.* hidden\.png)$", (ROOT / "docs/commands.md").read_text(), re.M)
    picture = Image.new(mode, (400, 300), "#00000000" if "A" in mode else "white")
    ImageDraw.Draw(picture).text((200, 100), secret, fill="black")
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = secret
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (len(secret), 2.0, 3.0)}
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Author", secret)
    texts.add_itxt("XML:com.adobe.xmp", f"<x:xmpmeta>{secret}</x:xmpmeta>")
    picture.save("photo.png", exif=exif, pnginfo=texts)
    conv(*shlex.split(line))
    assert np.array_equal(np.array(Image.open("hidden.png"))[:100], np.array(picture)[:100])
    return Path("hidden.png").read_bytes()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_what_is_hidden_cannot_be_recovered(mode):
    """Two secrets give the same bytes, so no deconvolution can tell them apart."""
    require_format("png")
    assert hide(mode, "PIN 4711") == hide(mode, "Ada Lovelace")
    assert not Image.open("hidden.png").getexif()


def video_recipe():
    return textwrap.dedent(conv("apply", "--help").stdout.partition("and sound:\n")[2])


def ffmpeg(options):
    command = ["ffmpeg", "-nostdin", "-v", "error", *options.split()]
    return subprocess.run(command, capture_output=True, check=True).stdout


def describe_video(path):
    facts = "pix_fmt,color_space,color_primaries,color_transfer,r_frame_rate,sample_aspect_ratio"
    options = f"-v error -select_streams v -show_entries stream={facts} -of json"
    return json.loads(conv(*options.split(), path, program="ffprobe").stdout)["streams"]


def colours_over_time(path):
    return (
        np.frombuffer(
            ffmpeg(f"-i {path} -vf fps=20,scale=1:1 -f rawvideo -pix_fmt rgb24 -"), np.uint8
        )
        .reshape(-1, 3)
        .astype(int)
    )


@pytest.mark.parametrize(
    ("rate", "steps", "tags"),
    [
        ("24", "scale=out_color_matrix=bt709,format=yuv420p", "bt709 bt709 bt709"),
        (
            "50",
            "scale=out_color_matrix=bt2020,format=yuv420p10le,setsar=4/3",
            "bt2020nc bt2020 arib-std-b67",
        ),
        (
            "30000/1001",
            r"select=not(between(n\,2\,6)),format=yuv420p,setsar=0",
            "unknown unknown unknown",
        ),
    ],
    ids=["BT.709", "HDR", "untagged, with dropped frames"],
)
def test_a_video_keeps_its_colours_rate_and_sound(rate, steps, tags):
    require_tool("ffmpeg")
    require_tool("ffprobe")
    picture = f"color=0x20bc30:s=32x32:r={rate}:d=1,format=rgb24,negate=enable=gte(t\\,0.6)"
    labels = "-colorspace {} -color_primaries {} -color_trc {}".format(*tags.split())
    ffmpeg(f"-f lavfi -i {picture} -f lavfi -i sine=d=1 -vf {steps} -vsync vfr {labels} in.mp4")
    path = f"{CONV.parent}{os.pathsep}{os.environ['PATH']}"
    conv(
        "-eo",
        "pipefail",
        "-c",
        video_recipe(),
        program="bash",
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
    )

    assert describe_video("out.mp4") == describe_video("in.mp4")
    np.testing.assert_allclose(colours_over_time("out.mp4"), colours_over_time("in.mp4"), atol=3)
    assert ffmpeg("-i out.mp4 -vn -f s16le -") == ffmpeg("-i in.mp4 -vn -f s16le -")
