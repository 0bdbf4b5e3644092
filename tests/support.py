"""Where the programs under test are, and how to run them."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
CONV = ROOT / "conv"
BACKENDS = ["serial", "cpu", "opencl", "cuda"]


def conv(*arguments, status=0, program=CONV, **options):
    """Runs the command and checks its exit status, unless `status` is None.

    A test that needs a format which this build lacks is skipped.
    """
    options.setdefault("text", True)
    options.setdefault("timeout", 300)
    result = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, check=False, **options
    )
    if status == 0 and (
        missing := re.search("this conv was built without \\w+", str(result.stderr))
    ):
        pytest.skip(missing[0])
    if status is not None:
        assert result.returncode == status, result.stderr
    return result


def make(*arguments, cwd=ROOT, status=0):
    """Runs make with the variables of the make that started the tests, but none of its flags."""
    _, separator, variables = os.environ.get("MAKEFLAGS", "").partition("-- ")
    environment = {**os.environ, "MAKEFLAGS": separator + variables}
    return conv("-s", *arguments, program="make", cwd=cwd, status=status, env=environment)


def native_program(name, build="release"):
    """A program from tests/native/, from the release, asan or tsan build."""
    return ROOT / "build" / build / "tests" / "native" / name


@functools.cache
def _why_unavailable(backend):
    result = subprocess.run(
        [native_program("test_open"), backend], capture_output=True, text=True, check=False
    )
    assert result.returncode in (0, 77), result.stderr
    return result.stdout.strip() if result.returncode else None


def require_backend(backend):
    if why := _why_unavailable(backend):
        pytest.skip(why)


@functools.cache
def is_opencl_on_a_cpu(backend):
    return backend == "opencl" and re.search(r"^opencl +\d+\* +CPU", conv("devices").stdout, re.M)


def require_tool(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")


def peak_kib(*arguments):
    """Runs the command, and returns the most memory that its process held."""
    require_tool("time")
    return int(conv("-f", "%M", CONV, *arguments, program="time").stderr.splitlines()[-1])


def outside_data(folder):
    """A folder of the public test images that the project does not ship."""
    if "CONV_TEST_DATA" not in os.environ:
        pytest.skip("CONV_TEST_DATA is not set")
    return Path(os.environ["CONV_TEST_DATA"]) / folder


def noise(shape, dtype, seed=1):
    """Random samples over an integer type's whole range, or floats from -100 to 100."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.uniform(-100, 100, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)


def without_devices(empty_folder):
    """An environment in which OpenCL and CUDA find nothing to run on."""
    hidden = {"OCL_ICD_VENDORS": str(empty_folder), "CUDA_VISIBLE_DEVICES": ""}
    kept = {name: value for name, value in os.environ.items() if name != "OCL_ICD_FILENAMES"}
    return {**kept, **hidden}


def run_native(name, *arguments, build="release", under=(), **variables):
    """Runs a C test, perhaps under another program, and returns what it printed."""
    command = [*under, native_program(name, build), *arguments]
    # NVIDIA's driver maps memory where ASan keeps a guard, and drivers' own leaks are not ours.
    environment = {
        **os.environ,
        "ASAN_OPTIONS": "protect_shadow_gap=0",
        "LSAN_OPTIONS": f"suppressions={ROOT / 'tests/driver-leaks.txt'}:print_suppressions=0",
        **variables,
    }
    result = conv(*command[1:], program=command[0], status=None, env=environment, timeout=900)
    if result.returncode == 77:
        pytest.skip(result.stdout.strip())
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
