"""Stacks from ImageJ, Bio-Formats and tifffile keep their axes, LUTs and labels."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import assert_same, filtered, refusal, require_format, run_filter
from support import noise, outside_data

STACK = noise((2, 5, 3, 12, 14), np.uint8)
LUTS = [np.uint8(np.outer(colour, np.arange(256))) for colour in np.eye(3, dtype=int)]
LABELS = [f"page {number}" for number in range(30)]


@pytest.fixture(autouse=True)
def with_tiff(in_empty_folder):
    require_format("tif")


def write_hyperstack(stack=STACK, **options):
    metadata = {"axes": "TZCYX", "mode": "composite", "spacing": 0.25, "unit": "um"}
    metadata |= {"LUTs": LUTS, "Labels": LABELS, "Ranges": (0.0, 9.0) * 3, "Info": "a note"}
    options |= {"imagej": True, "metadata": metadata, "resolution": (1 / 0.3, 1 / 0.3)}
    tifffile.imwrite("in.tif", stack, **options)


def imagej_facts(path):
    with tifffile.TiffFile(path) as file:
        return file.series[0].axes, file.pages[0].resolution, file.imagej_metadata


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_hyperstack_stays_whole_and_can_be_mapped(dtype, byteorder):
    write_hyperstack(dtype(STACK), byteorder=byteorder)
    run_filter("in.tif", "out.tif", "--border", "wrap", weights="1 0 0")
    np.testing.assert_array_equal(tifffile.memmap("out.tif"), np.roll(STACK, 1, -1))
    np.testing.assert_equal(imagej_facts("out.tif"), imagej_facts("in.tif"))


@pytest.mark.parametrize("stack", [STACK, STACK[0, 0, 0]], ids=["stack", "picture"])
def test_a_lut_only_displays_intensities(stack):
    lut = np.uint16(LUTS[1]) * 256
    tifffile.imwrite("in.tif", stack, imagej=True, colormap=lut)
    assert_same(filtered("in.tif", "out.tif"), stack)
    assert_same(filtered("out.tif", "deep.tif", "--type", "u16"), np.uint16(stack))
    assert_same(filtered("deep.tif", "out.tif", "--type", "u8"), stack)
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].photometric == tifffile.PHOTOMETRIC.PALETTE
        assert_same(file.pages[0].colormap, lut)


def test_labels_follow_their_slices():
    write_hyperstack()
    run_filter("in.tif", "out.tif", "--mode", "valid", weights="box:1,1,3")
    kept = np.reshape(LABELS, (2, 5, 3))[:, 1:-1]
    assert imagej_facts("out.tif")[2]["Labels"] == list(kept.flat)


@pytest.mark.parametrize("options", [{"rowsperstrip": 200}, {"tile": (64, 32)}], ids=str)
def test_a_compressed_stack_in_bands_equals_a_plain_one(options):
    stack = noise((6, 200, 90), np.uint16)
    tifffile.imwrite("plain.tif", stack)
    tifffile.imwrite("in.tif", stack, compression="zlib", **options)
    expected = filtered("plain.tif", "out.tif", "--reproducible", weights="box:3,3,3")
    bands = ["--reproducible", "--memory", "50K"]
    assert_same(filtered("in.tif", "out.tif", *bands, weights="box:3,3,3"), expected)


def test_strip_keeps_the_axes_alone():
    write_hyperstack()
    assert_same(filtered("in.tif", "out.tif", "--strip"), STACK)
    axes, resolution, metadata = imagej_facts("out.tif")
    assert (axes, resolution) == imagej_facts("in.tif")[:2]
    assert metadata["spacing"] == 0.25
    assert not {"Info", "Labels"} & metadata.keys()


def test_a_page_taken_from_a_stack_is_one_page():
    page, description = STACK[0, 0, 0], "ImageJ=1.53\nimages=9\nslices=9\n"
    tifffile.imwrite("in.tif", page, description=description, metadata=None)
    assert_same(filtered("in.tif", "out.tif"), page)


def test_a_pyramid_loses_its_levels_and_keeps_its_images():
    metadata = {"axes": "TZCYX", "PhysicalSizeX": 0.5, "Channel": {"Name": ["a", "b", "c"]}}
    with tifffile.TiffWriter("in.tif", ome=True, bigtiff=True) as file:
        options = {"photometric": "minisblack", "tile": (16, 16)}
        file.write(STACK, subifds=1, metadata=metadata, **options)
        file.write(STACK[..., ::2, ::2], subfiletype=1, **options)
        file.write(STACK[0, 0, 0, :5], subfiletype=1, metadata={"Name": "label"})
    run_filter("in.tif", "out.tif", "--type", "f32")
    with tifffile.TiffFile("out.tif") as file:
        stack, label = file.series
        assert (stack.axes, len(stack.levels), label.name) == ("TZCYX", 1, "label")
        assert_same(stack.asarray(), np.float32(STACK))
        assert_same(label.asarray(), np.float32(STACK[0, 0, 0, :5]))
        assert 'PhysicalSizeX="0.5"' in file.ome_metadata


def test_axes_pass_between_tiff_and_npy():
    write_hyperstack()
    assert_same(filtered("in.tif", "out.npy"), STACK)
    assert_same(filtered("out.npy", "out.tif", "--axes", "TZCYX"), STACK)
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].axes == "TZCYX"


def test_pages_appended_one_by_one_are_a_volume(caplog):
    for page in STACK[0, :, 0]:
        tifffile.imwrite("in.tif", page, append=True)
    options = ["--border", "wrap", "--anchor", "0,0,0"]
    np.save("shift.npy", np.float32([[[0]], [[1]]]))
    result = filtered("in.tif", "out.tif", *options, weights="shift.npy")
    assert_same(result, np.roll(STACK[0, :, 0], -1, 0))
    assert not caplog.records


def test_channels_in_a_pyramid_stay_channels():
    source = outside_data("real") / "res.tiff"
    run_filter(source, "out.tif")
    with tifffile.TiffFile(source) as before, tifffile.TiffFile("out.tif") as after:
        assert after.pages[0].description == before.pages[0].description


@pytest.mark.parametrize(
    ("dtypes", "options", "expected"),
    [
        (["i2", "u1"], [], ["float", "uint8"]),
        (["u2", "i2"], [], ["uint16", "float"]),
        (["u2", "u1"], ["--type", "u16"], ["uint16", "uint16"]),
    ],
)
def test_each_ome_image_declares_its_own_type(dtypes, options, expected):
    with tifffile.TiffWriter("in.tif", ome=True) as file:
        file.write(noise((5, 8, 9), dtypes[0]), metadata={"axes": "ZYX", "Name": "cells"})
        file.write(noise((4, 6), dtypes[1]), metadata={"Name": "label"})
    run_filter("in.tif", "out.tif", *options)
    with tifffile.TiffFile("out.tif") as file:
        images = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        assert [image["Pixels"]["Type"] for image in images] == expected
        assert [series.name for series in file.series] == ["cells", "label"]


def write_ome(path, planes, files):
    """Each of `files` holds one plane, and is named with its UUID as Bio-Formats does it."""
    listed = "".join(
        f'<TiffData FirstZ="{z}" IFD="{files[:z].count(name)}" PlaneCount="1">'
        f'<UUID FileName="{name}">urn:uuid:{name[0]}</UUID></TiffData>'
        for z, name in enumerate(files)
    )
    xml = (
        '<?xml version="1.0" encoding="UTF-8"?>'
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
        f'UUID="urn:uuid:{Path(path).name[0]}"><Image ID="Image:0"><Pixels ID="Pixels:0" '
        f'DimensionOrder="XYZCT" Type="uint8" SizeX="14" SizeY="12" SizeZ="{len(files)}" SizeC="1" '
        f'SizeT="1"><Channel ID="Channel:0:0" SamplesPerPixel="1"/>{listed}</Pixels></Image></OME>'
    )
    tifffile.imwrite(path, planes, description=xml, metadata=None, photometric="minisblack")


PLANES = STACK[0, :2, 0] // 2


@pytest.mark.parametrize("options", [[], ["--strip"], ["--type", "u16"]], ids=str)
@pytest.mark.parametrize("named", ["in.ome.tif", "its_old_name.ome.tif"])
def test_an_ome_file_that_names_itself_shows_the_filtered_pixels(named, options):
    write_ome("in.ome.tif", PLANES, [named] * 2)
    result = filtered("in.ome.tif", "out.ome.tif", "--scale", 2, *options)
    np.testing.assert_array_equal(result, 2 * PLANES)
    assert b"ome.tif" not in Path("out.ome.tif").read_bytes()


def test_a_set_of_ome_files_is_filtered_whole_or_refused():
    Path("set").mkdir()
    names = ["a.ome.tif", "b.ome.tif"]
    for name, plane in zip(names, PLANES, strict=True):
        write_ome(f"set/{name}", plane, names)
    for output in "set/out.ome.tif", "out.ome.tif":
        assert "one of a set" in refusal("set/a.ome.tif", output=output)
    assert "one of a set" in run_filter("set", "set/", status=1).stderr
    run_filter("set", "out/", "--scale", 2)
    assert_same(tifffile.imread("out/b.ome.tif"), 2 * PLANES)
    assert_same(tifffile.imread("set/b.ome.tif"), PLANES)


def test_a_file_whose_ome_metadata_lies_elsewhere_is_one_of_a_set():
    xml = '<?xml version="1.0"?><OME UUID="b"><BinaryOnly MetadataFile="a.ome.tif" UUID="a"/></OME>'
    tifffile.imwrite("b.ome.tif", PLANES[0], description=xml, metadata=None)
    assert "one of a set" in refusal("b.ome.tif", output="out.ome.tif")


def imagej_values(path):
    """ImageJ applies a calibration only to integers."""
    with tifffile.TiffFile(path) as file:
        stack, keys = file.asarray(), file.imagej_metadata
    is_calibrated = keys.get("cf") == 0 and stack.dtype.kind == "u"
    return stack * float(keys["c1"]) + keys["c0"] if is_calibrated else stack


@pytest.mark.parametrize(
    "options", [[], ["--type", "f32"], ["--strip"], ["--type", "u8", "--scale", 0.1]], ids=str
)
@pytest.mark.parametrize(("weights", "value"), [("box:3", 76), ("box:3,3,3", 76), ("laplacian", 0)])
def test_imagejs_calibration_keeps_its_meaning(weights, value, options):
    metadata = {"axes": "ZYX", "cf": 0, "c0": -1024, "c1": 1, "vunit": "HU"}
    tifffile.imwrite("in.tif", np.full((5, 8, 9), 1100, "u2"), imagej=True, metadata=metadata)
    assert run_filter("in.tif", "out.tif", *options, weights=weights).stderr == ""
    np.testing.assert_allclose(imagej_values("out.tif"), value, atol=1e-3)


def test_a_calibration_curve_stays_or_gets_a_note():
    tifffile.imwrite("in.tif", PLANES, imagej=True, metadata={"cf": 1, "c0": 1, "c1": 2, "c2": 3})
    assert run_filter("in.tif", "out.tif").stderr == ""
    assert imagej_facts("out.tif")[2] == imagej_facts("in.tif")[2]
    assert "calibration curve" in run_filter("in.tif", "out.tif", "--type", "f32").stderr
    assert "cf" not in imagej_facts("out.tif")[2]


@pytest.mark.parametrize(
    ("subifds", "shape", "options", "name"),
    [
        (1, (12, 14), {}, "a further image of 14x12"),
        (1, (6, 7), {"subfiletype": 1}, None),
        (1, (6, 7), {}, None),
        (0, (6, 7), {"subfiletype": 1}, None),
        (0, (3, 12), {"subfiletype": 1}, "a further image of 12x3"),
        (0, (6, 7), {"subfiletype": 1, "description": "Aperio\nlabel 7x6"}, "a slide's label"),
        (0, (6, 7), {"subfiletype": 9, "description": "Aperio\nmacro 7x6"}, "a slide's macro"),
    ],
)
def test_an_image_that_is_left_out_is_named_unless_it_is_a_preview(subifds, shape, options, name):
    with tifffile.TiffWriter("in.tif") as file:
        file.write(PLANES[0], subifds=subifds or None, metadata=None)
        file.write(noise(shape, "u1"), metadata=None, **options)
    note = run_filter("in.tif", "out.tif").stderr
    assert name in note if name else note == ""
    run_filter("in.tif", "in.tif", status=1 if name else 0)
    assert sorted(os.listdir()) == ["in.tif", "out.tif"]
