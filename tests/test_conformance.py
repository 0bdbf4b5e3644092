"""Every variant of every back end against the definition. CONV_TEST_CASES asks for more cases."""

import os
from pathlib import Path

import pytest
from support import (
    conv,
    is_opencl_on_a_cpu,
    native_program,
    require_backend,
    require_tool,
    run_native,
)

OCLGRIND = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--log", "faults.txt"]
KERNELS = ["general", "rolled", "blocked", "tiled", "separable", "volume", "separable volume"]
KERNELS += ["coarse", "transform"]
FAULTS = ["refuses-all", "refuses-floats", "left-out", "far-samples", "rough-divisor"]
FAULTS += ["spreads-nan", "one-corner", "first-member", "writes-past", "miscounts"]


def cases_for(backend):
    """Twenty meet every border with every count of channels. Where each case is a build, fewer."""
    usual = {"serial": 60, "cpu": 60}.get(backend, 1 if is_opencl_on_a_cpu(backend) else 3)
    return os.environ.get("CONV_TEST_CASES", usual)


def conform(backend, cases, *options, **variables):
    printed = run_native("test_conformance", backend, "--cases", cases, *options, **variables)
    assert " 0 failed" in printed
    return printed


def test_every_variant_agrees_with_the_definition(backend):
    conform(backend, cases_for(backend))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["opencl", "cuda"])
def test_every_kernel_meets_every_border_and_count_of_channels(name):
    require_backend(name)
    conform(name, 20)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_kernel_is_noticed(fault):
    program = native_program("test_conformance")
    options = ["--sabotage", fault, "--cases", 60, "--work", 50000]
    assert "FAILED" in conv("serial", *options, program=program, status=1).stdout


@pytest.mark.parametrize("name", ["serial", "cpu"])
def test_every_variant_is_clean_under_asan_and_ubsan(name):
    conform(name, 20, "--work", 50000, build="asan")


def test_threads_are_clean_under_tsan():
    conform("cpu", 3, "--work", 100000, build="tsan")


@pytest.mark.usefixtures("in_empty_folder")
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_kernels_are_clean_under_oclgrind(kernel):
    require_tool("oclgrind")
    conform("opencl", 1, "--variant", kernel, "--type", "f32", "--work", 2000, under=OCLGRIND)
    assert not Path("faults.txt").read_text()


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_the_kernels_are_clean_under_compute_sanitizer(tool):
    require_backend("cuda")
    require_tool("compute-sanitizer")
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    assert "0 errors" in conform("cuda", 3, "--work", 100000, under=sanitizer)
