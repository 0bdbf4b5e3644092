"""scripts/setup, with stand-ins for the programs that would change the machine."""

import os
import re
import shutil

import pytest
from support import ROOT, conv, require_backend, without_devices

SETUP = ROOT / "scripts" / "setup"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def write(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    # Every optional library counts as present, whatever this machine has.
    write("pkg-config", "true")
    write("ldconfig", "echo libgdal.so.32 libseccomp.so.2")
    # With the old PATH, or a wrapper such as ccache would find the stand-in again.
    write("cc", f'case "$*" in *vkFFT.h*) ;; *) PATH="{os.environ["PATH"]}" cc "$@" ;; esac')
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    write("sudo", 'exec "$@"')
    write("apt-get", 'echo "$@"')
    return write


def test_nothing_missing_leaves_apt_alone(stand_in):
    require_backend("opencl")
    assert conv(program=SETUP).stdout == ""


def test_only_what_is_missing_is_installed(stand_in, tmp_path):
    stand_in("pkg-config", '[ "$2" != libpng ]')
    result = conv(program=SETUP, env=without_devices(tmp_path))
    assert re.findall(r" install .*recommends (.*)", result.stdout) == [
        "libpng-dev",
        "pocl-opencl-icd",
    ]


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        ("libgdal-dev libgdal32 libgdal-grass", "libgdal32"),
        ("libgdal34t64 libgdal30", "libgdal34t64"),
        ("", "gdal-bin"),
    ],
)
def test_gdal_is_installed_under_this_releases_name(stand_in, offered, chosen):
    stand_in("ldconfig", "echo libseccomp.so.2")
    stand_in("apt-cache", f"printf '%s\\n' {offered}")
    assert re.findall(r" install .*recommends (.*)", conv(program=SETUP).stdout)[0] == chosen


def test_optional_package_that_cannot_be_had_is_passed_over(stand_in):
    stand_in("pkg-config", '[ "$2" != cfitsio ]')
    stand_in("apt-get", "false")
    assert "going on without libcfitsio-dev" in conv(program=SETUP).stderr


def test_required_package_that_cannot_be_had_is_named(stand_in):
    stand_in("cc", "false")
    stand_in("apt-get", "false")
    assert "could not install gcc" in conv(program=SETUP, status=1).stderr


def test_homebrew_serves_where_there_is_no_apt(stand_in, tmp_path):
    stand_in("pkg-config", '[ "$2" != libjpeg ]')
    stand_in("brew", 'echo "$@"')
    stand_in("python3", "true")
    (tmp_path / "apt-get").unlink()
    for tool in "dirname", "mktemp", "rm":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    assert conv(program=SETUP, env={"PATH": str(tmp_path)}).stdout == "install make jpeg-turbo\n"
