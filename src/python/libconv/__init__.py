"""Filter images and volumes on a CPU or a GPU: NumPy, CuPy, PyTorch, JAX and Dask arrays."""

from . import _header, _nvidia, ndimage
from ._api import Plan, apply
from ._deconvolve import deconvolve
from ._formulas import Formula, evaluate, features, lncc, ssim
from ._progress import Progress

__all__ = [
    "Formula",
    "Plan",
    "Progress",
    "apply",
    "deconvolve",
    "evaluate",
    "features",
    "lncc",
    "ndimage",
    "ssim",
]
__version__: str = _header.library.conv_version().decode()

_nvidia.announce_wheels()
