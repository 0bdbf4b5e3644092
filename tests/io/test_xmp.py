"""XMP, IPTC and comments, as exiftool sees them."""

import base64
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from image_files import require_format, run_filter, write_image
from support import noise, require_tool

FORMATS = ["jpg", "png", "tif"]
TAGS = {
    "XMP:Rating": 4,
    "XMP:Rights": "© Ada",
    "XMP:ProjectionType": "equirectangular",
    "IPTC:Keywords": "harbour",
    "EXIF:Artist": "Ada",
}


@pytest.fixture(autouse=True)
def with_exiftool(in_empty_folder):
    require_tool("exiftool")


def exiftool(*arguments):
    return subprocess.run(["exiftool", *arguments], capture_output=True, check=True).stdout


def tagged(extension, tags, **options):
    require_format(extension)
    path = write_image(f"in.{extension}", noise((6, 9, 3), np.uint8), **options)
    exiftool("-n", *(f"-{name}={value}" for name, value in tags.items()), path)
    return path


def tags_of(*paths):
    return json.loads(exiftool("-json", "-G", "-n", "-b", *paths))


@pytest.mark.parametrize("source", FORMATS)
def test_tags_pass_from_each_format_to_each_unless_stripped(source):
    path = tagged(source, TAGS)
    outputs = [f"{name}.{extension}" for name in ("out", "bare") for extension in FORMATS]
    for output in outputs:
        assert run_filter(path, output, *["--strip"] * ("bare" in output)).stderr == ""
    for output, found in zip(outputs, tags_of(*outputs), strict=True):
        kept = {name: found[name] for name in TAGS if name in found}
        assert kept == ({} if "bare" in output else TAGS), output
        assert "ExifTool:Warning" not in found


def test_a_comment_passes_on():
    run_filter(tagged("jpg", {"Comment": "low tide"}), "out.png")
    run_filter("out.png", "out.jpg")
    run_filter("out.jpg", "out.tif")
    png, jpeg, tiff = tags_of("out.png", "out.jpg", "out.tif")
    assert png["PNG:Comment"] == jpeg["File:Comment"] == tiff["EXIF:ImageDescription"] == "low tide"


@pytest.mark.parametrize("source", ["jpg", "png"])
def test_xmp_longer_than_a_marker(source):
    text = "many words " * 9000 + "end"
    path = tagged(source, {"XMP:Description": text, "XMP:Rating": 2})
    outputs = ["out.jpg", "out.png"]
    for output in outputs:
        run_filter(path, output)
    for found in tags_of(*outputs):
        assert (found["XMP:Description"], found["XMP:Rating"]) == (text, 2)


def test_the_orientations_agree_and_no_thumbnail_survives():
    thumbnail = write_image("small.jpg", noise((8, 8), np.uint8)).read_bytes()
    tags = {"EXIF:Orientation": 6, "XMP:Orientation": 6, "XMP:Rating": 1, "IPTC:Keywords": "k"}
    holders = ["XMP-xmp:ThumbnailImage", "XMP-GImage:ImageData", "IPTC:ObjectPreviewData"]
    holders += ["EXIF:ThumbnailImage", "Photoshop:PhotoshopThumbnail"]
    path = tagged("jpg", tags | {f"{holder}<": "small.jpg" for holder in holders})
    traces = thumbnail[-60:-10], base64.b64encode(thumbnail)[300:345]
    assert all(trace in path.read_bytes() for trace in traces)
    outputs = [f"out.{extension}" for extension in FORMATS]
    for output in outputs:
        run_filter(path, output)
        data = Path(output).read_bytes()
        assert not any(trace in data for trace in (*traces, traces[0][:9].hex().encode()))
    for found in tags_of(*outputs):
        assert found.get("EXIF:Orientation", 1) == found["XMP:Orientation"] == 1
        assert (found["XMP:Rating"], found["IPTC:Keywords"]) == (1, "k")
