"""`make install`, `make uninstall` and `make dist`. packaging/check_installs does whole builds."""

import shlex
import tarfile
import zipfile

import pytest
from support import ROOT, conv, make, require_backend, require_tool


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_staged_install_and_uninstall(tmp_path, monkeypatch):
    stage = tmp_path / "a stage"
    root = stage / "opt/my tools"
    variables = f"DESTDIR={stage}", "PREFIX=/opt/my tools"
    (root / "bin").mkdir(parents=True)
    (root / "bin/neighbour").touch()

    make("install", *variables)
    assert files_under(root) >= {
        "bin/conv",
        "bin/test_hw6",
        "include/conv.h",
        "lib/libconv.a",
        "lib/libconv.so",
        "lib/libconv.so.1",
        "share/man/man1/conv.1",
        "share/bash-completion/completions/conv",
        "share/zsh/site-functions/_conv",
        "share/conv/filters/filter3.csv",
        "share/conv/images/input.bmp",
    }
    monkeypatch.setenv("PKG_CONFIG_PATH", str(root / "lib/pkgconfig"))
    flags = conv("--cflags", "conv", program="pkg-config")
    assert shlex.split(flags.stdout) == ["-I/opt/my tools/include"]

    make("uninstall", *variables)
    assert files_under(stage) == {"opt/my tools/bin/neighbour"}
    assert not (root / "share/conv").exists()


def test_install_does_not_swap_the_build_for_another(tmp_path):
    result = make("install", f"DESTDIR={tmp_path}", "CPPFLAGS=-DOTHER", status=2)
    assert "built with other options" in result.stderr
    assert not files_under(tmp_path)


def test_installed_command_finds_its_filters_and_image(installed, tmp_path):
    assert "PASS:" in conv("-f", 2, "-b", "cpu", program="conv", cwd=tmp_path).stdout


def test_installed_test_hw6_finds_its_harness(installed, tmp_path):
    require_backend("opencl")
    with zipfile.ZipFile(tmp_path / "HW6_1.zip", "w") as archive:
        archive.write(ROOT / "src/course/hostFE.c", "hostFE.c")
        archive.write(ROOT / "kernels/convolution.cl", "kernel.cl")
    assert conv("--timeout", 120, program="test_hw6", cwd=tmp_path).stdout.count(": PASS") == 3


def test_archive_holds_every_tracked_file(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    require_tool("git")
    make("dist", f"DIST_FOLDER={tmp_path}")
    (path,) = tmp_path.glob("conv-*.tar.gz")
    with tarfile.open(path) as archive:
        held = {name.removeprefix(path.name.replace(".tar.gz", "/")) for name in archive.getnames()}
    tracked = conv("ls-files", program="git", cwd=ROOT).stdout.splitlines()
    assert {name for name in tracked if (ROOT / name).exists()} <= held
