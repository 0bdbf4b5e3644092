"""Files beside a map are a part of it, and none beside an output tells of the old pixels."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import require_gdal, run_filter, write_image
from map_files import (
    NORTH_UP,
    assert_same_map,
    assert_same_samples,
    facts,
    open_map,
    rasterio,
    samples,
    with_void,
    write_map,
)

WORLD_FILE = "30\n0\n0\n-20\n440015\n5099990\n"
MOVED = NORTH_UP * rasterio.Affine.translation(2, 1)
FLAT = np.full((40, 50), 80, np.uint8)


@pytest.fixture(autouse=True)
def with_gdal(in_empty_folder):
    require_gdal()


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("in.tif", {"driver": "GTiff", "profile": "baseline", "tfw": True}),
        ("in.png", {"driver": "PNG", "worldfile": True}),
    ],
)
@pytest.mark.parametrize("output", ["out.tif", "out.png", "out.pgm", None])
def test_what_sidecars_say_is_honoured_and_kept(name, options, output):
    write_map(with_void(800, 9, "u2"), "whole.tif", nodata=9)
    with rasterio.open("whole.tif", "r+") as file:
        file.scales, file.offsets = [0.5], [3]
    rasterio.shutil.copy("whole.tif", name, **options)
    output = output or name
    assert run_filter(name, output, weights="gaussian:2").stderr == ""
    assert_same_map(output, "whole.tif")
    with open_map(output) as file:
        assert (file.scales, file.offsets) == ((0.5,), (3,))


def test_an_external_mask_counts():
    bands = with_void(80, 255, "u1")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(write_map(bands), "r+") as file:
        file.write_mask(bands[0] == 80)
    assert Path("in.tif.msk").exists()
    run_filter("in.tif", "in.tif", "--mode", "valid", weights="box:5,3")
    assert os.listdir() == ["in.tif"]
    assert_same_samples(samples("in.tif"), np.ma.masked_equal(bands, 255)[:, 1:-1, 2:-2])


@pytest.mark.parametrize(
    ("name", "world", "rebuilt"),
    [
        ("a.tif", "a.tfw", "a.tfw"),
        ("a.tif", "a.tifw", "a.tfw"),
        ("A.TIF", "A.TFW", "A.tfw"),
        ("a.png", "a.wld", "a.wld"),
        ("a.png", "a.pgw", "a.pgw"),
        ("a.jpg", "a.jgw", "a.jgw"),
        ("a.bmp", "a.bpw", "a.bpw"),
    ],
)
def test_a_world_file_follows_the_origin(name, world, rebuilt):
    write_image(name.lower(), FLAT).rename(name)
    Path(world).write_text(WORLD_FILE)
    Path(name).with_suffix(".prj").write_text(projection := 'GEOGCS["as typed"]')
    assert run_filter(name, name, "--mode", "valid", weights="box:5,3").stderr == ""
    assert facts(name)[1] == MOVED
    assert [float(line) for line in Path(rebuilt).read_text().split()][4:] == [440075, 5099970]
    assert Path(world).exists() == (world == rebuilt)
    run_filter(name, "out/")
    assert Path("out", name).with_suffix(".prj").read_text() == projection
    assert facts(f"out/{name}")[1] == MOVED


def test_a_folder_does_not_count_sidecars_among_its_other_files():
    Path("in").mkdir()
    write_map(path="in/a.b.tif", profile="baseline", tfw=True)
    assert "leaving out" not in run_filter("in", "out/").stderr
    assert_same_map("out/a.b.tif", "in/a.b.tif")
    Path("in/c.tfw").write_text(WORLD_FILE)
    assert "leaving out 1 file" in run_filter("in", "in/").stderr


def test_a_world_file_that_two_images_share_stays_true_of_the_input():
    write_image("a.jpg", FLAT)
    Path("a.wld").write_text(WORLD_FILE)
    run_filter("a.jpg", "a.png", "--mode", "valid", weights="box:5,3")
    assert (facts("a.jpg")[1], facts("a.png")[1]) == (NORTH_UP, MOVED)


@pytest.mark.parametrize("output", ["out.tif", "out.png"])
def test_a_plain_output_sheds_the_old_sidecars_and_nothing_else(output):
    write_image("in.png", FLAT)
    others = {"out.tab": "a\tb", "out.aux": "\\relax", "out.txt": "", "other.tfw": WORLD_FILE}
    stale = [output + ending for ending in (".ovr", ".msk", ".aux.xml", "w")] + ["out.wld"]
    for name, text in (others | dict.fromkeys(stale, WORLD_FILE)).items():
        Path(name).write_text(text)
    run_filter("in.png", output)
    assert set(os.listdir()) == {"in.png", output, *others}


def test_a_failure_leaves_a_map_and_its_sidecars_as_they_were():
    write_map(with_void(800, 9, "u2"), nodata=9, profile="baseline", tfw=True, compress="deflate")
    with tifffile.TiffFile("in.tif") as file, open("in.tif", "r+b") as damaged:
        damaged.seek(file.pages[0].dataoffsets[0])
        damaged.write(bytes(8))
    before = contents()
    assert "in.tif: GDAL: " in run_filter("in.tif", "in.tif", status=1).stderr
    assert contents() == before


def test_a_stream_has_no_sidecars_and_gets_a_note():
    write_image("in.png", FLAT)
    Path("in.pgw").write_text(WORLD_FILE)
    assert b"georeferencing" in run_filter("in.png", "-", text=False).stderr
    assert sorted(os.listdir()) == ["in.pgw", "in.png"]


def test_strip_takes_the_place_away():
    write_image("in.png", FLAT)
    Path("in.pgw").write_text(WORLD_FILE)
    run_filter("in.png", "in.png", "--strip")
    assert os.listdir() == ["in.png"]


def test_a_video_after_a_picture_with_sidecars_is_not_lost():
    data = write_image("in.jpg", FLAT).read_bytes() + b"\0\0\0\x18ftypmp42"
    Path("in.jpg").write_bytes(data)
    Path("in.jgw").write_text(WORLD_FILE)
    assert "a video" in run_filter("in.jpg", "in.jpg", status=1).stderr
    assert contents() == {"in.jpg": data, "in.jgw": WORLD_FILE.encode()}
