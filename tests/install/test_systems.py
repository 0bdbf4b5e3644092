"""What differs between systems is in src/os, and nowhere else."""

import re

import pytest
from support import ROOT

TESTS_FOR_A_SYSTEM = re.compile(
    r"\b(_WIN(32|64)|_MSC_VER|__(APPLE|MACH|linux|unix|GLIBC|CYGWIN|MINGW\d+|\w+BSD)(__)?)\b"
    r"|\b(sys\.platform|os\.name|os\.uname|platform\.(system|uname))\b"
    r"|\buname\b(?! -m)|\$[({]?OS(TYPE)?\b|\bis_target\b"
)
# Beside C's own, the headers that the compiler for Windows supplies
PORTABLE_HEADER = re.compile(
    r"(assert|ctype|errno|float|inttypes|limits|(tg)?math|locale|std\w+|strings?|time"
    r"|pthread|cpuid|\w*mmintrin|arm_neon|CL/\w+|cuda|cufft|nvrtc|vkFFT)\.h"
)
COMMAND_FOLDERS = {"cli", "course", "io"}
SOURCES = [
    path
    for pattern in ("Makefile", "mk/**/*", "src/**/*", "cuda/*", "kernels/*", "scripts/**/*")
    for path in ROOT.glob(pattern)
    if path.is_file() and path.suffix != ".pyc" and not path.is_relative_to(ROOT / "src/os")
]


@pytest.mark.parametrize(
    "line", ["#ifdef _WIN32", "#if defined __APPLE__", "if sys.platform ==", "$(shell uname -s)"]
)
def test_a_test_for_a_system_is_recognised(line):
    assert TESTS_FOR_A_SYSTEM.search(line)


def test_no_other_file_tests_for_a_system():
    assert len(SOURCES) > 100
    found = {
        str(path.relative_to(ROOT)): match[0]
        for path in SOURCES
        if (match := TESTS_FOR_A_SYSTEM.search(path.read_text("utf-8")))
    }
    assert not found


def test_the_library_includes_no_header_of_one_system():
    """The wheels' builds would tell too, but only after minutes."""
    found = {
        str(name): header
        for name in (path.relative_to(ROOT) for path in SOURCES if path.suffix in (".c", ".h"))
        if name.parts[0] != "scripts" and name.parts[1] not in COMMAND_FOLDERS
        for header in re.findall(r"^#include <(.*)>", (ROOT / name).read_text("utf-8"), re.M)
        if not PORTABLE_HEADER.fullmatch(header)
    }
    assert not found
