"""A second OpenCL implementation, which reads the standard otherwise than PoCL does."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from support import conv, noise, run_native

DRIVER = Path("/etc/OpenCL/vendors/rusticl.icd")


@pytest.fixture(autouse=True)
def only_rusticl(monkeypatch, in_empty_folder):
    if not DRIVER.exists():
        pytest.skip("Mesa's rusticl is not installed")
    Path("vendors").mkdir()
    Path("vendors", DRIVER.name).symlink_to(DRIVER)
    monkeypatch.setenv("OCL_ICD_VENDORS", f"{Path.cwd()}/vendors/")
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    monkeypatch.setenv("RUSTICL_ENABLE", "llvmpipe")
    if "llvmpipe" not in conv("devices").stdout:
        pytest.skip("rusticl has no CPU device here")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_apply(dtype):
    image = noise((45, 67), dtype)
    tifffile.imwrite("in.tif", image)
    conv("apply", "-b", "opencl", "-f", "box:3", "--type", "f32", "in.tif", "-o", "out.tif")
    expected = ndimage.uniform_filter(image.astype(float), 3, mode="nearest")
    np.testing.assert_allclose(tifffile.imread("out.tif"), expected, rtol=0, atol=2e-5 * 255)


def test_hand_in():
    run_native("test_host_fe")


@pytest.mark.thorough
def test_conformance():
    run_native("test_conformance", "opencl", "--cases", 1, "--type", "f32", "--work", 20000)
