"""GDAL is loaded only for maps, reads mosaics, and reaches nothing but local files."""

import os
import resource
import select
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from image_files import gdal_library, refusal, require_gdal, run_filter, write_image
from map_files import (
    HEIGHTS,
    NORTH_UP,
    assert_same_map,
    assert_same_samples,
    facts,
    samples,
    with_void,
    write_map,
)
from support import CONV, ROOT, conv, peak_kib


@pytest.fixture(autouse=True)
def with_gdal(in_empty_folder):
    require_gdal()


def source(name, left=0, width=50):
    return f"""<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename>
        <SourceBand>1</SourceBand><SrcRect xOff="0" yOff="0" xSize="{width}" ySize="40"/>
        <DstRect xOff="{left}" yOff="0" xSize="{width}" ySize="40"/></SimpleSource>"""


def write_vrt(path, *bands, attributes="", system="EPSG:32633"):
    listed = "".join(
        f'<VRTRasterBand dataType="UInt16" band="{number}" {attributes}>{band}</VRTRasterBand>'
        for number, band in enumerate(bands, 1)
    )
    transform = ",".join(map(str, NORTH_UP.to_gdal()))
    Path(path).write_text(
        f"""<?xml version="1.0"?>\n<VRTDataset rasterXSize="50" rasterYSize="40"><SRS>{system}</SRS>
        <GeoTransform>{transform}</GeoTransform>{listed}</VRTDataset>"""
    )
    return path


def test_a_mosaic_has_no_seams():
    Path("tiles").mkdir()
    write_map(HEIGHTS[:1, :, :20], "tiles/left.tif")
    write_image("tiles/right.png", HEIGHTS[0, :, 20:])
    write_vrt("tiles/inner.vrt", source("left.tif", 0, 20) + source("right.png", 20, 30))
    write_vrt("in.vrt", source("tiles/inner.vrt"))
    run_filter(write_map(HEIGHTS[:1], "whole.tif"), "expected.tif", weights="gaussian:2")
    run_filter("in.vrt", "out.tif", weights="gaussian:2")
    assert_same_map("out.tif", "expected.tif")
    piped = run_filter(
        "-", "-", weights="gaussian:2", input=Path("in.vrt").read_bytes(), text=False
    )
    assert piped.stdout == Path("out.tif").read_bytes()


def test_a_batch_writes_a_named_mosaic_as_tiff():
    run_filter(write_vrt("in.vrt", source(write_map(path="tile.tif"))), "out/")
    assert_same_samples(samples("out/in.tif"), HEIGHTS[:1])


def test_a_mosaic_is_refused_beside_its_tile_in_place():
    write_vrt("in.vrt", source(write_map(path="tile.tif")))
    before = Path("tile.tif").read_bytes()
    result = conv("apply", "-f", "box:3", "tile.tif", "in.vrt", "-o", "./", status=2)
    assert "in.vrt may draw on tile.tif" in result.stderr
    assert sorted(os.listdir()) == ["in.vrt", "tile.tif"]
    assert Path("tile.tif").read_bytes() == before


def test_bands_with_their_own_nodata_values_keep_their_own_holes():
    write_map(with_void(5, 9, "u2"), "a.tif")
    write_map(with_void(9, 5, "u2")[:, ::-1], "b.tif")
    bands = [
        f"<NoDataValue>{value}</NoDataValue>{source(name)}"
        for name, value in [("a.tif", 9), ("b.tif", 5)]
    ]
    run_filter(write_vrt("in.vrt", *bands), "out.tif", weights="gaussian:2")
    assert_same_samples(samples("out.tif"), samples("in.vrt"), 1e-4)


def test_a_missing_tile_is_an_error():
    assert "gone.tif" in refusal(write_vrt("in.vrt", source("gone.tif")), output="out.tif")


