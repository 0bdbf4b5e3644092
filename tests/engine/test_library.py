"""The C tests of the library, of the hand-in and of the GPU layer."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import conv, is_opencl_on_a_cpu, require_backend, require_tool, run_native

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_the_interface_keeps_its_promises(backend):
    run_native("test_library", backend, build="asan")


def test_forks_loops_and_broken_kernels(backend):
    run_native("test_hosts", backend)


@pytest.mark.parametrize("name", [pytest.param("opencl", marks=pytest.mark.slow), "cuda"])
def test_a_gpu_runs_during_a_build_and_corrects_wrong_prices(name, tmp_path):
    require_backend(name)
    pocl = str(Path(os.environ["XDG_CACHE_HOME"], "pocl/kcache"))
    run_native("test_gpu_choices", name, XDG_CACHE_HOME=str(tmp_path), POCL_CACHE_DIR=pocl)


def test_plans_run_at_once_under_tsan():
    run_native("test_library", "cpu", build="tsan")


def test_a_german_locale_changes_nothing(backend, tmp_path):
    require_tool("localedef")
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("the locales package is not installed")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8"], check=True)
    run_native("test_library", backend, LOCPATH=str(tmp_path), LC_ALL="de_DE.UTF-8")


def test_failed_calls_are_reported_and_leave_the_plan_usable(backend):
    run_native("test_failures", backend, build="asan")


@pytest.mark.parametrize("build", ["release", "asan"])
def test_host_fe_agrees_with_serial_conv(build):
    require_backend("opencl")
    run_native("test_host_fe", build=build)


@pytest.mark.parametrize("program", ["test_tensor_weights", "test_half_weights"])
def test_weights_for_tensor_cores_keep_the_bound(program):
    run_native(program, build="asan")


@pytest.mark.thorough
@pytest.mark.parametrize("nvrtc", os.environ.get("CONV_TEST_NVRTC", "").split(":"))
def test_cuda_kernels_compile(nvrtc):
    assert "NVRTC" in run_native("test_cuda_builds", *filter(None, [nvrtc]))


@pytest.mark.parametrize("program", ["test_terms", "test_verify", "test_fft", "test_measured_psf"])
def test_the_parts_of_the_arithmetic(program):
    run_native(program)


def test_random_plans_agree_with_the_definition(backend):
    run_native("test_stages", backend, {"opencl": 120, "cpu": 1000}.get(backend, 300))


def test_random_plans_are_clean_under_asan():
    run_native("test_stages", "cpu", 200, build="asan")


def test_a_long_run_tells_its_progress_and_can_be_cancelled(backend):
    if is_opencl_on_a_cpu(backend):
        pytest.skip("a CPU behind OpenCL takes seconds over each tile of so long a run")
    run_native("test_progress", backend)


def test_cuda_images_on_the_callers_streams():
    require_backend("cuda")
    run_native("test_cuda_streams")


def test_the_kernel_cache_survives_damage_and_races(tmp_path):
    run_native("test_cache", build="asan", XDG_CACHE_HOME=str(tmp_path / "new" / "cache"))


@pytest.mark.parametrize("name", ["opencl", "cuda"])
def test_a_damaged_cache_is_rebuilt(name, tmp_path, monkeypatch):
    require_backend(name)
    if is_opencl_on_a_cpu(name):
        pytest.skip("conv keeps no kernels for OpenCL on a CPU")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    bench = ["bench", "-b", name, "-f", "sharpen", "--size", "256x256"]
    conv(*bench)
    entries = {entry: entry.read_bytes() for entry in (tmp_path / "conv").iterdir()}
    assert entries
    for entry, content in entries.items():
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[-100:] ^= 0xFF
        entry.write_bytes(damaged.tobytes())
        entries[entry] = damaged.tobytes()
    conv(*bench)
    assert all(entry.read_bytes() != damaged for entry, damaged in entries.items())
