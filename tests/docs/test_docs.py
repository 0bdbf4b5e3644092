"""Runs the ```sh blocks of the README and docs/ against an install, and follows their links."""

import re
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import ROOT, conv, require_tool

PAGES = sorted(path.relative_to(ROOT) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def commands_in(page):
    return [text for kind, text in BLOCK.findall((ROOT / page).read_text()) if kind == "sh"]


def prose_of(path):
    return BLOCK.sub("", path.read_text())


def anchors_in(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.M)
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def readers_folder(installed, tmp_path):
    """The files that the pages assume a reader has."""
    gray = Image.open(ROOT / "images/input.bmp").convert("L")
    colour = Image.merge("RGB", [gray, gray.rotate(180), gray])
    (tmp_path / "photos").mkdir()
    for name in "photo.jpg", "photo.png", "photos/a.jpg", "photos/b.jpg":
        colour.save(tmp_path / name)
    for name in "scan.png", "cells.png", "heights.tif":
        gray.save(tmp_path / name)
    gray.crop((200, 200, 221, 221)).save(tmp_path / "patch.png")
    pages = np.stack([np.asarray(gray, np.uint16) * gain for gain in (16, 64, 256)])
    tifffile.imwrite(tmp_path / "stack.tif", pages, photometric="minisblack")
    voxel = {"axes": "ZYX", "PhysicalSizeX": 0.065, "PhysicalSizeY": 0.065, "PhysicalSizeZ": 0.2}
    tifffile.imwrite(tmp_path / "stack.ome.tif", pages[:, :64, :64], metadata=voxel)
    window = np.hanning(11).astype(np.float32)
    tifffile.imwrite(tmp_path / "psf.tif", np.outer(window, window))
    bead = np.pad(3000 * np.outer(window, window), 8) + 100
    tifffile.imwrite(tmp_path / "beads.tif", bead.astype(np.uint16))
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    (tmp_path / "conv").symlink_to(installed / "bin/conv")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=str)
def test_commands_work(readers_folder, page):
    for block in commands_in(page):
        result = conv(
            "-exo", "pipefail", "-c", block, program="bash", cwd=readers_folder, status=None
        )
        if missing := re.search(r".*install lib\w+-dev.*", result.stderr):
            pytest.skip(missing[0])
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page):
    path = ROOT / page
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose_of(path)):
        target = path.parent / name if name else path
        assert target.exists(), name
        assert not anchor or anchor in anchors_in(target), f"{name}#{anchor}"


@pytest.mark.parametrize("tool", ["parallel", "SBATCH"])
def test_the_recipes_for_several_machines_work(readers_folder, tool):
    """A login of ":" is this machine, and each task of the array runs in turn."""
    require_tool("parallel" if tool == "parallel" else "split")
    blocks = BLOCK.findall((ROOT / "docs/commands.md").read_text())
    (recipe,) = [text for _, text in blocks if tool in text]
    (readers_folder / "hosts").write_text(":\n")
    (readers_folder / "scans").mkdir()
    names = {f"scan {number}.tif" for number in range(23)}
    for name in names:
        shutil.copy(readers_folder / "psf.tif", readers_folder / "scans" / name)
    script = "find scans -name '*.tif' > scans.txt\n"
    script += f"for SLURM_ARRAY_TASK_ID in $(seq {20 if tool == 'SBATCH' else 2}); do\n{recipe}done"
    conv("-eo", "pipefail", "-c", script, program="bash", cwd=readers_folder)
    assert {path.name for path in (readers_folder / "smooth").iterdir()} == names
