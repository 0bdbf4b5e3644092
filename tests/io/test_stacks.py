"""Stacks from ImageJ, Bio-Formats and tifffile keep their axes, LUTs and labels."""

import numpy as np
import pytest
import tifffile
from image_files import assert_same, filtered, require_format, run_filter
from support import noise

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
