"""Building with other people's CUDA toolkits."""

import platform

import pytest
from support import make

HEADERS = ["cuda.h", "nvrtc.h", "cufft.h"]
TARGET = f"targets/{platform.machine()}-linux"


def toolkit(root, release, include="include", lib="lib64", headers=HEADERS):
    """A stand-in that answers make's questions, and compiles nothing."""
    for name in ["bin/nvcc", f"{lib}/libnvrtc.so.12", *(f"{include}/{name}" for name in headers)]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch(0o755)
    (root / "bin/nvcc").write_text(
        "#!/bin/sh\ncase $1 in\n"
        f"--version) echo 'Cuda compilation tools, release {release}, V{release}.1' ;;\n"
        f"--dryrun) echo '#$ _HERE_={root}/bin' >&2 ;;\n"
        "--list-gpu-code) echo sm_50 ;;\nesac\n"
    )
    return root / "bin/nvcc"


def configure(folder, *variables):
    """What make says, and the flags that it would compile with."""
    targets = [folder / "parts", folder / "settings"]
    said = make(f"BUILD={folder}", "WITHOUT=", *variables, *targets).stderr
    return said, (folder / "settings").read_text()


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("include", "lib"),
    [
        ("include", "lib64"),
        (f"{TARGET}/include", f"{TARGET}/lib"),
        ("include", f"lib/{platform.machine()}-linux-gnu"),
    ],
    ids=["nvidia", "conda", "ubuntu"],
)
def test_cuda_is_found_in_each_layout(tmp_path, include, lib, wrapped):
    root = tmp_path / "toolkit"
    nvcc = toolkit(root, "12.0", include, lib)
    if wrapped:
        nvcc = tmp_path / "nvcc"
        nvcc.touch(0o755)
        nvcc.write_text(f'#!/bin/sh\nexec {root}/bin/nvcc "$@"\n')
    said, flags = configure(tmp_path, f"NVCC={nvcc}")
    assert f"cuda (12.0 in {root / lib})" in said
    assert f"-isystem {root / include} " in flags
    assert f'"{root / lib}"' in flags


@pytest.mark.parametrize(
    ("release", "headers", "reason"),
    [
        ("11.8", HEADERS, "is release 11.8, and 12.0 or later is needed"),
        ("12.4", ["cuda.h"], "lacks nvrtc.h cufft.h"),
        ("", HEADERS, "names no release"),
    ],
)
def test_an_unfit_toolkit_is_left_out_with_the_reason(tmp_path, release, headers, reason):
    nvcc = toolkit(tmp_path / "toolkit", release, headers=headers)
    said, flags = configure(tmp_path, f"NVCC={nvcc}")
    (line,) = [line for line in said.splitlines() if line.startswith("left out cuda: ")]
    assert line.endswith(reason)
    assert "HAVE_CUDA" not in flags


def test_make_says_once_what_it_left_out(tmp_path):
    variables = ["NVCC=", "PKG_CONFIG=false", "WITHOUT=jpeg"]
    said, _ = configure(tmp_path, *variables)
    assert "left out cuda: nvcc is neither on PATH" in said
    assert "left out png: pkg-config does not find libpng\n" in said
    assert "left out jpeg: named in WITHOUT\n" in said
    assert configure(tmp_path, *variables)[0] == ""
