"""--step: the samples that are kept, and where each format's own reader then places them."""

import re

import numpy as np
import pytest
import tifffile
from image_files import assert_same, filtered, refusal, require_gdal, run_filter, write_image
from PIL import Image
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")

# Each with the input's x and y under the first sample, for box:5,3.
GRIDS = pytest.mark.parametrize(
    ("step", "mode", "origin"),
    [((2, 2), "same", (0, 0)), ((3, 2), "valid", (2, 1)), ((1, 4), "full", (-2, -1))],
)
PLACES = np.array([(0, 0), (5, 1), (2, 4)])


def decimate(source, output, step, mode):
    options = ["--step", ",".join(map(str, step)), "--mode", mode]
    run_filter(source, output, *options, weights="box:5,3")


@pytest.mark.parametrize("memory", ["1G", "128K"])
@pytest.mark.parametrize("name", ["in.png", "in.ppm", "in.tif"])
@pytest.mark.parametrize(("step", "weights"), [("2", "gaussian:1"), ("3,17", "identity")])
def test_every_nth_result_is_kept(name, step, weights, memory):
    write_image(name, noise((100, 61, 3), np.uint8))
    whole = filtered(name, "whole.ppm", "--reproducible", weights=weights)
    options = ["--reproducible", "--verify", "--step", step, "--memory", memory]
    x, y = map(int, (step.split(",") * 2)[:2])
    assert_same(filtered(name, "out.ppm", *options, weights=weights), whole[::y, ::x])


@pytest.mark.parametrize("step", ["0", "-2", "1.5", "2,2,2,2", "2x2"])
def test_a_wrong_step_is_refused(step):
    write_image("in.pgm", noise((9, 9), np.uint8))
    assert "--step" in refusal("in.pgm", "--step", step, status=2)


@GRIDS
@pytest.mark.parametrize("placing", ["transform", "gcps", "rpcs"])
def test_a_map_stays_in_place(step, mode, origin, placing):
    require_gdal()
    rasterio = pytest.importorskip("rasterio", minversion="1.3")
    skewed = rasterio.Affine(30, 2, 5e5, -3, -20, 4e6)
    terms = np.eye(20).tolist()
    places = {
        "transform": skewed,
        "gcps": [
            rasterio.control.GroundControlPoint(row, column, *(skewed * (column, row)))
            for column, row in [(0, 0), (30, 0), (0, 20), (30, 20)]
        ],
        "rpcs": rasterio.rpc.RPC(
            0, 1, 40, 0.1, terms[0], terms[2], 9, 10, 8, 0.1, terms[0], terms[1], 14, 15
        ),
    }
    shape = {"width": 31, "height": 20, "count": 1, "dtype": "float32", "crs": "EPSG:32633"}
    with rasterio.open("in.tif", "w", "GTiff", **shape, **{placing: places[placing]}) as file:
        file.write(noise((1, 20, 31), np.float32))
    decimate("in.tif", "out.tif", step, mode)

    def ground(name, pixels):
        with rasterio.open(name) as file:
            place = file.gcps[0] if placing == "gcps" else getattr(file, placing)
        exact = {"RPC_PIXEL_ERROR_THRESHOLD": 1e-6} if placing == "rpcs" else {}
        return rasterio.transform.xy(place, list(pixels[:, 1]), list(pixels[:, 0]), **exact)

    np.testing.assert_allclose(
        ground("out.tif", PLACES), ground("in.tif", PLACES * step + origin), rtol=1e-9
    )


SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 30.0, "CRVAL2": 40.0}
SKY |= {"CRPIX1": 7.5, "CRPIX2": 3.0}
SIZES = {"CDELT1": -0.01, "CDELT2": 0.02}
MATRIX = {"CD1_1": -0.01, "CD1_2": 0.003, "CD2_1": 0.002, "CD2_2": 0.02}
SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 3}
SIP |= {"A_2_0": 0.01, "A_1_1": -0.02, "A_0_2": 0.01, "B_2_1": 0.003, "B_0_2": 0.02}
HEADERS = {
    "rotation": SKY | SIZES | {"CROTA2": 25.0},
    "pc": SKY | SIZES | {"PC1_1": 0.8, "PC1_2": 0.6, "PC2_1": -0.6, "PC2_2": 0.8},
    "pc-alone": SKY | {"PC" + key[2:]: value for key, value in MATRIX.items()},
    "cd": SKY | MATRIX,
    "sip": SKY | MATRIX | SIP,
    "defaults": {"CRVAL1": 3.0, "CRVAL2": 4.0},
}


