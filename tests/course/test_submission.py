"""`make submission`."""

import shutil
import zipfile

import pytest
from solutions import mark
from support import ROOT, make, require_backend


@pytest.fixture
def tree(tmp_path):
    """A copy of what `make submission` reads, since it writes to the project's root."""
    for name in "mk", "scripts", "src", "kernels", "cuda":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Makefile", tmp_path)
    return tmp_path


def submitted(tree, *variables):
    make("submission", "ID=1234567", *variables, cwd=tree)
    with zipfile.ZipFile(tree / "HW6_1234567.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_submission_is_the_two_files_that_conv_runs(tree):
    submitted(tree, "URL=https://example.org/an-older-zip")
    assert submitted(tree) == {
        "hostFE.c": (ROOT / "src/course/hostFE.c").read_text(),
        "kernel.cl": (ROOT / "kernels/convolution.cl").read_text(),
    }


def test_url_stays_text(tree):
    url = "https://example.org/?a=1&b=%s#$(shell touch made)`touch made`;'\"$HOME\\n"
    assert submitted(tree, f"URL={url}")["url.txt"] == url + "\n"
    assert not (tree / "made").exists()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ([], "ID is missing"),
        (["ID=../1"], "letters, digits"),
        (["ID=1; touch made"], "letters, digits"),
        (["ID=$(shell touch made)"], "letters, digits"),
        (["ID=1", "NAMES=2030"], "NAMES is"),
        (["ID=1", "CUDA=yes"], "CUDA is"),
        (["ID=1", "URL=a\nb"], "one line"),
    ],
)
def test_submission_refuses(tree, variables, cause):
    before = sorted(tree.iterdir())
    assert cause in make("submission", *variables, cwd=tree, status=2).stderr
    assert sorted(tree.iterdir()) == before


def test_the_twin_is_added_only_when_asked_for(tree, monkeypatch):
    monkeypatch.setenv("CUDA", "/usr/local/cuda")
    assert "hostFE.cu" not in submitted(tree)
    assert submitted(tree, "CUDA=1")["hostFE.cu"] == (ROOT / "cuda/hostFE.cu").read_text()


@pytest.mark.parametrize("api", ["opencl", "cuda"])
def test_our_submission_passes_under_the_names_of_2025(tree, api):
    require_backend("opencl")
    require_backend(api)
    hosts = {"host_fe.c", "host_fe.cu"} if api == "cuda" else {"host_fe.c"}
    assert set(submitted(tree, "NAMES=2025", f"CUDA={len(hosts) - 1}")) == {*hosts, "kernel.cl"}
    assert mark(tree, "--timeout", 120, status=0).count(": PASS") == 3 * len(hosts)
