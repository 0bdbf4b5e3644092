"""`conv --solution FOLDER`."""

import os
import re

import numpy as np
import pytest
from image_files import read_image, write_image
from solutions import EXAMPLE, RIGHT, spoiled, with_mock_cuda, write_folder
from support import ROOT, conv, noise, require_backend


@pytest.fixture(autouse=True)
def picture(in_empty_folder):
    write_image("input.bmp", noise((23, 37), np.uint8))


def test_the_example_runs_on_any_picture_and_filter():
    require_backend("opencl")
    result = conv("-f", "gaussian:1", "--solution", EXAMPLE)
    assert re.search(r"\[conv opencl\]:.*\nPASS:", result.stdout, re.S)
    assert read_image("output.bmp").shape == (23, 37)


def test_a_wrong_solution_fails_the_check_and_may_print(tmp_path):
    require_backend("opencl")
    files = spoiled(("/* last */", 'out[40]++; puts("so far");'))
    host = files.pop("hostFE.c").replace("hostFE", "host_fe").replace("CycleTimer", "cycle_timer")
    write_folder(tmp_path, {**files, "host_fe.c": host})
    result = conv("--solution", ".", status=3)
    assert "First wrong pixel: x=3, y=1" in result.stdout
    assert "    so far\n" in result.stderr
    assert "not used" not in result.stderr
    assert np.flatnonzero(read_image("output.bmp") != read_image("ref.bmp")).tolist() == [40]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"kernel.cl": "x"}, "conv: MISSING FILE: no hostFE.c or host_fe.c in -it's mine"),
        (spoiled(("/* first */", "int 3;")), "conv: BUILD ERROR: hostFE.c does not build"),
        (spoiled(("/* first */", "abort();")), "conv: CRASH"),
    ],
    ids=["missing", "syntax", "crash"],
)
def test_a_fault_is_named_and_nothing_is_written(tmp_path, files, message):
    require_backend("opencl")
    write_folder(tmp_path / "-it's mine", files)
    assert conv("--solution=-it's mine", status=1).stderr.startswith(message)
    assert not os.path.exists("output.bmp")


def test_a_solution_needs_a_folder_and_a_gpu_api():
    assert "absent: No such file" in conv("-b", "cuda", "--solution", "absent", status=1).stderr
    assert "takes the folder" in conv("-b", "cuda", "--solution", __file__, status=1).stderr
    assert "opencl or cuda" in conv("-b", "cpu", "--solution", ".", status=2).stderr


def test_a_kernel_that_is_not_used_gets_a_note(tmp_path):
    write_folder(tmp_path, RIGHT)
    assert "./kernel.cl is not used; `--solution .` runs it" in conv("-b", "cpu").stderr


@pytest.mark.parametrize("weights", ["1", "0.3 -1.7; 2 0.1"], ids=["narrow", "floats"])
def test_the_twin_is_exact_on_a_mock_gpu(weights):
    write_image("in.bmp", noise((5, 531), np.uint8))
    arguments = "-f", weights, "-i", "in.bmp", "-b", "cuda", "--solution", ROOT / "cuda"
    assert "Largest error: 0\n[conv cuda]" in conv(*arguments, env=with_mock_cuda()).stdout
