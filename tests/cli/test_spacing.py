"""Lengths with units: a filter in each file's own spacing equals the same filter in pixels."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import read_image, refusal, require_format, require_gdal, run_filter, write_image
from support import conv, noise, outside_data

pytestmark = pytest.mark.usefixtures("in_empty_folder")

STACK = noise((9, 20, 24), np.float32)
PICTURE = STACK[0]


def assert_same_filter(source, with_units, in_pixels, *options, read=read_image):
    suffix = Path(source).suffix
    result = run_filter(source, "units" + suffix, "-v", *options, weights=with_units)
    run_filter(source, "pixels" + suffix, weights=in_pixels)
    np.testing.assert_allclose(read("units" + suffix), read("pixels" + suffix), atol=1e-3)
    return re.search(r"spacing (.*)", result.stderr)[1]


def write_imagej(name, steps, pixels=STACK, unit="um"):
    metadata = {"axes": "ZYX"[-pixels.ndim :], "unit": unit, "spacing": steps[2]}
    resolution = 1 / steps[0], 1 / steps[1]
    tifffile.imwrite(name, pixels, imagej=True, resolution=resolution, metadata=metadata)


@pytest.mark.parametrize(("unit", "size"), [("micron", 1), ("\\u00B5m", 1), ("nm", 1000)])
def test_imagej(unit, size):
    write_imagej("in.tif", np.multiply([0.1, 0.2, 0.4], size), unit=unit)
    shown = assert_same_filter("in.tif", "gaussian:0.2um,0.2um,0.2um", "gaussian:2,1,0.5")
    assert shown == "0.1um,0.2um,0.4um"
    assert_same_filter("in.tif", "gaussian:200nm", "gaussian:2,1")


def test_ome():
    sizes = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 200, "PhysicalSizeYUnit": "nm"}
    sizes |= {"PhysicalSizeZ": 0.4, "PhysicalSizeZUnit": "µm", "axes": "ZYX"}
    tifffile.imwrite("in.tif", STACK, ome=True, resolution=(9e4, 9e4), metadata=sizes)
    assert_same_filter("in.tif", "gaussian:0.2um,0.2um,0.2um", "gaussian:2,1,0.5")
    assert_same_filter("in.tif", "gaussian:0.2um", "gaussian:2,1")


def test_ome_images_of_two_spacings_need_the_option():
    with tifffile.TiffWriter("in.tif", ome=True) as file:
        for size in 0.1, 0.2:
            file.write(PICTURE, metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    assert "--spacing" in refusal("in.tif", output="out.tif", weights="box:1um", status=2)


def test_a_resolution_counts_only_if_it_was_measured():
    tifffile.imwrite("in.tif", PICTURE, resolution=(1e5, 5e4), resolutionunit="centimeter")
    assert_same_filter("in.tif", "gaussian:0.2um", "gaussian:2,1")
    tifffile.imwrite("in.tif", PICTURE, resolution=(300, 300), resolutionunit="inch")
    assert "--spacing" in refusal("in.tif", output="out.tif", weights="gaussian:1mm", status=2)


@pytest.mark.parametrize(
    ("crs", "terms", "length"),
    [
        ("EPSG:32633", (30, 0, 0, -60), "60m"),
        ("EPSG:32633", (18, 48, 24, -36), "0.06km"),
        ("EPSG:2263", (10, 0, 0, -20), f"{20 * 1200 / 3937}m"),
        ("EPSG:4326", (1 / 3600, 0, 0, -2 / 3600), "2arcsec"),
    ],
    ids=["metres", "turned", "feet", "degrees"],
)
def test_a_map(crs, terms, length):
    require_gdal()
    maps = pytest.importorskip("map_files")
    transform = maps.rasterio.Affine(*terms[:2], 10, *terms[2:], 50)
    maps.write_map(STACK[:1], crs=crs, transform=transform)
    assert_same_filter("in.tif", f"gaussian:{length}", "gaussian:2,1")
    if crs == "EPSG:4326":
        message = refusal("in.tif", output="out.tif", weights="box:90m", status=2)
        assert "arcsec" in message and "latitude 50, that is --spacing 19.9m,61.8m" in message
        assert_same_filter("in.tif", "gaussian:60m", "gaussian:2,1", "--spacing", "30m,60m")


SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN"}
ARCSEC = 1 / 3600


@pytest.mark.parametrize(
    "cards",
    [
        SKY | {"CDELT1": -ARCSEC, "CDELT2": 2 * ARCSEC, "CROTA2": 30},
        SKY | {"CD1_1": 0.6 * ARCSEC, "CD2_1": 0.8 * ARCSEC, "CD1_2": -2 * ARCSEC},
        SKY | {"PC1_1": -ARCSEC, "PC2_2": 2 * ARCSEC},
        {"CDELT1": 2, "CDELT2": 2, "PC1_1": 0.5, "CUNIT1": "arcsec", "CUNIT2": "arcsec"},
        {"SECPIX1": 1.0, "SECPIX2": 2.0},
    ],
    ids=["cdelt", "cd", "pc", "cunit", "camera"],
)
def test_the_sky(cards):
    fits = pytest.importorskip("astropy.io.fits")
    fits.writeto("in.fits", PICTURE, fits.Header(cards))
    shown = assert_same_filter("in.fits", "gaussian:2arcsec", "gaussian:2,1", read=fits.getdata)
    assert shown == "1arcsec,2arcsec"


def test_each_chip_has_its_own_and_its_errors_follow():
    fits = pytest.importorskip("astropy.io.fits")
    units = [fits.PrimaryHDU()]
    for number in 1, 2:
        header = fits.Header(SKY | {"CDELT1": number * ARCSEC, "CDELT2": number * ARCSEC})
        units.append(fits.ImageHDU(PICTURE, header, name="SCI", ver=number))
        units.append(fits.ImageHDU(abs(PICTURE), name="ERR", ver=number))
    fits.HDUList(units).writeto("in.fits")
    run_filter("in.fits", "out.fits", weights="gaussian:fwhm=6arcsec")
    for number in 1, 2:
        run_filter("in.fits", "pixels.fits", weights=f"gaussian:fwhm={6 / number}")
        for name in "SCI", "ERR":
            actual, expected = (fits.getdata(f, name, number) for f in ("out.fits", "pixels.fits"))
            np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_an_old_header_gives_its_unit_in_a_comment():
    source = outside_data("real") / "test0.fits"
    shown = run_filter(source, "out.fits", "-v", weights="gaussian:fwhm=0.5arcsec").stderr
    assert re.search(r"spacing 0\.091\d*arcsec,0\.091", shown)


def test_a_plain_fits_axis_has_no_unit():
    fits = pytest.importorskip("astropy.io.fits")
    fits.writeto("in.fits", PICTURE, fits.Header({"CDELT1": 1.0, "CDELT2": 1.0}))
    assert "--spacing" in refusal("in.fits", output="out.fits", weights="box:3deg", status=2)


def test_each_file_of_a_batch_has_its_own():
    require_format("tif")
    Path("in").mkdir()
    for number in range(1, 6):
        write_imagej(f"in/{number}.tif", [0.1 * number] * 3, PICTURE)
    write_image("in/none.tif", PICTURE)
    result = conv("apply", "-f", "gaussian:0.6um", "in", "-o", "out/", status=1)
    assert re.search("none.tif: .*--spacing", result.stderr)
    for number in range(1, 6):
        run_filter("in/none.tif", "pixels.tif", weights=f"gaussian:{6 / number}")
        expected = read_image("pixels.tif")
        np.testing.assert_allclose(read_image(f"out/{number}.tif"), expected, atol=1e-3)


def test_the_option_overrules_the_file():
    write_imagej("in.tif", [5, 5, 5])
    assert_same_filter("in.tif", "box:3um,3um,3um", "box:3,3,1", "--spacing", "1um,1um,3um")
    assert "--spacing" in refusal("in.tif", "--spacing", "0.1", status=2)


def test_a_blur_below_a_pixel_gets_a_note():
    write_imagej("in.tif", [5, 5, 5])
    assert "gaussian:0.1um" in run_filter("in.tif", "out.tif", weights="gaussian:0.1um").stderr


@pytest.mark.parametrize("name", ["psf.tif", "psf.fits"])
def test_a_written_filter_keeps_its_weights_and_its_spacing(name):
    require_format(name, "tif")
    psf = ["gaussian:0.1um,0.1um,0.2um", "--spacing", "0.1um,0.1um,0.4um"]
    conv("filters", *psf, "-o", name)
    assert conv("filters", name).stdout == conv("filters", *psf).stdout
    deconvolve = ["deconvolve", "--psf", name, "--iterations", 1, "in.tif", "-o", "out.tif"]
    write_imagej("in.tif", [0.1, 0.1, 0.4], abs(STACK))
    conv(*deconvolve)
    write_imagej("in.tif", [0.1, 0.1, 0.2], abs(STACK))
    message = conv(*deconvolve, status=1).stderr
    assert "0.1um,0.1um,0.2um" in message and "0.1um,0.1um,0.4um" in message
    conv(*deconvolve, *psf[1:])


def test_fiji_reads_a_written_filter():
    require_format("tif")
    conv("filters", "box:3,3,3", "--spacing", "50nm,100nm,0.3um", "-o", "psf.tif")
    with tifffile.TiffFile("psf.tif") as file:
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (0.3, "micron")
        assert file.pages[0].resolution == pytest.approx((20, 10))
        np.testing.assert_allclose(file.asarray(), np.full((3, 3, 3), 1 / 27))
    assert ".tif" in conv("filters", "box:3", "-o", "psf.png", status=2).stderr


def test_a_filter_from_several_images_says_which():
    fits = pytest.importorskip("astropy.io.fits")
    require_format("fits")
    chips = [fits.ImageHDU(np.full((1, 2), value), name="PSF1") for value in (1.0, 2.0)]
    fits.HDUList([fits.PrimaryHDU(), *chips]).writeto("two.fits")
    result = conv("filters", "two.fits")
    assert result.stdout == "1 1\n"
    assert "holds 2 images, and the filter is image 1" in result.stderr
