"""The installed library, as another program's build sees it."""

import re
import shlex
import sys

import pytest
from support import ROOT, conv, require_backend, require_tool

EXAMPLES = ROOT / "docs" / "examples"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


def pkg_config(*arguments):
    return shlex.split(conv(*arguments, "conv", program="pkg-config").stdout)


def symbols(*arguments):
    return set(re.findall(r" \w (\w+)", conv(*arguments, program="nm").stdout))


@pytest.mark.parametrize(("library", "table"), [("libconv.so", "-D"), ("libconv.a", "-g")])
def test_exports_are_the_headers_functions(prefix, library, table):
    header = (prefix / "include/conv.h").read_text()
    declared = set(re.findall(r"^CONV_API [^(]*\b(conv_\w+)\(", header, re.M))
    assert "conv_run" in declared
    assert symbols(table, "--defined-only", prefix / "lib" / library) == declared


def test_library_never_prints_or_exits(prefix):
    used = symbols("-D", "--undefined-only", prefix / "lib/libconv.so")
    assert "free" in used
    assert not used & {"stdout", "stderr", "printf", "__printf_chk", "puts", "perror", "exit"}


def test_soname_and_no_gpu_library_needed(prefix):
    entries = conv("-d", prefix / "lib/libconv.so", prefix / "bin/conv", program="readelf").stdout
    assert "[libconv.so.1]" in entries
    assert not re.search(r"\[lib(cuda|cufft|nvrtc|OpenCL)", entries)


@pytest.mark.parametrize(
    ("compiler", "standard"),
    [("gcc", "c99"), ("clang", "c99"), ("g++", "c++11"), ("clang++", "c++17")],
)
def test_header_compiles_cleanly_and_links(installed, tmp_path, compiler, standard):
    require_tool(compiler)
    source = tmp_path / ("main.cpp" if "++" in compiler else "main.c")
    source.write_text(
        "#include <conv.h>\n"
        "int main(void) { return strcmp(conv_version(), CONV_VERSION) || "
        "conv_plan_defaults().size != sizeof(conv_plan_options); }\n"
    )
    flags = pkg_config("--cflags", "--libs")
    conv(f"-std={standard}", *STRICT, source, *flags, program=compiler, cwd=tmp_path)
    conv(program=tmp_path / "a.out")


@pytest.mark.parametrize("library", ["-lconv", "-l:libconv.a"])
def test_host_example(installed, tmp_path, library):
    flags = pkg_config("--cflags", "--libs", "--static")
    flags[flags.index("-lconv")] = library
    conv(*STRICT, EXAMPLES / "host.c", *flags, program="cc", cwd=tmp_path)
    rows = [line.split() for line in conv(program=tmp_path / "a.out").stdout.splitlines()]
    assert [" ".join(row[3:6]) for row in rows[1:4]] == ["10 20 10", "20 40 20", "10 20 10"]


UNLOADS = """
import _ctypes, ctypes, os, sys
library = ctypes.CDLL(sys.argv[1])
context = ctypes.c_void_p()
assert library.conv_context_create(None, ctypes.byref(context), None) == 0
_ctypes.dlclose(library._handle)
if os.fork() == 0:
    os._exit(0)
assert os.wait()[1] == 0
library = ctypes.CDLL(sys.argv[1], os.RTLD_NOLOAD)
library.conv_context_destroy(context)
"""


def test_a_context_outlives_dlclose(prefix):
    conv("-c", UNLOADS, prefix / "lib/libconv.so", program=sys.executable)


@pytest.fixture
def cuda_example(installed, tmp_path):
    require_tool("nvcc")
    flags = pkg_config("--cflags", "--libs")
    warnings = "-Xcompiler=-Wall,-Wextra,-Werror"
    conv(warnings, EXAMPLES / "cuda_stream.c", *flags, program="nvcc", cwd=tmp_path)
    return tmp_path / "a.out"


def test_cuda_example_links(cuda_example):
    assert "conv_run_on_stream" in symbols("-D", "--undefined-only", cuda_example)


def test_cuda_example_runs(request):
    require_backend("cuda")
    program = request.getfixturevalue("cuda_example")
    assert conv(program=program).stdout == "a flat 100 blurs to 100\n"
