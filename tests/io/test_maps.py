"""Maps keep their place, their holes and their bands, as rasterio sees them."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import assert_same, filtered, refusal, require_gdal, run_filter, write_image
from map_files import (
    HEIGHTS,
    NORTH_UP,
    assert_same_map,
    assert_same_samples,
    facts,
    new_map,
    open_map,
    rasterio,
    samples,
    with_void,
    write_map,
)
from PIL import ImageCms
from support import noise, outside_data

NODATA_TAG, PIXEL_SCALE_TAG, TIE_POINT_TAG = 42113, 33550, 33922


@pytest.fixture(autouse=True)
def with_gdal(in_empty_folder):
    require_gdal()
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True):
        yield


@pytest.mark.parametrize("name", ["goes", "cog_no_offest", "geo-5b", "float_raster_with_nodata"])
def test_public_maps(name):
    source = outside_data("real") / f"{name}.tif"
    run_filter(source, "out.tif", "--type", "same")
    assert facts("out.tif") == facts(source)
    is_jpeg = structure(source)[1].get("COMPRESSION", "").endswith("JPEG")  # decoders differ
    assert_same_samples(samples("out.tif"), samples(source), 12 if is_jpeg else 0)


@pytest.mark.parametrize(
    "options",
    [{}, {"interleave": "band"}, {"bigtiff": "yes", "endianness": "big"}, {"compress": "lzw"}],
    ids=str,
)
def test_tags_stay_in_place_but_statistics_go(options):
    with new_map(nodata=0, **options) as file:
        file.write(HEIGHTS)
        file.update_tags(SENSOR="radar")
        file.update_tags(1, STATISTICS_MEAN="7", POLARITY="HV")
        file.descriptions, file.scales = ("near", "far"), (0.5, 2)
        file.units = ("m", "K")
        file.update_tags(ns="SURVEY", PASS="3")
    before = facts("in.tif")
    assert run_filter("in.tif", "in.tif", weights="gaussian:1").stderr == ""
    assert facts("in.tif") == before
    with rasterio.open("in.tif") as file:
        assert (file.tags()["SENSOR"], file.tags(1)) == ("radar", {"POLARITY": "HV"})
        assert (file.descriptions, file.scales) == (("near", "far"), (0.5, 2))
        assert (file.units, file.tags(ns="SURVEY")) == (("m", "K"), {"PASS": "3"})


@pytest.mark.parametrize(("dtype", "nodata"), [("i2", -9999), ("f4", -3.4e38), ("f8", np.nan)])
def test_voids_stay_declared_and_enter_no_sum(dtype, nodata):
    write_map(with_void(500, nodata, dtype), nodata=nodata)
    run_filter("in.tif", "out.tif", weights="gaussian:2")
    result = samples("out.tif")
    assert_same(result.mask, samples("in.tif").mask)
    np.testing.assert_allclose(result.compressed(), 500, rtol=1e-5)


def assert_flat_around_void(level, *options):
    """The void is whatever GDAL masks."""
    run_filter("in.tif", "out.tif", *options, weights="gaussian:2")
    void = samples("in.tif").mask
    assert void.any()
    assert_same_samples(
        samples("out.tif"), np.ma.array(np.full(void.shape, level), mask=void), 1e-3
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-3.40282e+38", np.finfo("f4").min),
        ("-1.#INF", -np.inf),
        ("1.#QNAN", np.nan),
        ("-9999,5", -9999.5),
        ("-9999", np.nextafter(np.float32(-9999), np.float32(0))),
    ],
)
def test_nodata_as_other_programs_spell_it(text, value):
    tifffile.imwrite("in.tif", with_void(1, value, "f4")[0], extratags=[(NODATA_TAG, "s", 0, text)])
    assert_flat_around_void(1)


@pytest.mark.parametrize(
    ("options", "nodata"),
    [({"nbits": 4}, 15), ({"nbits": 2}, 0), ({"photometric": "miniswhite"}, 200)],
    ids=str,
)
def test_samples_are_taken_as_gdal_gives_them(options, nodata):
    write_map(with_void(3, nodata, "u1"), nodata=nodata, **options)
    assert_flat_around_void(3)
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        assert after.pages[0].photometric == before.pages[0].photometric


def test_a_colour_may_stand_for_missing():
    bands = with_void(7, 0, "u1", count=3)
    bands[0] = 7
    with new_map(bands) as file:
        file.write(bands)
        file.update_tags(NODATA_VALUES="7 0 0")
    assert_flat_around_void(7)


def test_the_mask_overrules_the_nodata_value():
    write_map(bands := with_void(9, 200, "u1"), nodata=9, mask=bands[0] == 9)
    assert_flat_around_void(9)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nan_is_missing_though_nothing_is_declared(dtype):
    write_map(bands := with_void(5, np.nan, dtype))
    run_filter("in.tif", "out.tif", weights="gaussian:2")
    assert facts("out.tif") == facts("in.tif")
    np.testing.assert_allclose(samples("out.tif"), bands, rtol=1e-6)


@pytest.mark.parametrize("weights", ["identity", "box:3"])
def test_nan_beside_a_nodata_value_stays_nan(weights):
    bands = with_void(5, 0, "f4")
    bands[0, 30, 30] = np.nan
    run_filter(write_map(bands, nodata=0), "out.tif", weights=weights)
    np.testing.assert_allclose(samples("out.tif").data, bands, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_every_type_keeps_its_samples_and_its_nodata(dtype):
    pixels = noise((20, 30), dtype) // (1 if dtype[1] < "8" else 4096)
    tifffile.imwrite("in.tif", pixels, extratags=[(NODATA_TAG, "s", 0, "7")])
    assert_same(filtered("in.tif", "out.tif", "--type", "same"), pixels)
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].tags[NODATA_TAG].value == "7"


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


@pytest.mark.parametrize("comes_first", [True, False])
@pytest.mark.parametrize("place", [{"nodata": 0}, {"crs": None, "transform": None}], ids=str)
@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_classes_become_colours_and_their_nodata_a_mask(comes_first, place):
    colours = {0: (0, 100, 0), 11: (200, 0, 0), 41: (0, 100, 0)}
    with new_map(bands := np.uint8([[[11, 41, 0]]]), **place) as file:
        steps = [lambda: file.write_colormap(1, colours), lambda: file.write(bands)]
        for step in steps if comes_first else steps[::-1]:
            step()
    run_filter("in.tif", "out.tif", weights="box:3")
    rest = [[100, 50, 0], [None] * 3] if "nodata" in place else [[67, 67, 0], [0, 100, 0]]
    assert samples("out.tif")[:, 0].T.tolist() == [[133, 33, 0], *rest]
    run_filter("in.tif", "in.tif", status=1)


def test_alpha_still_masks_where_the_result_is_floats():
    bands = with_void(255, 0, "u1", count=4)
    run_filter(write_map(bands, photometric="rgb", alpha="yes"), "out.tif", "--type", "f32")
    assert_same_samples(samples("out.tif")[:3], samples("in.tif")[:3])
    assert_same(samples("out.tif").data[3], np.float32(bands[3]))


@pytest.mark.parametrize("driver", ["GTiff", "COG"])
def test_a_profile_and_xmp_stay(driver):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tags = [(34675, "B", len(profile), profile), (700, "B", 8, b"<a>b</a>")]
    write_image("plain.tif", noise((9, 9, 3), "u1"), extratags=[*tags, (NODATA_TAG, "s", 0, "0")])
    rasterio.shutil.copy("plain.tif", "in.tif", driver)
    run_filter("in.tif", "out.tif")
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        for tag in 34675, 700:
            assert after.pages[0].tags[tag].value == before.pages[0].tags[tag].value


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


def test_a_negative_pixel_height_is_read_as_gdal_reads_it():
    tags = [(PIXEL_SCALE_TAG, "d", 3, (30, -20, 0)), (TIE_POINT_TAG, "d", 6, (0, 0, 0, 90, 80, 0))]
    tifffile.imwrite("in.tif", HEIGHTS[0], extratags=tags)
    run_filter("in.tif", "out.tif", "--mode", "valid", weights="box:5,3")
    assert facts("out.tif")[1] == facts("in.tif")[1] * rasterio.Affine.translation(2, 1)


def test_a_sensor_model_moves_too():
    model = {
        f"{name}_{part}": "9"
        for name in ["HEIGHT", "LAT", "LONG", "LINE", "SAMP"]
        for part in ("OFF", "SCALE")
    }
    model |= {
        f"{name}_{part}_COEFF": " ".join("1" * 20)
        for name in ("LINE", "SAMP")
        for part in ("NUM", "DEN")
    }
    with new_map() as file:
        file.write(HEIGHTS)
        file.update_tags(ns="RPC", **model)
    run_filter("in.tif", "out.tif", "--mode", "valid", weights="box:5,3")
    with open_map("out.tif") as file:
        assert (file.rpcs.samp_off, file.rpcs.line_off, file.rpcs.lat_off) == (7, 8, 9)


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


def structure(path):
    """Without the layout, since new releases of GDAL call any small tiled file a COG."""
    with open_map(path) as file:
        items = file.tags(ns="IMAGE_STRUCTURE")
        items.pop("LAYOUT", None)
        return file.block_shapes, items, file.overviews(1)


def is_cog(path):
    return b"LAYOUT=IFDS_BEFORE_DATA" in Path(path).read_bytes()[:200]


@pytest.mark.parametrize(
    "options",
    [
        {"blockysize": 7},
        {"tiled": True, "blockxsize": 64, "blockysize": 16, "compress": "zstd", "predictor": 2},
        {
            "tiled": True,
            "blockxsize": 16,
            "blockysize": 32,
            "compress": "lzw",
            "interleave": "band",
        },
        {"compress": "packbits", "blockysize": 16},
        {"compress": "lerc", "blockysize": 16},
        {"compress": "deflate", "predictor": 3, "dtype": "float32", "blockysize": 8},
    ],
    ids=str,
)
def test_tiling_and_lossless_compression_stay(options):
    write_map(HEIGHTS.astype(options.get("dtype", "u2")), **options)
    run_filter("in.tif", "out.tif")
    assert structure("out.tif") == structure("in.tif")
    assert_same_map("out.tif", "in.tif")
    run_filter("in.tif", "out.tif", "--compression", "none")
    assert "COMPRESSION" not in structure("out.tif")[1]


@pytest.mark.parametrize(
    "options", [{"compress": "jpeg", "photometric": "ycbcr"}, {"compress": "webp"}]
)
def test_lossy_compression_becomes_lossless(options):
    write_map(np.full((3, 32, 32), 90, "u1"), tiled=True, blockxsize=16, blockysize=16, **options)
    run_filter("in.tif", "out.tif")
    assert structure("out.tif")[1]["COMPRESSION"] == "DEFLATE"
    assert_same_samples(samples("out.tif"), samples("in.tif"), 1)


@pytest.mark.parametrize("missing", ["none", "nodata", "mask"])
@pytest.mark.parametrize("kind", ["internal", "external", "cog"])
def test_overviews_are_rebuilt_from_the_result(kind, missing):
    bands = np.full((2, 300, 280), 40, "u1")
    bands[:, :64, :64] = 40 if missing == "none" else 0
    how = {"none": {}, "nodata": {"nodata": 0}, "mask": {"mask": bands[0] > 0}}[missing]
    if kind == "cog":
        write_map(bands, "plain.tif", **how)
        rasterio.shutil.copy("plain.tif", "in.tif", "COG", blocksize=128, compress="deflate")
        os.remove("plain.tif")
    else:
        write_map(bands, tiled=True, blockxsize=128, blockysize=128, compress="lzw", **how)
        with rasterio.Env(TIFF_USE_OVR=kind == "external"), rasterio.open("in.tif", "r+") as file:
            file.build_overviews([2, 4])
    assert Path("in.tif.ovr").exists() == (kind == "external")
    before = structure("in.tif")
    assert run_filter("in.tif", "in.tif", "--scale", 2).stderr == ""
    assert (os.listdir(), structure("in.tif")) == (["in.tif"], before)
    assert is_cog("in.tif") or kind != "cog"
    expected = np.ma.masked_equal(2 * bands[:, ::4, ::4], 0)
    assert_same_samples(samples("in.tif", overview_level=1), expected)


@pytest.mark.parametrize("driver", ["GTiff", "COG"])
def test_a_map_goes_through_pipes(driver):
    rasterio.shutil.copy(write_map(path="plain.tif", nodata=7), "in.tif", driver)
    piped = run_filter("-", "-", input=Path("in.tif").read_bytes(), text=False)
    Path("out.tif").write_bytes(piped.stdout)
    assert_same_map("out.tif", "in.tif")
    assert (structure("out.tif")[1], is_cog("out.tif")) == (structure("in.tif")[1], driver == "COG")


def test_maps_and_plain_tiffs_share_a_parallel_batch():
    Path("in").mkdir()
    for number in range(12):
        write_map(HEIGHTS + number, f"in/map{number}.tif", driver=["GTiff", "COG"][number % 2])
        write_image(f"in/plain{number}.tif", HEIGHTS[0] + number, compression="zlib")
    run_filter("in", "out/", "--threads", 4)
    assert sorted(os.listdir("out")) == sorted(os.listdir("in"))
    for name in os.listdir("in"):
        assert_same_map(f"out/{name}", f"in/{name}")


def test_each_page_keeps_its_own_place():
    write_map(HEIGHTS[:1])
    write_map(with_void(8, 3, "u1"), nodata=3, crs="EPSG:4326", append_subdataset=True)
    run_filter("in.tif", "out.tif")
    for page in 1, 2:
        assert_same_map(f"GTIFF_DIR:{page}:out.tif", f"GTIFF_DIR:{page}:in.tif")


def test_a_stack_with_nodata_stays_a_stack():
    stack = with_void(60, 0, "u2", count=6).reshape(3, 2, 40, 50)
    tifffile.imwrite("stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    run_filter("stack.tif", "in.tif", "--nodata", 0)
    assert_same(filtered("in.tif", "out.tif", weights="box:3,3,3"), stack)
    assert_same(tifffile.memmap("out.tif"), stack)


@pytest.mark.parametrize("void", [False, True])
def test_floats_give_up_an_integer_only_for_a_void(void):
    write_map(with_void(255, np.nan if void else 255, np.float32))
    run_filter("in.tif", "out.tif", "--type", "u8")
    assert facts("out.tif")[2] == (255 if void else None)
    assert samples("out.tif").max() == 255 - void


def test_tags_that_gdal_drops_are_named():
    place = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
    others = [(33723, "B", 8, b"\x1c\x02\x78\x00\x03abc"), (65000, "s", 0, "gain=3")]
    tifffile.imwrite("in.tif", HEIGHTS[0], extratags=[*place, (269, "s", 0, "sheet 4")])
    assert run_filter("in.tif", "in.tif").stderr == ""
    tifffile.imwrite("in.tif", HEIGHTS[0], extratags=place + others)
    assert "the IPTC data, the text of tag 65000" in run_filter("in.tif", "out.tif").stderr
    assert "not replaced" in run_filter("in.tif", "in.tif", status=1).stderr