@GRIDS
@pytest.mark.parametrize("cards", HEADERS)
def test_the_sky_stays_in_place(step, mode, origin, cards):
    fits, wcs = pytest.importorskip("astropy.io.fits"), pytest.importorskip("astropy.wcs")
    fits.writeto("in.fits", noise((20, 31), np.float32), fits.Header(HEADERS[cards]))
    decimate("in.fits", "out.fits", step, mode)
    old, new = (wcs.WCS(fits.getheader(name)) for name in ("in.fits", "out.fits"))
    np.testing.assert_allclose(
        new.all_pix2world(PLACES, 0), old.all_pix2world(PLACES * step + origin, 0), rtol=1e-12
    )


def test_a_cube_takes_its_errors_flags_and_sections_along():
    fits, wcs = pytest.importorskip("astropy.io.fits"), pytest.importorskip("astropy.wcs")
    shape, kept = (7, 10, 12), np.s_[::3, ::2, ::2]
    header = fits.Header({"CRVAL3": 5.0, "CDELT3": 0.5, "CRPIX3": 2.0, "DATASEC": "[4:12,1:10]"})
    flags = noise(shape, np.int16)
    fits.HDUList(
        [
            fits.PrimaryHDU(),
            fits.ImageHDU(noise(shape, np.float32), header, name="SCI"),
            fits.ImageHDU(np.full(shape, 3, np.float32), name="ERR"),
            fits.ImageHDU(flags, name="DQ"),
        ]
    ).writeto("in.fits")
    run_filter("in.fits", "out.fits", "--step", "2,2,3", "--border", "wrap", weights="box:3")
    with fits.open("out.fits") as out:
        np.testing.assert_array_equal(out["DQ"].data, flags[kept])
        np.testing.assert_allclose(out["ERR"].data, np.ones(shape)[kept], rtol=1e-6)
        assert out["SCI"].header["DATASEC"] == "[3:6,1:5]"
        assert wcs.WCS(out["SCI"].header).all_pix2world([(0, 0, 2)], 0)[0, 2] == pytest.approx(7.5)


@pytest.mark.parametrize("weights", ["identity", "box:1,1,3"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_stack_gives_its_new_spacing(kind, weights):
    stack = noise((2, 7, 3, 10, 13), np.uint16)
    labels = [f"page {number}" for number in range(42)]
    metadata = {
        "imagej": {"unit": "um", "spacing": 0.3, "xorigin": 6, "Labels": labels},
        "ome": {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 0.3},
    }[kind] | {"axes": "TZCYX"}
    tifffile.imwrite(
        "in.tif", stack, resolution=(10, 5), metadata=metadata, photometric=1, **{kind: True}
    )
    run_filter("in.tif", "whole.tif", weights=weights)
    run_filter("in.tif", "out.tif", "--step", "2,4,3", weights=weights)
    with tifffile.TiffFile("out.tif") as out:
        assert_same(out.asarray(), tifffile.imread("whole.tif")[:, ::3, :, ::4, ::2])
        density = [np.divide(*out.pages[0].tags[axis + "Resolution"].value) for axis in "XY"]
        assert density == pytest.approx([5, 1.25])
        if kind == "ome":
            sizes = dict(re.findall(r'PhysicalSize(.)="(.*?)"', out.ome_metadata))
            assert sizes == {"X": "0.2", "Y": "0.8", "Z": "0.9"}
        else:
            found = out.imagej_metadata
            assert (found["spacing"], found["xorigin"]) == (0.9, 3)
            assert found["Labels"] == np.reshape(labels, (2, 7, 3))[:, ::3].ravel().tolist()


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp"])
def test_a_picture_prints_at_the_same_size(name):
    exif = Image.Exif()
    exif.update({282: 300.0, 283: 300.0, 296: 2})
    write_image(name, noise((20, 30), np.uint8), dpi=(300, 300), exif=exif.tobytes())
    run_filter(name, name, "--step", "2,3")
    with Image.open(name) as picture:
        assert picture.info["dpi"] == pytest.approx((150, 100), abs=0.1)
        assert name == "a.bmp" or [picture.getexif()[tag] for tag in (282, 283)] == [150, 100]
