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
TYPES = ["u8", "u16", "f32", "f64"]
KERNELS = ["general", "rolled", "blocked", "tiled", "separable", "volume", "separable volume"]
KERNELS += ["packed", "narrow", "lines", "multipole", "transform"]
FAULTS = ["refuses-all", "refuses-floats", "left-out", "far-samples", "rough-divisor"]
FAULTS += ["spreads-nan", "one-corner", "first-member", "writes-past", "miscounts", "too-rough"]


def cases_for(backend):
    """Twenty meet every border with every count of channels. Where each case is a build, fewer."""
    usual = {"serial": 60, "cpu": 60}.get(backend, 1 if is_opencl_on_a_cpu(backend) else 3)
    return os.environ.get("CONV_TEST_CASES", usual)


def conform(backend, cases, *options, **variables):
    printed = run_native("test_conformance", backend, "--cases", cases, *options, **variables)
    assert " 0 failed" in printed
    return printed


@pytest.mark.parametrize("sample_type", TYPES)
def test_every_variant_agrees_with_the_definition(backend, sample_type):
    conform(backend, cases_for(backend), "--type", sample_type)


def test_the_cpu_takes_signed_samples_as_they_are():
    conform("cpu", 60, "--type", "i16")


@pytest.mark.parametrize("sample_type", ["i16", "f16", "bf16"])
def test_cuda_takes_every_type_of_16_bits_as_it_is(sample_type):
    require_backend("cuda")
    conform("cuda", cases_for("cuda"), "--type", sample_type)


@pytest.mark.parametrize("sample_type", ["i16", "f16", "bf16"])
def test_opencl_takes_them_too(sample_type):
    require_backend("opencl")
    conform("opencl", 20, "--variant", "rolled", "--type", sample_type, "--work", 50000)


@pytest.mark.parametrize("card", [75, 86])
def test_the_code_and_the_limits_of_an_older_card(card):
    require_backend("cuda")
    conform("cuda", 1, "--card", card)


@pytest.mark.parametrize("name", ["cpu", "opencl", "cuda"])
def test_a_rough_transform_keeps_the_bound_by_the_largest_sample(name):
    require_backend(name)
    kernel = "transform tiles" if name == "cpu" else "transform"
    conform(name, cases_for(name), "--variant", kernel, "--type", "f32", "--rough", 1)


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


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["serial", "cpu"])
def test_every_variant_is_clean_under_asan_and_ubsan(name):
    conform(name, 20, "--work", 50000, build="asan")


@pytest.mark.thorough
def test_threads_are_clean_under_tsan():
    conform("cpu", 3, "--work", 100000, build="tsan")


@pytest.mark.usefixtures("in_empty_folder")
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_kernels_are_clean_under_oclgrind(kernel):
    require_tool("oclgrind")
    sample_type = "u8" if kernel == "packed" else "f32"
    conform("opencl", 1, "--variant", kernel, "--type", sample_type, "--work", 2000, under=OCLGRIND)
    assert not Path("faults.txt").read_text()


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
@pytest.mark.parametrize("sample_type", TYPES)
def test_the_kernels_are_clean_under_compute_sanitizer(tool, sample_type):
    require_backend("cuda")
    require_tool("compute-sanitizer")
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    assert "0 errors" in conform(
        "cuda", 3, "--type", sample_type, "--work", 100000, under=sanitizer
    )
