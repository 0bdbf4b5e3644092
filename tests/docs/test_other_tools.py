"""Runs both sides of each row in the manual's tables of other tools' calls."""

import re
import shlex
import subprocess

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import ROOT, conv, require_tool

SECTION = (ROOT / "docs/commands.md").read_text().partition("## Coming from another tool")[2]
ROWS = re.findall(r"^\| `(.+)` \| `(.+)` \|$", SECTION, re.M)
WEIGHTS = np.array([[1, 2, 0, 1], [0, 3, 1, 0], [4, 0, 2, 1]]) / 15


def run_program(*words):
    require_tool(words[0])
    subprocess.run(words, check=True)
    return np.asarray(Image.open("out.png"))


def run_other_tool(call, picture):
    if call.startswith("-"):
        return run_program("convert", "in.png", *shlex.split(call), "out.png")
    if call.startswith("vips"):
        return run_program(*shlex.split(call))
    cv2 = pytest.importorskip("cv2") if call.startswith("cv2") else None
    return eval(call, {"cv2": cv2, "ndimage": ndimage, "a": picture, "k": WEIGHTS})


def test_every_row_is_found():
    assert len(ROWS) == SECTION.count("\n| `") > 0


@pytest.mark.parametrize(("call", "options"), ROWS, ids=[row[0] for row in ROWS])
def test_the_results_agree(in_empty_folder, tmp_path, call, options):
    picture = Image.open(ROOT / "images/input.bmp").crop((200, 150, 400, 300))
    picture.save("in.png")
    picture.save("in.bmp")
    np.savetxt("k.csv", WEIGHTS)
    (tmp_path / "k.mat").write_text("3 3 16 10\n1 2 1\n2 4 2\n0 1 3\n")
    theirs = run_other_tool(call, np.asarray(picture))
    conv("apply", *shlex.split(options), "in.bmp", "-o", "out.bmp")
    difference = np.asarray(Image.open("out.bmp")) - theirs.astype(float).clip(0, 255)
    assert np.abs(difference).max() <= 1
