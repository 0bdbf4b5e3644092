"""Maps written and read by rasterio, for judging conv."""

import warnings

import numpy as np
import pytest
from image_files import assert_same
from support import noise

rasterio = pytest.importorskip("rasterio")
pytest.importorskip("rasterio.shutil")

NORTH_UP = rasterio.Affine(30, 0, 440000, 0, -20, 5100000)
HEIGHTS = noise((2, 40, 50), np.uint16) // 2 + 1


def new_map(bands=HEIGHTS, path="in.tif", driver="GTiff", **options):
    count, height, width = bands.shape
    options = {"crs": "EPSG:32633", "transform": NORTH_UP, "dtype": bands.dtype} | options
    return rasterio.open(path, "w", driver, width, height, count, **options)


def write_map(bands=HEIGHTS, path="in.tif", mask=None, **options):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), new_map(bands, path, **options) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return path


def open_map(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        return rasterio.open(path, **options)


def facts(path):
    with open_map(path) as file:
        return file.crs, file.transform, file.nodata, file.dtypes, file.mask_flag_enums


def samples(path, **options):
    with open_map(path, **options) as file:
        return file.read(masked=True)


def assert_same_samples(actual, expected, tolerance=0):
    assert_same(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
    np.testing.assert_allclose(actual.filled(0), np.ma.filled(expected, 0), atol=tolerance)


def assert_same_map(actual, expected):
    assert facts(actual) == facts(expected)
    assert_same_samples(samples(actual), samples(expected))


def with_void(level, nodata, dtype, count=1):
    bands = np.full((count, 40, 50), level, dtype)
    bands[:, 10:20, 5:30] = nodata
    return bands
