"""The package tells the C library where pip has put NVRTC and cuFFT."""

import os
import sys

from libconv import _nvidia


def test_all_layouts_of_wheels_follow_the_users_folders(tmp_path, monkeypatch):
    files = [
        "nvidia/cu13/lib/libnvrtc.so.13",
        "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        "nvidia/cufft/lib/libcufft.so.11",
        "nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll",
        "nvidia/cufft/bin/cufft64_11.dll",
        "nvidia/cu13/lib/libcufft.so.12",
        "nvidia/cublas/lib/libcublas.so.12",
        "work/nvidia/cu13/lib/libnvrtc.so.13",
    ]
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(sys, "path", ["", str(tmp_path)])
    monkeypatch.setenv("CONV_CUDA_LIBRARY_PATH", "/opt/mine")
    for _ in range(2):
        _nvidia.announce_wheels()
        wheels = [str((tmp_path / file).parent) for file in files[:5]]
        assert os.environ["CONV_CUDA_LIBRARY_PATH"].split(os.pathsep) == ["/opt/mine", *wheels]
