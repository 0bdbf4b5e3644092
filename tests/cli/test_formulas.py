"""conv apply -e: side inputs, batches, means, and the three rules for files under a formula."""

import json
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import read_image, require_format, require_gdal, run_filter, write_image
from scipy import ndimage
from support import conv, noise, peak_kib

pytestmark = pytest.mark.usefixtures("in_empty_folder")

GRAY = noise((30, 41), np.uint8)
COLOUR = noise((30, 41, 3), np.uint8, seed=2)
STACK = noise((7, 30, 41), np.uint16, seed=3)


def evaluate(formula, source, output, *options, status=0, **names):
    require_format(source, output, *names.values())
    bindings = [f"--with={name}={value}" for name, value in names.items()]
    outputs = ["-o", output] if output else []
    return conv("apply", "-e", formula, *bindings, *options, source, *outputs, status=status)


def box(array, *sides):
    return ndimage.uniform_filter(array.astype(float), sides, mode="nearest")


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=tolerance * np.nanmax(abs(expected)))


def write_stack(name, pixels, axes="ZYX"):
    tifffile.imwrite(name, pixels, photometric="minisblack", metadata={"axes": axes})


@pytest.mark.parametrize("memory", ["1G", "256K"])
def test_files_numbers_and_weights(backend, memory):
    write_image("in.ppm", COLOUR)
    write_image("dark.pgm", GRAY)
    formula = "box(x - dark, n) * gain + convolve(dark, k)"
    options = ["-b", backend, "--memory", memory, "--verify"]
    evaluate(formula, "in.ppm", "out.npy", *options, dark="dark.pgm", n=5, gain="1/4", k="1 2 4")
    dark = GRAY[..., None].astype(float)
    expected = box(COLOUR - dark, 5, 5, 1) / 4
    expected += ndimage.convolve1d(dark, [1, 2, 4], 1, mode="nearest")
    assert_close(np.load("out.npy"), expected)
    assert np.load("out.npy").dtype == np.float32


@pytest.mark.parametrize(
    ("dtype", "output", "expected"),
    [
        ("u2", "out.tif", "f4"),
        ("i4", "out.tif", "f8"),
        ("f8", "out.npy", "f8"),
        ("u1", "out.png", "u1"),
    ],
)
def test_the_default_type(dtype, output, expected):
    np.save("in.npy", GRAY.astype(dtype))
    evaluate("255 * (x > 99)", "in.npy", output)
    assert read_image(output).dtype == expected
    np.testing.assert_array_equal(read_image(output), 255 * (GRAY > 99))


@pytest.mark.parametrize("sides", [(1, 3, 3), (3, 3, 3)], ids=["pages", "volumes"])
@pytest.mark.parametrize("axes", ["YX", "ZYX", "CYX", "ZCYX", "TZCYX"])
def test_a_side_input_is_repeated_along_the_axes_that_it_lacks(axes, sides):
    series = noise((2, 4, 3, 9, 11), np.uint8)
    shape = [size if axis in axes else 1 for axis, size in zip("TZCYX", series.shape, strict=True)]
    other = noise(shape, np.uint8, seed=5)
    write_stack("in.tif", series, "TZCYX")
    write_stack("other.tif", other.squeeze(), axes)
    formula = "box(x - y, {2}, {1}, {0})".format(*sides)
    evaluate(formula, "in.tif", "out.tif", y="other.tif")
    assert_close(read_image("out.tif"), box(series - other.astype(float), 1, sides[0], 1, 3, 3))


def test_a_batch_shares_its_side_inputs_and_never_replaces_one():
    Path("lights").mkdir()
    write_image("dark.png", GRAY)
    for number in range(4):
        write_image(f"lights/{number}.tif", STACK[number])
    evaluate("x - dark", "lights", "out/", dark="dark.png")
    for number in range(4):
        assert_close(read_image(f"out/{number}.tif"), STACK[number] - GRAY.astype(float), 0)
    message = evaluate("x - dark", "lights", "lights/", dark="lights/1.tif", status=2).stderr
    assert "would be replaced" in message


