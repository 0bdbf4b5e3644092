"""The graph: its passes, its runs, what --graph shows of it, and the shape of its code."""

import graphlib
import re
import subprocess

import numpy as np
import pytest
from support import ROOT, conv, is_opencl_on_a_cpu, run_native

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_a_few_random_graphs_agree_with_the_unlowered_graph():
    run_native("test_graphs", "cpu", 40, 1000)


@pytest.mark.thorough
def test_each_pass_and_each_run_agrees_with_the_unlowered_graph(backend):
    cases, fused = {"opencl": (40, 12), "cuda": (60, 20)}.get(backend, (300, 0))
    if is_opencl_on_a_cpu(backend):  # whose compiler is slow
        cases, fused = 6, 1
    run_native("test_graphs", backend, cases, 0, fused)


@pytest.mark.thorough
def test_random_graphs_are_clean_under_asan():
    run_native("test_graphs", "cpu", 60, build="asan")


def test_a_chain_is_shown_after_each_pass_and_ends_as_two_launches():
    np.save("in.npy", np.ones((40, 60), np.uint8))
    options = ["-b", "cpu", "--graph", "-f", "gaussian:2", "-f", "sharpen"]
    shown = conv("apply", *options, "in.npy", "-o", "out.npy").stderr
    first, *between, last = re.split(r"^\S.*\n", shown, flags=re.MULTILINE)[1:]
    assert between
    assert re.findall(r"= (\w+)", first)[:4] == ["input", "convert", "correlate", "scale"]
    assert re.findall(r"= (\w+)", last) == ["input", "correlate", "correlate"]


def symbols(source, *options):
    built = ROOT / "build/release" / source.relative_to(ROOT).with_suffix(".o")
    listed = subprocess.run(
        ["nm", "--portability", *options, built], capture_output=True, text=True, check=True
    )
    return {line.split()[0] for line in listed.stdout.splitlines()}


def test_no_files_of_the_engine_call_each_other_in_a_circle():
    folders = ["engine", "graph", "deconvolve"]
    sources = [path for folder in folders for path in (ROOT / "src" / folder).rglob("*.c")]
    home = {name: path for path in sources for name in symbols(path, "-g", "--defined-only")}
    callees = {path: {home[name] for name in symbols(path, "-u") & home.keys()} for path in sources}
    assert any(callees.values())
    graphlib.TopologicalSorter(callees).prepare()
