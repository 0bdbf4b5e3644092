"""Solutions for the tests to spoil, and the means to hand them in."""

import os
import sys
import zipfile
from pathlib import Path

from support import ROOT, conv, require_tool

EXAMPLE = ROOT / "docs/examples/plain"

# It leans on the course's headers as students' files do. To save time it launches no kernel.
HOST = """
#include "hostFE.h"
#include "helper.h"
#include "CycleTimer.h"
/* includes */
void hostFE(int side, float *filter, int height, int width, float *in, float *out,
            cl_device_id *device, cl_context *context, cl_program *program) {
    /* first */
    __builtin_memset(out, 0, sizeof(float) * width * height);
    for (int tap = 0; tap < side * side; tap++)
        for (int p = 0; filter[tap] && p < width * height; p++) {
            int x = p % width + tap % side - side / 2, y = p / width + tap / side - side / 2;
            if (x >= 0 && x < width && y >= 0 && y < height)
                out[p] += filter[tap] * in[y * width + x];
        }
    /* last */
}
"""
RIGHT = {"hostFE.c": HOST, "kernel.cl": "kernel void convolution(void) { /* kernel */ }"}


def spoiled(*changes):
    """The right solution, with each (old, new) pair of texts exchanged."""
    files = RIGHT
    for old, new in changes:
        assert old in "".join(files.values())
        files = {name: text.replace(old, new) for name, text in files.items()}
    return files


def write_zip(folder, files, student="1"):
    with zipfile.ZipFile(folder / f"HW6_{student}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def write_folder(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def mark(folder, *arguments, status, writes=(), **options):
    """Runs test_hw6, which must leave only the files that it was asked for."""
    before = set(folder.rglob("*"))
    script = ROOT / "scripts/test_hw6"
    result = conv(script, *arguments, program=sys.executable, cwd=folder, status=None, **options)
    output = result.stdout + result.stderr
    assert result.returncode == status, output
    assert set(folder.rglob("*")) == before | {folder / name for name in writes}
    return output


def with_mock_cuda():
    """An environment whose nvcc builds for the CPU."""
    require_tool("g++")
    return {**os.environ, "PATH": f"{Path(__file__).parent / 'mock_cuda'}:{os.environ['PATH']}"}