def test_memory_follows_the_halo():
    np.save("in.npy", np.ones((40, 400, 500), np.float32))
    np.save("flat.npy", np.full((40, 400, 500), 2, np.float32))
    formula = ["-e", "box(x / flat, 3, 3, 3), x", "--with", "flat=flat.npy"]
    assert peak_kib("apply", *formula, "--memory", "8M", "in.npy", "-o", "out.npy") < 24 * 1024
    assert_close(np.load("out.npy", "r")[::13, ::57], np.full((4, 8, 500, 2), [0.5, 1]))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["-e", "x - dark"], 2, "--with dark=FILE"),
        (["-e", "x", "+", "1"], 2, "needs quotes"),
        (["-f", "x - box(x, 3)"], 2, "-e 'x - box(x, 3)'"),
        (["-e", "x", "--step", "1,1,2"], 2, "no slices"),
        (["-e", "x", "--with", "dark=3"], 2, "no such name"),
        (["-e", "x - d", "--with", "d=nowhere.tif"], 1, "no such file"),
        (["-e", "x - d", "--with", "d=small.pgm"], 1, "41x30, but small.pgm is 9x9"),
        (["-e", "x - d", "--with", "d=stack.npy"], 1, "1 page, but stack.npy has 7"),
        (["-e", "x - d", "--with", "d=frames.pgm"], 1, "several frames"),
        (["-e", "x - d", "--with", "d"], 2, "NAME=FILE"),
        (["-e", "box(x, n)", "--with", "n=in.pgm"], 2, "number"),
        (["-e", "x", "--with", "x=3"], 2, "the input"),
        (["-e", "x", "-f", "box:3"], 2, "cannot go together"),
        (["-f", "box:3", "--with", "a=3"], 2, "formula"),
        (["-e", "mean(x)"], 2, "printed"),
        (["-e", "x, x"], 1, "cannot hold 2 channels"),
        (["-e", "box(x, 3um)"], 2, "--spacing"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(options, status, words):
    frame = write_image("in.pgm", GRAY).read_bytes()
    Path("frames.pgm").write_bytes(2 * frame)
    write_image("small.pgm", GRAY[:9, :9])
    np.save("stack.npy", STACK)
    assert words in conv("apply", *options, "in.pgm", "-o", "out.pnm", status=status).stderr
    assert not Path("out.pnm").exists()


def test_a_picture_that_would_look_black_gets_a_note():
    write_image("in.pgm", GRAY)
    assert "--scale 255" in evaluate("x > 99", "in.pgm", "out.pgm").stderr
    assert evaluate("x > 99", "in.pgm", "out.pgm", "--scale", 255).stderr == ""
    np.testing.assert_array_equal(read_image("out.pgm"), 255 * (GRAY > 99))
    assert "identity" in evaluate("gaussian(x, 0.01)", "in.pgm", "out.pgm").stderr


def test_the_course_run_takes_no_formula():
    assert "is a formula" in conv("-f", "deviation:3", "-b", "cpu", status=2).stderr


@pytest.mark.parametrize("options", [["-e", "x / box(x, 3)", "--step", "2"], ["-f", "hessian:1"]])
def test_bench_times_and_checks_a_formula(options):
    (row,) = json.loads(conv("bench", *options, "-b", "cpu", "--size", "40x30", "--json").stdout)
    assert row["verified"] and row["filter"] == options[1] and row["kernel_ms"] > 0


def test_a_caret_stands_under_the_mistake():
    *_, text, caret = evaluate("x + gausian(x, 2)", "a.pgm", "b.pgm", status=2).stderr.splitlines()
    assert text[caret.index("^") :].startswith("gausian")


def test_means_are_printed_for_each_page_volume_and_file():
    def means(formula, source, **names):
        lines = evaluate(formula, source, None, **names).stdout.splitlines()
        return [line.split("\t") for line in lines]

    Path("in").mkdir()
    write_image("in/a.ppm", COLOUR)
    np.save("in/b.npy", STACK)
    found = np.float64(means("mean(x), mean(abs(x - y))", "in/a.ppm", y=100))
    assert_close(found, np.array([[COLOUR.mean(), abs(COLOUR - 100.0).mean()]]), 1e-9)
    found = np.float64(means("mean(box(x, 1, 1, 3))", "in/b.npy"))
    assert_close(found, box(STACK, 3, 1, 1).mean().reshape(1, 1))
    values, names = zip(*means("mean(x)", "in"), strict=True)
    assert names == ("in/a.ppm", *["in/b.npy"] * 7)
    assert_close(np.float64(values), np.array([COLOUR.mean(), *STACK.mean((1, 2))]), 1e-9)


# ---- Several results ----

TWO = "x, box(x, 3)"


def two_results(pixels):
    return np.stack([pixels, box(pixels, *[1] * (pixels.ndim - 2), 3, 3)], -1)


def test_results_become_the_channels_of_a_picture_and_alpha_is_copied():
    alpha = noise(GRAY.shape, np.uint8, seed=9) | 1
    write_image("in.png", np.dstack([GRAY, alpha]))
    evaluate("x, 255 - x, 0 * x", "in.png", "out.png")
    assert_close(read_image("out.png"), np.dstack([GRAY, 255 - GRAY, 0 * GRAY, alpha]), 0)


@pytest.mark.parametrize("output", ["out.tif", "out.npy"])
def test_results_lie_along_a_last_axis(output):
    write_stack("in.tif", STACK)
    evaluate(TWO, "in.tif", output)
    assert_close(read_image(output), two_results(STACK))
    if output == "out.tif":
        with tifffile.TiffFile(output) as file:
            assert file.series[0].axes == "ZYXS"


@pytest.mark.parametrize("formula", [TWO, "x, box(x, 3, 3, 1) + 0 * box(x, 1, 1, 3)"])
@pytest.mark.parametrize("axes", ["ZYX", "ZCYX"])
def test_imagej_gets_results_as_channels_of_its_own_kind(axes, formula):
    pixels = STACK if axes == "ZYX" else noise((4, 3, 9, 11), np.uint16)
    metadata = {"axes": axes, "unit": "um", "spacing": 0.3, "min": 5, "max": 9}
    tifffile.imwrite("in.tif", pixels, imagej=True, metadata=metadata)
    evaluate(formula, "in.tif", "out.tif")
    expected = np.moveaxis(two_results(pixels), -1, -3).reshape(len(pixels), -1, *pixels.shape[-2:])
    with tifffile.TiffFile("out.tif") as file:
        assert (file.series[0].axes, file.series[0].kind) == ("ZCYX", "imagej")
        assert file.imagej_metadata["spacing"] == 0.3 and "max" not in file.imagej_metadata
        assert_close(file.asarray(), expected)


def test_ome_counts_the_results():
    pixels = noise((4, 3, 9, 11), np.uint16)
    tifffile.imwrite("in.tif", pixels, ome=True, photometric=1, metadata={"axes": "ZCYX"})
    evaluate(TWO, "in.tif", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert (file.series[0].axes, file.series[0].kind) == ("ZCYXS", "ome")
        assert_close(file.asarray(), two_results(pixels))
        described = ET.fromstring(file.ome_metadata).find(".//{*}Pixels")
    assert (described.get("SizeC"), described.get("Type")) == ("6", "float")
    assert [c.get("SamplesPerPixel") for c in described.findall("{*}Channel")] == ["2"] * 3


def test_a_cube_keeps_its_coordinates_around_the_new_axis():
    fits, wcs = pytest.importorskip("astropy.io.fits"), pytest.importorskip("astropy.wcs")
    cards = {"WCSAXES": 3, "CTYPE3": "FREQ", "CRVAL3": 1e9, "CRPIX3": 1.0}
    cards |= {"CD1_1": 2.0, "CD2_2": 3.0, "CD3_3": 1e6}
    fits.writeto("in.fits", STACK, fits.Header(cards))
    evaluate(TWO, "in.fits", "out.fits")
    assert_close(fits.getdata("out.fits"), np.moveaxis(two_results(STACK), -1, 1))
    old, new = (wcs.WCS(fits.getheader(name)) for name in ("in.fits", "out.fits"))
    place = new.all_pix2world([(5, 6, 1, 4)], 0)[:, [0, 1, 3]]
    assert_close(place, old.all_pix2world([(5, 6, 4)], 0), 1e-15)


@pytest.mark.parametrize(("name", "results"), [("hessian:1", 2), ("hessian:1,1,1", 3)])
def test_a_named_formula_is_its_call(name, results):
    write_stack("in.tif", STACK)
    run_filter("in.tif", "named.tif", weights=name)
    evaluate(name.replace(":", "(x, ") + ")", "in.tif", "out.tif")
    assert read_image("named.tif").shape == (*STACK.shape, results)
    assert_close(read_image("named.tif"), read_image("out.tif"))


def test_sharpening_with_a_threshold_keeps_the_type():
    write_image("in.tif", GRAY)
    run_filter("in.tif", "out.tif", weights="unsharp:2,1,threshold=255")
    assert read_image("out.tif").dtype == np.uint8
    np.testing.assert_array_equal(read_image("out.tif"), GRAY)


# ---- The three rules ----


@pytest.fixture
def maps():
    require_gdal()
    return pytest.importorskip("map_files")


def write_temperatures(maps, name, raw, scale, offset, **options):
    with maps.new_map(raw, name, **options) as file:
        file.write(raw)
        file.scales, file.offsets, file.units = [scale], [offset], ["K"]
        file.set_band_description(1, "temperature")


@pytest.mark.parametrize("options", [[], ["--type", "same"], ["--type", "i32"]])
def test_a_formula_sees_the_values_of_every_input(maps, options):
    write_temperatures(maps, "in.tif", maps.with_void(3000, -99, np.int16), 0.01, 273, nodata=-99)
    write_temperatures(maps, "mean.tif", np.full((1, 40, 50), 20, np.uint8), 0.5, 280)
    note = evaluate("box(x, 3) - y", "in.tif", "out.tif", *options, y="mean.tif").stderr
    with maps.open_map("out.tif") as file:
        values = file.read(masked=True) * file.scales[0] + file.offsets[0]
        assert not file.units[0] and "no unit" in note
    expected = np.ma.masked_invalid(maps.with_void(13, np.nan, float))
    maps.assert_same_samples(values, expected, 1e-4)


@pytest.mark.parametrize("options", [[], ["--type", "u8"], ["--type", "same"]])
def test_a_result_that_equals_the_inputs_nodata_is_no_hole(maps, options):
    maps.write_map(maps.with_void(7, 0, np.uint16), nodata=0)
    evaluate("x > 9", "in.tif", "out.tif", *options)
    expected = np.ma.masked_equal(maps.with_void(0, 1, int), 1)
    maps.assert_same_samples(maps.samples("out.tif"), expected)


@pytest.mark.parametrize("options", [[], ["--type", "i16"]])
@pytest.mark.parametrize("kind", ["nodata", "mask"])
def test_the_holes_of_a_side_input_are_holes_of_the_result(maps, kind, options):
    maps.write_map(np.full((1, 40, 50), 9, np.uint8))
    other = maps.with_void(7, 0, np.uint8)
    maps.write_map(other, "y.tif", **{kind: 0 if kind == "nodata" else other[0] > 0})
    evaluate("x - y", "in.tif", "out.tif", *options, y="y.tif")
    expected = np.ma.masked_equal(maps.with_void(2, 0, int), 0)
    maps.assert_same_samples(maps.samples("out.tif"), expected)


def test_a_map_of_several_results_keeps_its_place_and_mask(maps):
    maps.write_map(maps.HEIGHTS[:1], mask=maps.with_void(255, 0, np.uint8)[0])
    evaluate("x, -x", "in.tif", "out.tif")
    heights = maps.samples("in.tif").astype(float)
    maps.assert_same_samples(maps.samples("out.tif"), np.ma.concatenate([heights, -heights]))
    assert maps.facts("out.tif")[:2] == maps.facts("in.tif")[:2]
    maps.write_map(maps.HEIGHTS[:1], "y.tif", transform=maps.NORTH_UP * maps.NORTH_UP.scale(2))
    assert "same grid" in evaluate("x - y", "in.tif", "out.tif", y="y.tif", status=1).stderr


def test_each_chip_meets_its_own_dark_and_stale_cards_go():
    fits = pytest.importorskip("astropy.io.fits")
    cards = fits.Header({"BUNIT": "ADU", "DATAMAX": 5, "OBJECT": "M31"})
    units = [fits.PrimaryHDU()]
    for chip in range(2):
        units.append(fits.ImageHDU(STACK[chip], cards, "SCI", ver=chip + 1))
        units.append(fits.ImageHDU(np.ones((30, 41), "f4"), name="ERR", ver=chip + 1))
        units.append(fits.ImageHDU(GRAY, name="DQ", ver=chip + 1))
    fits.HDUList(units).writeto("in.fits")
    fits.HDUList([fits.PrimaryHDU(STACK[2]), fits.ImageHDU(STACK[3])]).writeto("dark.fits")
    note = evaluate("(x - dark) / 2", "in.fits", "out.fits", dark="dark.fits").stderr
    assert re.search(r"leaves out image 2 \(ERR", note)
    with fits.open("out.fits") as out:
        assert [unit.name for unit in out] == ["PRIMARY", "SCI", "DQ", "SCI", "DQ"]
        for chip in range(2):
            unit = out["SCI", chip + 1]
            assert_close(unit.data, (STACK[chip] - STACK[chip + 2].astype(float)) / 2, 0)
            assert {"BUNIT", "DATAMAX", "OBJECT"} & set(unit.header) == {"OBJECT"}
            assert "(x - dark) / 2, dark=dark.fits" in str(unit.header["HISTORY"])
    assert "not replaced" in evaluate("2 * x", "in.fits", "in.fits", status=1).stderr
    assert len(evaluate("mean(x)", "in.fits", None).stdout.split()) == 2


@pytest.mark.parametrize("memory", ["1G", "256K"])
def test_a_region_takes_a_formula_without_x(memory):
    write_image("in.ppm", COLOUR)
    write_image("patch.pgm", GRAY)
    options = ["--region", "5,4,20,10", "--memory", memory]
    expected = COLOUR.copy()
    evaluate("0", "in.ppm", "blank.ppm", *options)
    expected[4:14, 5:25] = 0
    np.testing.assert_array_equal(read_image("blank.ppm"), expected)
    evaluate("patch", "in.ppm", "patched.ppm", *options, patch="patch.pgm")
    expected[4:14, 5:25] = GRAY[4:14, 5:25, None]
    np.testing.assert_array_equal(read_image("patched.ppm"), expected)
