#!/usr/bin/env python3
"""Times formulas on one core, in turns with bioimage-cpp, scikit-image and OpenCV.

Every call makes its own output. Any arguments are words of the cases to run.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import libconv
import numpy as np
from bioimage_cpp import filters
from cpu_timing import Call, random_pixels
from markdown_table import print_header, print_row
from skimage.metrics import structural_similarity

ONE_CORE: Any = {"backend": "cpu", "threads": 1}
TURNS = 5


def cases() -> Iterator[tuple[str, Call, str, Call]]:
    """A name, our call, and the peer with its call."""
    image, volume = (random_pixels(shape, "float32") for shape in ((2048, 2048), (60, 256, 256)))
    hessian, structure = (
        filters.hessian_of_gaussian_eigenvalues,
        filters.structure_tensor_eigenvalues,
    )
    for name, array, peer in (
        ("hessian:1.5", image, partial(hessian, image, 1.5)),
        ("hessian:1.5,1.5,1.5", volume, partial(hessian, volume, 1.5)),
        ("structure:1.5,1.5,1.5,3,3,3", volume, partial(structure, volume, 1.5, 3)),
    ):
        yield name, partial(libconv.apply, array, name, **ONE_CORE), "bioimage-cpp", peer
    pair = image, image[::-1].copy()
    yield (
        "ssim",
        partial(libconv.ssim, *pair, data_range=255, **ONE_CORE),
        "scikit-image",
        partial(
            structural_similarity,
            *pair,
            data_range=255,
            gaussian_weights=True,
            use_sample_covariance=False,
        ),
    )
    binomial = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
    halve = libconv.Plan(binomial, step=2, border="reflect101", **ONE_CORE)
    yield "5x5 with step 2", partial(halve, image), "OpenCV", partial(cv2.pyrDown, image)


def processor_ms(call: Call) -> float:
    start = time.process_time()
    call()
    return 1e3 * (time.process_time() - start)


def main() -> None:
    cv2.setNumThreads(1)
    print_header("Case", "conv, ms", "Peer", "Peer, ms", "Lead")
    for name, ours, peer, theirs in cases():
        if all(word in name for word in sys.argv[1:]):
            own, other = np.min([list(map(processor_ms, (ours, theirs))) for _ in range(TURNS)], 0)
            print_row([name, f"{own:.1f}", peer, f"{other:.1f}", f"{other / own:.1f}x"])


if __name__ == "__main__":
    main()
