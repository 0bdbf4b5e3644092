"""Maps keep their place, their holes and their bands, as rasterio sees them."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import assert_same, filtered, refusal, require_format, run_filter
from support import noise, outside_data

rasterio = pytest.importorskip("rasterio")
pytestmark = pytest.mark.filterwarnings("ignore:Dataset has no geotransform")

NORTH_UP = rasterio.Affine(30, 0, 440000, 0, -20, 5100000)
HEIGHTS = noise((2, 40, 50), np.uint16) // 2 + 1


@pytest.fixture(autouse=True)
def with_tiff(in_empty_folder):
    require_format("tif")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True):
        yield


def new_map(bands=HEIGHTS, **options):
    count, height, width = bands.shape
    options = {"crs": "EPSG:32633", "transform": NORTH_UP, "dtype": bands.dtype} | options
    return rasterio.open("in.tif", "w", "GTiff", width, height, count, **options)


def write_map(bands=HEIGHTS, **options):
    with new_map(bands, **options) as file:
        file.write(bands)


def facts(path):
    with rasterio.open(path) as file:
        return file.crs, file.transform, file.nodata, file.dtypes, file.mask_flag_enums


def samples(path):
    with rasterio.open(path) as file:
        return file.read(masked=True)


def assert_same_map(actual, expected, tolerance=0):
    assert facts(actual) == facts(expected)
    after, before = samples(actual), samples(expected)
    assert_same(np.ma.getmaskarray(after), np.ma.getmaskarray(before))
    np.testing.assert_allclose(after.filled(0), before.filled(0), atol=tolerance)


@pytest.mark.parametrize("name", ["goes", "cog_no_offest", "geo-5b", "float_raster_with_nodata"])
def test_public_maps(name):
    source = outside_data("real") / f"{name}.tif"
    run_filter(source, "out.tif", "--type", "same")
    assert_same_map("out.tif", source)


@pytest.mark.parametrize(
    "options",
    [{}, {"interleave": "band"}, {"bigtiff": "yes", "endianness": "big"}, {"compress": "lzw"}],
    ids=str,
)
def test_tags_stay_in_place_but_overviews_and_statistics_go(options):
    with new_map(nodata=0, **options) as file:
        file.write(HEIGHTS)
        file.update_tags(SENSOR="radar")
        file.update_tags(1, STATISTICS_MEAN="7", POLARITY="HV")
        file.descriptions, file.scales = ("near", "far"), (0.5, 2)
        file.build_overviews([2, 4])
    before = facts("in.tif")
    assert run_filter("in.tif", "in.tif", weights="gaussian:1").stderr == ""
    assert facts("in.tif") == before
    with rasterio.open("in.tif") as file:
        assert (file.tags()["SENSOR"], file.tags(1)) == ("radar", {"POLARITY": "HV"})
        assert (file.descriptions, file.scales) == (("near", "far"), (0.5, 2))
        assert file.overviews(1) == []


@pytest.mark.parametrize(("dtype", "nodata"), [("i2", -9999), ("f4", -3.4e38), ("f8", np.nan)])
def test_voids_stay_declared_and_enter_no_sum(dtype, nodata):
    bands = np.full((1, 40, 50), 500, dtype)
    bands[:, 10:20, 5:30] = nodata
    write_map(bands, nodata=nodata)
    run_filter("in.tif", "out.tif", weights="gaussian:2")
    result = samples("out.tif")
    assert_same(result.mask, samples("in.tif").mask)
    np.testing.assert_allclose(result.compressed(), 500, rtol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_mask_is_honoured_and_carried(count):
    is_valid = noise((40, 51), np.uint8) > 60
    with new_map(bands := np.uint8([np.where(is_valid, 80, 255)] * count), tiled=True) as file:
        file.write(bands)
        file.write_mask(is_valid)
    run_filter("in.tif", "out.tif", weights="gaussian:1")
    assert_same_map("out.tif", "in.tif")
    run_filter("in.tif", "out.tif", "--missing", "fill", weights="gaussian:1")
    assert_same(samples("out.tif").filled(0), np.full_like(bands, 80))
    run_filter("in.tif", "out.tif", "--nodata", "none")
    assert_same(samples("out.tif").filled(0), bands)


@pytest.mark.parametrize("nodata", [None, 7])
@pytest.mark.parametrize("options", [{"tiled": True, "blockxsize": 16}, {"interleave": "band"}])
def test_sparse_blocks_are_nodata_or_zero(nodata, options):
    with new_map(nodata=nodata, sparse_ok=True, blockysize=16, **options) as file:
        file.write(HEIGHTS[:, :16, :16], window=((16, 32), (16, 32)))
    with tifffile.TiffFile("in.tif") as file:
        assert 0 in file.pages[0].dataoffsets
    run_filter("in.tif", "out.tif")
    assert_same_map("out.tif", "in.tif")


def test_a_palettes_nodata_becomes_a_mask():
    with new_map(bands := np.uint8([[[1, 2, 0]]]), nodata=0) as file:
        file.write(bands)
        file.write_colormap(1, {0: (9, 9, 9), 1: (200, 0, 0), 2: (0, 100, 0)})
    run_filter("in.tif", "out.tif", weights="box:3")
    assert samples("out.tif")[:, 0].T.tolist() == [[133, 33, 0], [100, 50, 0], [None] * 3]


def test_alpha_among_the_bands_keeps_its_label():
    labels = ["gray", "undefined", "alpha", "undefined"]
    with new_map(bands := noise((4, 5, 6), np.uint16)) as file:
        file.colorinterp = [rasterio.enums.ColorInterp[label] for label in labels]
        file.write(bands)
    run_filter("in.tif", "out.tif")
    with rasterio.open("out.tif") as file:
        assert [band.name for band in file.colorinterp] == labels
        assert_same(file.read(), bands)


@pytest.mark.parametrize("transform", [NORTH_UP, NORTH_UP * rasterio.Affine.rotation(30)])
@pytest.mark.parametrize(("mode", "origin"), [("valid", (2, 1)), ("full", (-2, -1))])
def test_the_place_moves_with_the_origin(transform, mode, origin):
    write_map(transform=transform)
    run_filter("in.tif", "out.tif", "--mode", mode, weights="box:5,3")
    assert facts("out.tif")[1].almost_equals(transform * rasterio.Affine.translation(*origin))


def test_control_points_move_too():
    point = rasterio.control.GroundControlPoint
    write_map(transform=None, gcps=[point(0, 0, 5, 9), point(10, 20, 6, 8), point(30, 5, 7, 7)])
    run_filter("in.tif", "out.tif", "--mode", "valid", weights="box:5,3")
    with rasterio.open("out.tif") as file:
        assert [(p.row, p.col, p.x) for p in file.gcps[0]] == [(-1, -2, 5), (9, 18, 6), (29, 3, 7)]


def test_another_format_gets_one_note_and_strip_none():
    write_map(HEIGHTS[:1])
    (note,) = run_filter("in.tif", "out.png").stderr.splitlines()
    assert "PNG cannot hold the input's georeferencing; .tif can" in note
    assert run_filter("in.tif", "out.png", "--strip").stderr == ""


def test_strip_leaves_the_nodata_alone():
    write_map(HEIGHTS[:1], nodata=9)
    assert_same(filtered("in.tif", "out.tif", "--strip"), HEIGHTS[0])
    assert facts("out.tif")[:3] == (None, rasterio.Affine.identity(), 9)


def test_a_map_cut_in_its_mask_is_cut_short():
    with new_map() as file:
        file.write(HEIGHTS)
        file.write_mask(HEIGHTS[0] > 9000)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-20])
    assert "cut short" in refusal("in.tif", output="out.tif")
