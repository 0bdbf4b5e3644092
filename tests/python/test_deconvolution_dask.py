"""A Dask array is deconvolved lazily and block by block, as the whole would be."""

import libconv
import numpy as np
import pytest
from scipy import ndimage

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


def observe(shape, psf, sky=0):
    """Patches of tissue and a few beads, with the noise of counting."""
    random = np.random.default_rng(1)
    tissue = ndimage.gaussian_filter(random.normal(size=shape), 3) > 0.01
    scene = 5 + 300.0 * tissue + 3000 * (random.random(shape) < 0.001)
    light = libconv.apply(scene, psf, normalize=True)
    return (random.poisson(light) - sky).astype("float32")


def assert_agree(found, whole):
    assert found.dtype == whole.dtype
    np.testing.assert_allclose(found, whole, rtol=0, atol=1e-3 * np.nanmax(whole))


@pytest.mark.parametrize(
    ("psf", "iterations"),
    [
        ("gaussian:1.5", "auto"),
        ("gaussian:1.5", 200),
        ("disk:3", 50),
        ("motion:7,30", 30),
        ("airy:3", 30),
    ],
)
def test_blocks_leave_no_seam(psf, iterations):
    image = observe((60, 1500), psf, sky=20)
    image[20:30, 740:760] = np.nan
    sizes = []

    def follow(_key, result, *_):
        sizes.append(getattr(result, "shape", ()))

    lazy = libconv.deconvolve(da.from_array(image, (30, 250)), psf, iterations, background=2)
    assert lazy.chunks == ((30, 30), (250,) * 6)
    with dask.callbacks.Callback(posttask=follow):
        blocks = dask.compute(*lazy.to_delayed().ravel(), scheduler="synchronous")
    found = np.block([list(blocks[:6]), list(blocks[6:])])
    assert_agree(found, libconv.deconvolve(image, psf, iterations, background=2))
    assert iterations == "auto" or max(shape[-1] for shape in sizes if len(shape) == 2) < 1500


def test_nothing_is_read_before_it_is_asked_for():
    def fail(_block):
        raise LookupError

    array = da.zeros((2, 4000, 4000), chunks=(1, 500, 500)).map_blocks(
        fail, meta=np.empty((0,) * 3)
    )
    lazy = libconv.deconvolve(array, ["gaussian:1", "gaussian:2"], axes=(1, 2), background=[1, 2])
    assert (lazy.shape, lazy.chunks) == (array.shape, array.chunks)


def test_a_large_volume_takes_one_count_from_a_part(monkeypatch, caplog):
    monkeypatch.setattr("libconv._deconvolve_dask.MOST_SEARCHED_SAMPLES", 30000)
    image = observe((100, 900), "gaussian:1")
    with caplog.at_level("INFO", "libconv"):
        found = libconv.deconvolve(da.from_array(image, (100, 300)), "gaussian:1").compute()
    (record,) = caplog.records
    assert_agree(found, libconv.deconvolve(image, "gaussian:1", record.args[0]))


def test_from_zarr_to_zarr_on_a_cluster(tmp_path):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr")
    psf = "gaussian:1,1,1"
    volume = observe((12, 32, 600), psf).astype("uint16")
    da.from_array(volume, (12, 32, 150)).to_zarr(str(tmp_path / "in.zarr"))
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster),
    ):
        lazy = libconv.deconvolve(da.from_zarr(str(tmp_path / "in.zarr")), psf, backend="cpu")
        lazy.to_zarr(str(tmp_path / "out.zarr"))
    found = zarr.open_array(str(tmp_path / "out.zarr"), mode="r")
    assert found.chunks == (12, 32, 150)
    assert_agree(found[...], libconv.deconvolve(volume, psf, backend="cpu"))
