"""FITS files as telescopes write them, judged by astropy and spectral-cube."""

import gzip
import os
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, read_image, refusal, require_format, run_filter
from scipy import ndimage, signal
from support import CONV, conv, noise, outside_data

fits = pytest.importorskip("astropy.io.fits")
pytestmark = pytest.mark.usefixtures("in_empty_folder")

UNEVEN = np.array([[1, 2, 0], [3, -1, 4], [0, 5, 2]])
UNEVEN_TEXT = "1 2 0; 3 -1 4; 0 5 2"


def write_units(path, *units, **options):
    """Each unit is a name, perhaps with a version, and an array."""
    made = [fits.PrimaryHDU()]
    for name, array in units:
        name, _, version = name.partition(",")
        made.append(fits.ImageHDU(array.copy(), name=name, ver=int(version) if version else None))
    fits.HDUList(made).writeto(path, **options)
    return path


def read_units(path):
    """Holds the file to the standard, and to its checksums."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with fits.open(path, checksum=True, disable_image_compression=True) as stored:
            stored.verify("exception")
    data = Path(path).read_bytes()
    return fits.HDUList.fromstring(gzip.decompress(data) if path.endswith(".gz") else data)


def exposure(version=1, shape=(9, 11)):
    return [
        (f"SCI,{version}", noise(shape, np.float32, version)),
        (f"ERR,{version}", 1 + abs(noise(shape, np.float32, version + 10))),
        (f"DQ,{version}", noise(shape, np.uint16, version + 20)),
    ]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5 * np.nanmax(abs(expected)))


def test_all_four_chips_are_filtered():
    source = outside_data("real") / "test0.fits"
    assert run_filter(source, "out.fits", weights="box:3").stderr == ""
    result = read_units("out.fits")
    for chip in range(1, 5):
        raw = fits.getdata(source, "SCI", chip).astype(float)
        assert_close(result["SCI", chip].data, ndimage.uniform_filter(raw, 3, mode="nearest"))


def test_a_compressed_image_keeps_its_own_name():
    run_filter(outside_data("real") / "double_ext.fits", "out.fits")
    assert read_units("out.fits")[1].name == "ccd00"


@pytest.mark.parametrize("mode", ["same", "valid", "full"])
@pytest.mark.parametrize("options", ["", "--scale -3 --bias 7", "--normalize", "--flip --strip"])
def test_errors_and_flags_follow_their_image(mode, options):
    first, second = exposure(1), exposure(2, (7, 8))
    write_units("in.fits", *first, *second[::-1], checksum=True)
    arguments = ["--mode", mode, "--border", "zero", *options.split()]
    assert run_filter("in.fits", "out.fits", *arguments, weights=UNEVEN_TEXT).stderr == ""
    result = read_units("out.fits")
    scale = -3 if "--scale" in options else 1 / UNEVEN.sum() if "--normalize" in options else 1
    weights = scale * (UNEVEN[::-1, ::-1] if "--flip" in options else UNEVEN)
    for version, ((_, science), (_, errors), (_, flags)) in enumerate([first, second], 1):
        expected = signal.correlate2d(science, weights, mode) + 7 * ("--bias" in options)
        assert_close(result["SCI", version].data, expected)
        variance = signal.correlate2d(errors.astype(float) ** 2, weights**2, mode)
        assert_close(result["ERR", version].data, np.sqrt(variance))
        cut = {"same": flags, "valid": flags[1:-1, 1:-1], "full": np.pad(flags, 1)}[mode]
        assert_same(result["DQ", version].data, cut)


@pytest.mark.parametrize(
    ("name", "power"),
    [("UNCERT", 1), ("FLUX_ERR", 1), ("VAR_POISSON", 2), ("STAT", 2), ("IVAR", -2)],
)
def test_each_kind_of_error_in_a_cube(name, power):
    shape = (5, 6, 7)
    deviation, flags = np.full(shape, 3e-20), noise(shape, np.uint8)
    units = [("FLUX", noise(shape, np.float32)), (name, deviation**power)]
    write_units("in.fits", *units, ("DQ", flags), ("MASK", flags[0]), ("WAVE", np.arange(5.0)))
    note = run_filter("in.fits", "out.fits", "--mode", "valid", weights="box:3,3,3").stderr
    result = read_units("out.fits")
    assert_close(result[name].data, (deviation[1:-1, 1:-1, 1:-1] / 27**0.5) ** power)
    assert_same(result["DQ"].data, flags[1:-1, 1:-1, 1:-1])
    assert_same(result["MASK"].data, flags[0, 1:-1, 1:-1])
    assert result["WAVE"].data.tolist() == [0, 1, 2, 3, 4]
    assert "copied unfiltered: image 5 (WAVE)" in note


@pytest.mark.parametrize("missing", ["keep", "fill", "spread"])
def test_errors_beside_a_hole_count_only_the_valid_samples(missing):
    (_, science), (_, errors), _ = exposure()
    science[4, 5] = science[2, 2] = errors[2, 2] = np.nan
    write_units("in.fits", ("SCI", science), ("ERR", errors))
    run_filter("in.fits", "out.fits", "--missing", missing, "--mode", "valid", weights="box:3")
    result, valid, box = read_units("out.fits"), ~np.isnan(science), np.ones((3, 3))
    expected = np.sqrt(signal.correlate2d(np.where(valid, errors, 0) ** 2, box, "valid"))
    expected /= signal.correlate2d(valid, box, "valid")
    assert np.isnan(result["SCI"].data).sum() == {"keep": 2, "fill": 0, "spread": 18}[missing]
    assert_close(result["ERR"].data, np.where(np.isnan(result["SCI"].data), np.nan, expected))


@pytest.mark.parametrize(
    "command",
    ["apply -f sobel", "apply -f box:3 -f box:3", "apply -f box:3 --abs", "deconvolve --psf box:3"],
)
def test_errors_that_cannot_follow_are_named_and_never_lost(command):
    require_format("fits")
    write_units("in.fits", *((name, abs(array)) for name, array in exposure()))
    before = Path("in.fits").read_bytes()
    assert (
        "leaves out image 2 (ERR,1)" in conv(*command.split(), "in.fits", "-o", "out.fits").stderr
    )
    assert [unit.name for unit in read_units("out.fits")] == ["PRIMARY", "SCI", "DQ"]
    os.symlink("in.fits", "soft.fits")
    os.link("in.fits", "hard.fits")
    for name in "in.fits", "./soft.fits", "hard.fits":
        message = conv(*command.split(), "in.fits", "-o", name, status=1).stderr
        assert "would lose image 2 (ERR,1)" in message
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize("wanted", ["4", "sci,2"])
def test_image_takes_one_and_copies_the_rest(wanted):
    units = exposure(1) + exposure(2)
    write_units("in.fits", *units)
    assert run_filter("in.fits", "in.fits", "--image", wanted, weights="2.0").stderr == ""
    factors = [1, 1, 1, 2, 2, 1]
    for unit, (_, array), factor in zip(read_units("in.fits")[1:], units, factors, strict=True):
        assert_close(unit.data, factor * array)
        assert ("HISTORY" in unit.header) == (factor == 2)


@pytest.mark.parametrize(("wanted", "cause"), [("SCI", "several"), ("7", "none"), ("SC", "none")])
def test_an_image_must_be_named_clearly(wanted, cause):
    write_units("in.fits", *exposure(1), *exposure(2))
    message = refusal("in.fits", "--image", wanted, output="out.fits", status=2)
    assert cause in message
    assert "image 4 (SCI,2)" in message


def test_other_formats_take_what_they_can_and_name_the_rest():
    first, second = exposure(1), exposure(2)
    write_units("in.fits", *first, *second)
    assert "image 2 (ERR,1), image 3" in run_filter("in.fits", "out.npy").stderr
    assert_same(np.load("out.npy"), np.stack([first[0][1], second[0][1]]))
    assert "image 4 (SCI,2)" in run_filter("in.fits", "out.pfm").stderr
    assert_same(read_image("out.pfm"), first[0][1])
    run_filter("in.fits", "out.tif")
    pages = pytest.importorskip("tifffile").TiffFile("out.tif")
    with pages:
        assert_same(np.stack([page.asarray() for page in pages.pages]), np.load("out.npy"))


def test_cubes_of_different_depths_become_plain_pages():
    cube = noise((4, 5, 6), np.float32)
    write_units("in.fits", ("A", cube), ("B", cube[:3]), ("C", cube[0]))
    pages = np.concatenate([cube, cube[:3], cube[:1]])
    run_filter("in.fits", "out.npy")
    assert_same(np.load("out.npy"), pages)
    run_filter("in.fits", "out.tif")
    assert_same(pytest.importorskip("tifffile").imread("out.tif"), pages)


def test_a_nan_is_missing():
    array = np.ones((20, 20), np.float32)
    array[9, 9] = np.nan
    fits.writeto("in.fits", array)
    run_filter("in.fits", "none.fits", "--nodata", "none", weights="box:5")
    assert np.isnan(fits.getdata("none.fits")).sum() == 25
    run_filter("in.fits", "whole.fits", "--type", "u8", weights="box:5")
    assert_close(fits.getdata("whole.fits"), array)
    assert "missing samples" in run_filter("in.fits", "out.pgm", "--type", "u8").stderr
    assert_same(read_image("out.pgm"), np.nan_to_num(array).astype(np.uint8))
    for _ in range(2):
        run_filter("in.fits", "in.fits", weights="box:5")
    assert_close(fits.getdata("in.fits"), array)


def test_floats_without_a_nan_become_plain_integers():
    fits.writeto("in.fits", np.float32([[0, 255]]))
    run_filter("in.fits", "out.fits", "--type", "u8")
    assert_same(fits.getdata("out.fits"), np.uint8([[0, 255]]))


@pytest.mark.parametrize("packing", ["gz", "fz"])
@pytest.mark.parametrize("code", "BhHiqfd")
def test_packed_files_are_written_and_read(packing, code):
    cube = noise((2, 30, 40), np.dtype(code)) // (2**20 if code == "q" else 1)
    units = [fits.PrimaryHDU(cube.copy()), fits.BinTableHDU(), fits.ImageHDU(cube[0], name="B")]
    fits.HDUList(units).writeto("in.fits", checksum=True)
    os.mkdir("packed")
    name = f"packed/a.b.FITS.{packing}"
    run_filter("in.fits", name, "--type", "same")
    assert (b"ZIMAGE" in Path(name).read_bytes()) == (packing == "fz" and code != "q")
    run_filter("packed", "again/", "--type", "same")
    run_filter("packed", "plain/", "--type", "same", "--format", "fits")
    for path in name, name.replace("packed", "again"), "plain/a.b.fits":
        result = [unit for unit in read_units(path) if unit.is_image and unit.data is not None]
        np.testing.assert_array_equal(result[0].data, cube)
        np.testing.assert_array_equal(result[1].data, cube[0])
        assert result[1].name == "B"


def test_gzip_in_pieces_through_a_pipe_and_damaged():
    data = Path(write_units("in.fits", *exposure(1, (200, 200)))).read_bytes()
    packed = gzip.compress(data[:5000]) + gzip.compress(data[5000:])
    sent = run_filter("-", "-", input=packed + bytes(9), text=False).stdout
    assert_close(fits.HDUList.fromstring(gzip.decompress(sent))[1].data, fits.getdata("in.fits"))
    damaged = [("cut short", packed[:-1]), ("damaged gzip", packed[:-8] + bytes(8))]
    for cause, bad in [*damaged, ("gunzip", gzip.compress(b"P2 1 1 1 1"))]:
        Path("in.fits.gz").write_bytes(bad)
        assert cause in refusal("in.fits.gz", output="out.fits")


def test_a_file_cut_short_while_it_is_read_is_an_error():
    require_format("fits")
    fits.writeto("in.fits", np.ones((4000, 2000), np.uint8))
    command = [
        CONV,
        "apply",
        "-f",
        "box:3",
        "--memory",
        "1M",
        "in.fits",
        "-o",
        "-",
        "--format",
        "pgm",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(100)  # it now waits for the pipe, far from the file's end
        os.truncate("in.fits", 2880 + 3000 * 2000)
        assert b"cut short" in process.communicate()[1]
    assert process.returncode == 1


def test_sections_and_an_unnamed_reference_pixel_move():
    header = fits.Header({"CTYPE3": "FREQ", "CRVAL3": 5.0, "CDELT3": 2.0, "CRVAL1A": 1.0})
    header.update(DATASEC="[2:16,1:10]", BIASSEC="[17:20,1:10]", TRIMSEC="[1:2,1:10]")
    header.update(DETSEC="[130:101,1:20]", GOODMEAN=3.5)
    fits.writeto("in.fits", np.ones((5, 10, 20), np.float32), header)
    run_filter("in.fits", "out.fits", "--mode", "valid", weights="box:5,3,3")
    moved = read_units("out.fits")[0].header
    assert (moved["CRPIX3"], moved["CRPIX1A"]) == (-1, -2)
    sections = [moved.get(name) for name in ("DATASEC", "BIASSEC", "TRIMSEC", "DETSEC")]
    assert sections == ["[1:14,1:8]", "[15:16,1:8]", None, "[128:101,3:18]"]
    assert "GOODMEAN" not in moved


def radio_cube(unit="Jy/beam", **cards):
    header = fits.Header({"BUNIT": unit, "BMAJ": 5 / 3600, "BMIN": 3 / 3600, "BPA": 30.0})
    axes = [("RA---SIN", -1 / 3600, "deg"), ("DEC--SIN", 1 / 3600, "deg"), ("FREQ", 1e6, "Hz")]
    for axis, (kind, step, measure) in enumerate(axes, 1):
        header.update({f"CTYPE{axis}": kind, f"CDELT{axis}": step, f"CUNIT{axis}": measure})
        header.update({f"CRPIX{axis}": 1.0, f"CRVAL{axis}": 1e9 if axis == 3 else 20.0})
    header.update(cards)
    cube = np.zeros((2, 61, 61), np.float32)
    cube[:, 25:36, 25:36] = abs(noise((2, 11, 11), np.float32))
    fits.writeto("in.fits", cube, header)
    return cube


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("unit", ["Jy/beam", "K"])
@pytest.mark.parametrize("weights", ["gaussian:2", "gaussian:3,1.5", "gaussian:1 -f gaussian:2"])
def test_a_gaussian_widens_the_beam_as_spectral_cube_does(unit, weights):
    cubes = pytest.importorskip("spectral_cube").SpectralCube
    radio_cube(unit)
    require_format("fits")
    assert conv("apply", "-f", *weights.split(), "in.fits", "-o", "out.fits").stderr == ""
    result = cubes.read("out.fits")
    expected = cubes.read("in.fits").convolve_to(result.beam).unmasked_data[:].value
    np.testing.assert_allclose(result.unmasked_data[:].value, expected, atol=2e-3 * expected.max())


@pytest.mark.parametrize(
    ("cards", "beam"),
    [
        ({}, (np.hypot(5, 2.35482), np.hypot(3, 3.53223))),
        ({"CROTA2": 90.0}, (np.hypot(5, 3.53223), np.hypot(3, 2.35482))),
        (
            {"PC1_1": 0.0, "PC1_2": 1.0, "PC2_1": -1.0, "PC2_2": 0.0},
            (np.hypot(5, 3.53223), np.hypot(3, 2.35482)),
        ),
    ],
)
def test_the_beam_lies_on_the_sky_and_the_flux_stays(cards, beam):
    cube = radio_cube("JY/BEAM", BPA=0.0, **cards)
    run_filter("in.fits", "out.fits", "--strip", weights="gaussian:1.5,1")
    result = read_units("out.fits")[0]
    actual = [3600 * result.header[name] for name in ("BMAJ", "BMIN")]
    np.testing.assert_allclose(actual, beam, rtol=1e-5)
    assert result.data.sum() / np.prod(beam) == pytest.approx(cube.sum() / 15, rel=1e-4)


@pytest.mark.parametrize(
    ("weights", "is_noted"), [("box:3", True), ("1 2 1", True), ("box:1,1,3", False)]
)
def test_any_other_filter_of_the_sky_per_beam_gets_a_note(weights, is_noted):
    radio_cube()
    assert ("per beam" in run_filter("in.fits", "out.fits", weights=weights).stderr) == is_noted
    assert fits.getval("out.fits", "BMAJ") == fits.getval("in.fits", "BMAJ")