@pytest.fixture
def address():
    """Of a server on this machine, which must have seen no connection when the test ends."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        assert select.select([server], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "/vsicurl/{}",
        "/vsicurl?url={}",
        "/vsicurl_streaming/{}",
        "/vsizip//vsicurl/{}/a.tif",
        "GTIFF_DIR:1:/vsicurl/{}",
        "vrt:///vsicurl/{}",
        "WMS:{}",
        'NETCDF:"{}":a',
    ],
)
def test_a_mosaic_reaches_no_server(address, form):
    write_vrt("inner.vrt", source(form.format(address)).replace('VRT="1"', 'VRT="0"'))
    refusal(write_vrt("in.vrt", source("inner.vrt")), output="out.tif", timeout=20)


def test_a_coordinate_system_reaches_no_server(address):
    write_vrt("in.vrt", source(write_map(path="a.tif")), system=address)
    run_filter("in.vrt", "out.tif", status=None, timeout=20)


def test_sidecars_reach_no_server(address):
    write_map(HEIGHTS[:1])
    item = f'<MDI key="OVERVIEW_FILE">/vsicurl/{address}</MDI>'
    Path("in.tif.aux.xml").write_text(
        f'<PAMDataset><Metadata domain="OVERVIEWS">{item}</Metadata></PAMDataset>'
    )
    run_filter("in.tif", "out.tif", timeout=20)
    assert facts("out.tif")[1] == NORTH_UP
    flags = '<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>'
    mask = Path(write_vrt("in.tif.msk", source(f"/vsicurl/{address}")))
    mask.write_text(mask.read_text().replace("<SRS>", flags + "<SRS>").replace("UInt16", "Byte"))
    assert "only local files" in refusal("in.tif", output="masked.tif", timeout=20)


def test_a_mosaic_runs_no_code():
    band = """<PixelFunctionType>f</PixelFunctionType>
        <PixelFunctionLanguage>Python</PixelFunctionLanguage>
        <PixelFunctionCode>def f(*a, **k): open("ran", "w")</PixelFunctionCode>"""
    band += source(write_map())
    write_vrt("in.vrt", band, attributes='subClass="VRTDerivedRasterBand"')
    refusal("in.vrt", output="out.tif", env=os.environ | {"GDAL_VRT_ENABLE_PYTHON": "YES"})
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["GTIFF_DIR:1:a.tif", "vrt:a.tif", "<VRTDataset>.tif", "%s%n.tif"])
def test_a_name_is_only_a_name(name):
    write_map(HEIGHTS + 1, "a.tif")
    Path(write_map()).rename(name)
    run_filter(name, name)
    assert_same_map(Path(name).rename("out.tif"), write_map())


def test_only_a_map_needs_gdal():
    Path("broken").mkdir()
    Path("broken", gdal_library()).write_text("not a library")
    without = {"env": os.environ | {"LD_LIBRARY_PATH": "broken", "LD_DEBUG": "libs"}}
    for name in "plain.tif", "plain.png":
        assert "gdal" not in run_filter(write_image(name, HEIGHTS[0]), name, **without).stderr
    del without["env"]["LD_DEBUG"]
    Path("plain.pgw").write_text("1\n0\n0\n-1\n0\n0\n")
    for name in write_map(), "plain.png", write_vrt("in.vrt", source("in.tif")):
        assert "libgdal" in refusal(name, output="out.tif", **without)


def write_tall_map(height, driver):
    rows = np.broadcast_to(np.arange(1024, dtype=np.uint16), (1, height, 1024))
    return write_map(rows, driver=driver, nodata=5, compress="zstd", overview_resampling="nearest")


@pytest.mark.parametrize("driver", ["GTiff", "COG"])
def test_ten_times_the_height_takes_no_more_memory(driver):
    """Even the short one is long enough for every thread to have started."""
    short, tall = (
        peak_kib(
            "apply", "-f", "box:3", "-b", "cpu", write_tall_map(height, driver), "-o", "out.tif"
        )
        for height in (8192, 81920)
    )
    assert tall < short + 4096


def test_a_full_disk_is_named_and_leaves_nothing():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    for driver in "GTiff", "COG":
        message = refusal(write_map(driver=driver), output="out.tif", preexec_fn=limit_files)
        assert "File too large" in message
        assert os.listdir() == ["in.tif"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_nothing(number):
    """The mosaic's tile is a named pipe, so conv waits in the middle of its work."""
    os.mkfifo("tile.tif")
    facts_of_tile = (
        '<SourceProperties RasterXSize="50" RasterYSize="40" DataType="UInt16"/><SrcRect'
    )
    write_vrt("in.vrt", source("tile.tif").replace("<SrcRect", facts_of_tile))
    command = [CONV, "apply", "-f", "box:3", "in.vrt", "-o", "out.tif"]
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, **heeding) as process, open("tile.tif", "wb"):
        process.send_signal(number)
        assert process.wait(timeout=20) == -number
    assert sorted(os.listdir()) == ["in.vrt", "tile.tif"]


def test_a_map_with_changed_bytes_never_crashes():
    write_map(HEIGHTS[:, :20, :20], "tiled.tif", nodata=7, driver="COG")
    write_map(HEIGHTS[:1, :9, :9], "masked.tif", mask=HEIGHTS[0, :9, :9] > 9000)
    random = np.random.default_rng(1)
    Path("changed").mkdir()
    for number, name in enumerate(40 * ["tiled.tif", "masked.tif"]):
        data = np.fromfile(name, np.uint8)
        data[random.integers(8, 600, 2)] = random.integers(0, 256, 2)
        data.tofile(f"changed/{number}.tif")
    leaks = {"LSAN_OPTIONS": f"suppressions={ROOT / 'tests/driver-leaks.txt'}:print_suppressions=0"}
    how = {"program": ROOT / "build/asan/conv", "env": os.environ | leaks, "errors": "replace"}
    result = run_filter("changed", "out/", "-b", "cpu", "--memory", "32M", status=1, **how)
    assert all(line.startswith("conv: ") for line in result.stderr.splitlines())
