"""Shows the C library where pip has put NVRTC and cuFFT, which is outside the loader's path."""

import os
import sys
from pathlib import Path

VARIABLE = "CONV_CUDA_LIBRARY_PATH"
LIBRARIES = (
    *("lib/libnvrtc.so.*", "lib/libcufft.so.*"),
    *("bin/**/nvrtc64_*.dll", "bin/**/cufft64_*.dll"),
)


def announce_wheels() -> None:
    """The user's own folders stay first. An empty entry of sys.path is the working directory."""
    found = [
        str(file.parent)
        for root in filter(os.path.isabs, sys.path)
        for name in LIBRARIES
        for file in sorted(Path(root, "nvidia").glob(f"*/{name}"))
    ]
    if found:
        given = filter(None, os.environ.get(VARIABLE, "").split(os.pathsep))
        os.environ[VARIABLE] = os.pathsep.join(dict.fromkeys([*given, *found]))
