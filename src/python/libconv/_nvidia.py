"""Shows the C library where pip has put NVRTC and cuFFT, which is outside the loader's path."""

import os
import sys
from pathlib import Path

VARIABLE = "CONV_CUDA_LIBRARY_PATH"
LIBRARIES = "libnvrtc.so.*", "libcufft.so.*"


def announce_wheels() -> None:
    """The user's own folders stay first. An empty entry of sys.path is the working directory."""
    found = [
        str(file.parent)
        for root in filter(os.path.isabs, sys.path)
        for name in LIBRARIES
        for file in sorted(Path(root, "nvidia").glob(f"*/lib/{name}"))
    ]
    if found:
        given = filter(None, os.environ.get(VARIABLE, "").split(":"))
        os.environ[VARIABLE] = ":".join(dict.fromkeys([*given, *found]))
