"""`conv bench`: what it runs and how it counts. No test depends on how fast anything is."""

import json
import os
import re

import pytest
from support import ROOT, conv, without_devices

SMALL = ["--size", "67x35"]


def bench(*arguments, **options):
    return json.loads(conv("bench", "--json", *SMALL, *arguments, **options).stdout)


def test_a_formula_with_several_results_is_timed(backend):
    [row] = bench("-b", backend, "-d", 0, "--type", "f32", "-e", "x + 1, box(x, 3)")
    assert row["verified"]
    assert row["kernel_ms"] > 0


def test_json_describes_the_case_and_its_rates(backend):
    options = ["--type", "u16", "--channels", 3, "--border", "wrap", "--algorithm", "direct"]
    [row] = bench("-b", backend, "-d", 0, "-f", "1 0 2; 0 3 4", "--normalize", *options)
    described = {"backend": backend, "algorithm": "direct", "verified": True, "border": "wrap"}
    described |= {"width": 67, "height": 35, "channels": 3, "type": "u16", "filter_width": 3}
    assert {key: row[key] for key in described} == described
    assert row["device"]
    assert min(row["kernel_ms"], row["total_ms"], row["copy_ms"], row["peak_gflops"]) > 0
    millions = 67 * 35 * 3 / 1e6
    assert row["gbps"] == pytest.approx(4 * millions / row["kernel_ms"], rel=1e-4)
    assert row["copy_gbps"] == pytest.approx(4 * millions / row["copy_ms"], rel=1e-4)
    assert row["gflops"] == pytest.approx(8 * millions / row["kernel_ms"], rel=1e-4)
    nearer_the_copy = row["gbps"] / row["copy_gbps"] > row["gflops"] / row["peak_gflops"]
    assert row["limit"] == ("memory" if nearer_the_copy else "arithmetic")


def test_ordinary_memory(backend):
    [row] = bench("-b", backend, "-f", 2, "--pageable")
    assert (row["verified"], row["type"], row["border"]) == (True, "f32", "zero")


def test_with_no_back_end_it_runs_on_every_device():
    devices = re.findall(r"^(\w+) +\d", conv("devices").stdout, re.M)
    assert [row["backend"] for row in bench("-f", "sharpen")] == devices


def test_the_standard_set_as_a_table():
    heading, columns, *rows = conv("bench", "-b", "cpu", "--threads", 1, *SMALL).stdout.splitlines()
    assert re.fullmatch(r"cpu: .*1 thread\), 67x35 pixels", heading)
    assert re.search("GB/s +copy +GFLOP/s +peak +limit", columns)
    cases = re.findall(r"^(\w+) .* (?:memory|arithmetic) .* ok +(\S+)", "\n".join(rows), re.M)
    names = ["sharpen", "gaussian:2", "disk:7"]
    assert cases == [(kind, name) for kind in ["f32", "u8"] for name in names]


def test_a_filters_name_stays_text_in_json(tmp_path):
    path = tmp_path / 'a "b"\\\n%s.csv'
    path.write_text("1 2 1")
    assert bench("-b", "serial", "-f", path)[0]["filter"] == str(path)


def test_a_wrong_corner_is_reported():
    faulty = ROOT / "build/release/faulty-conv"
    environment = {**os.environ, "CONV_FAULTY_PIXEL": "0 1"}
    [row] = bench("-b", "cpu", "-f", 2, program=faulty, env=environment, status=3)
    assert row["verified"] is False


def test_an_algorithm_that_cannot_serve_is_an_error():
    result = conv("bench", "-b", "cpu", "-f", "sharpen", "--algorithm", "separable", status=2)
    assert "separable" in result.stderr


def test_a_named_back_end_never_falls_back(tmp_path):
    result = conv("bench", "-b", "opencl", status=1, env=without_devices(tmp_path))
    assert "no OpenCL device" in result.stderr
