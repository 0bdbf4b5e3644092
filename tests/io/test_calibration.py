"""An output reads, in its owner's reader, as the filter of the values that the input stood for."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from image_files import read_image, refusal, require_format, run_filter
from scipy import ndimage
from support import conv

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore:Dataset has no geotransform"),
]

RAW = np.random.default_rng(1).integers(2000, 4000, (9, 12), np.uint16)
HOLE = 7
MEAN, LAPLACIAN = np.ones((3, 3)) / 9, np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]])


def write_fits(raw, scale, offset, nodata):
    fits = pytest.importorskip("astropy.io.fits")
    unit = fits.PrimaryHDU(raw.astype(np.int16))
    unit.header.update(BSCALE=scale, BZERO=offset, **({"BLANK": nodata} if nodata else {}))
    data = unit.header.tostring().encode() + raw.astype(">i2").tobytes()
    Path("in.fits").write_bytes(data + bytes(-len(data) % 2880))
    return "in.fits"


def write_map(raw, scale, offset, nodata):
    rasterio = pytest.importorskip("rasterio")
    bands = raw.reshape(-1, *raw.shape[-2:])
    count, height, width = bands.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500, 0, -10, 900)}
    size = {"count": count, "height": height, "width": width}
    with rasterio.open("in.tif", "w", dtype=raw.dtype, nodata=nodata, **size, **place) as file:
        file.write(bands)
        file.scales, file.offsets = np.resize(scale, count), np.resize(offset, count)
    return "in.tif"


def write_imagej(raw, scale, offset, nodata):
    assert nodata is None
    tifffile = pytest.importorskip("tifffile")
    line = {"cf": 0, "c0": offset, "c1": scale, "vunit": "HU"}
    tifffile.imwrite("in.tif", raw, imagej=True, metadata=line)
    return "in.tif"


def read_values(path):
    """The values, and how far apart the file can store them."""
    if path.endswith(".fits"):
        fits = pytest.importorskip("astropy.io.fits")
        header = fits.getheader(path)
        with fits.open(path, uint=False, memmap=False) as units:
            step = abs(header.get("BSCALE", 1)) * (header["BITPIX"] > 0)
            return units[0].data.astype(float), step
    if path.endswith(".npy"):
        return np.load(path).astype(float), np.load(path).dtype.kind != "f"
    with pytest.importorskip("tifffile").TiffFile(path) as file:
        line, samples = file.imagej_metadata, file.asarray()
    is_whole = samples.dtype.kind != "f"
    if line:  # ImageJ applies no calibration to floats
        assert is_whole or "cf" not in line
        scale = line.get("c1", 1)
        return samples.astype(float) * scale + line.get("c0", 0), abs(scale) * is_whole
    with pytest.importorskip("rasterio").open(path) as file:
        samples = file.read(masked=True).astype(float).filled(np.nan)
        scales, offsets = (np.reshape(each, (-1, 1, 1)) for each in (file.scales, file.offsets))
        return (samples * scales + offsets).squeeze(), abs(scales).max() * is_whole


def correlate(values, weights, **border):
    return ndimage.correlate(values, weights, **(border or {"mode": "nearest"}))


def in_region(values, changed):
    result = values.copy()
    result[2:6, 1:4] = changed[2:6, 1:4]
    return result


def magnitude(values):
    return np.hypot(*(ndimage.sobel(values, axis, mode="nearest") for axis in (0, 1)))


# The options, their effect on values, and whether the results fit the input's own type.
FILTERS = {
    "box:3": (lambda v: correlate(v, MEAN), True),
    "box:3 --strip": (lambda v: correlate(v, MEAN), True),
    "box:3 --scale 1/257": (lambda v: correlate(v, MEAN), True),
    "box:3 --scale -2 --bias 9000": (lambda v: correlate(v, MEAN), True),
    "box:3 --abs": (lambda v: abs(correlate(v, MEAN)), False),
    "box:3 -f box:3": (lambda v: correlate(correlate(v, MEAN), MEAN), True),
    "box:3 --region 1,2,3,4": (lambda v: in_region(v, correlate(v, MEAN)), True),
    "box:3 --border zero": (lambda v: correlate(v, MEAN, mode="constant"), False),
    "box:3 --border constant:40": (lambda v: correlate(v, MEAN, mode="constant", cval=40), False),
    "1,1,1": (lambda v: correlate(v, np.ones((1, 3))), True),
    "1,1,1 --normalize": (lambda v: correlate(v, np.ones((1, 3)) / 3), True),
    "1,1,1 --scale 1/3": (lambda v: correlate(v, np.ones((1, 3)) / 3), True),
    "laplacian": (lambda v: correlate(v, LAPLACIAN), False),
    "laplacian --bias 10000": (lambda v: correlate(v, LAPLACIAN), True),
    "laplacian --abs": (lambda v: abs(correlate(v, LAPLACIAN)), True),
    "laplacian --region 1,2,3,4": (lambda v: in_region(v, correlate(v, LAPLACIAN)), False),
    "sobel": (magnitude, True),
}
WRITERS = [write_fits, write_map, write_imagej]
CALIBRATIONS = [(0.01, 273.15), (1, -3000), (-0.5, 0)]


def assert_reads_as(path, expected, context=""):
    actual, step = read_values(path)
    tolerance = 0.51 * step + 2e-6 * np.nanmax(abs(expected)) + 1e-4
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=str(context))


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("command", FILTERS)
def test_the_output_reads_as_the_filter_of_the_values(write, command):
    """The further calibrations and outputs take turns, which keeps the runs few."""
    weights, *options = command.split()
    effect, fits_type = FILTERS[command]
    turn = list(FILTERS).index(command) + WRITERS.index(write)
    for index in 0, 1 + turn % 2:
        scale, offset = CALIBRATIONS[index]
        source = write(RAW, scale, offset, None)
        own, other = ("out.tif", "out.fits") if source == "in.tif" else ("out.fits", "out.tif")
        further = [[own, "--type", "f32"], ["out.npy"], [other]][(turn + index) % 3]
        outputs = [further] if index else [further, [own]]
        if fits_type:
            outputs.append(["out.fits" if index else own, "--type", "u16"])
        for output in outputs:
            run_filter(source, *output, *options, weights=weights)
            assert_reads_as(output[0], effect(RAW * float(scale) + offset), (scale, output))


@pytest.mark.parametrize("write", WRITERS)
def test_a_flat_map_has_no_curvature_and_narrows_to_bytes(write):
    source = write(np.full((5, 6), 3084, np.uint16), 0.01, 273.15, None)
    output = "out" + Path(source).suffix
    assert run_filter(source, output, weights="laplacian").stderr == ""
    assert not read_values(output)[0].any()
    assert run_filter(source, output, "--type", "u8", "--scale", "1/257").stderr == ""
    np.testing.assert_allclose(read_values(output)[0], 303.99, rtol=1e-6)


@pytest.mark.parametrize("write", [write_fits, write_map])
def test_holes_stay_out_of_the_values(write):
    raw = RAW.copy()
    raw[4, 5] = HOLE
    source, valid = write(raw, 0.01, 273.15, HOLE), raw != HOLE
    values = np.where(valid, raw * 0.01 + 273.15, 0)
    blurred = np.where(valid, correlate(values, MEAN) / correlate(valid * 1.0, MEAN), np.nan)
    own = "out" + Path(source).suffix
    outputs = [[own], [own, "--type", "u16"], ["out.npy"], ["out.fits", "--type", "f64"]]
    for output, options in itertools.product(outputs, [[], ["--abs"]]):
        run_filter(source, *output, *options, weights="box:3")
        assert_reads_as(output[0], blurred, (output, options))


@pytest.mark.parametrize("output", ["out.tif", "out.fits"])
@pytest.mark.parametrize("command", ["box:3", "1,1,1", "sobel", "box:3 --strip"])
def test_each_band_has_its_own_calibration(output, command):
    scales, offsets = np.array([0.01, 2, 1]), np.array([273.15, -5, 0])
    source = write_map(np.stack([RAW, RAW[::-1], RAW]), scales, offsets, None)
    weights, *options = command.split()
    run_filter(source, output, *options, weights=weights)
    values = [RAW * 0.01 + 273.15, RAW[::-1] * 2.0 - 5, RAW * 1.0]
    assert_reads_as(output, np.stack([FILTERS[command][0](band) for band in values]))


@pytest.mark.parametrize("write", WRITERS)
def test_the_values_are_what_is_deconvolved(write):
    source = write(RAW, 0.01, 273.15, None)
    output = "out" + Path(source).suffix
    require_format(source)
    np.save("values.npy", RAW * 0.01 + 273.15)
    command = ["deconvolve", "--psf", "gaussian:1", "--iterations", 3, "--background", 290]
    conv(*command, "values.npy", "-o", "expected.npy")
    for options in [], ["--type", "f32"]:
        conv(*command, source, "-o", output, *options)
        assert_reads_as(output, np.load("expected.npy"))


def test_a_format_with_no_calibration_says_what_its_samples_stand_for():
    source = write_imagej(RAW, 0.5, -1024, None)
    for options in [], ["--type", "u8", "--scale", "1/20"]:
        note = run_filter(source, "out.pgm", *options).stderr
        scale, offset = map(float, re.search(r"for (\S+) \* x \+ (\S+);", note).groups())
        actual = read_image("out.pgm") * scale + offset
        np.testing.assert_allclose(actual, RAW * 0.5 - 1024, rtol=0, atol=scale / 2)
    assert "rounded" in run_filter(source, "out.npy", "--type", "i16").stderr
    assert_reads_as("out.npy", RAW * 0.5 - 1024)
    assert (
        "would lose its calibration"
        in run_filter(source, source, "--format", "pgm", status=1).stderr
    )
    assert "calibrated" in refusal(source, "--linear", status=2)
