"""The survey's cases: calls drawn at random, and a list of the kinds that are hard to do well."""

import math
from typing import Any

import numpy as np
from survey_contests import (
    DATA,
    Case,
    Samples,
    Shape,
    fftconvolve,
    ndimage,
    new_sigma_each_call,
    opencv,
    pytorch,
)

SAMPLE_COUNTS = {"cpu": (1e3, 4e6), "gpu": (1e6, 6e7)}
# Products in a peer's direct sum. Past this nobody would make the call, and timing it takes long.
MOST_PRODUCTS = {"cpu": 3e8, "gpu": 3e10}
SHORTEST_AXIS = 3
TYPES = "float32", "float64", "uint16", "uint8"
MODES = "reflect", "constant", "nearest", "mirror", "wrap"
FUNCTIONS = (
    *("gaussian_filter", "gaussian_filter1d", "gaussian_laplace", "gaussian_gradient_magnitude"),
    *("uniform_filter", "uniform_filter1d", "correlate", "convolve", "correlate1d", "convolve1d"),
    *("sobel", "prewitt", "laplace", "fftconvolve"),
)


class Draw:
    """One case. It depends on the seed and its number alone, so it can be run again by itself."""

    def __init__(self, device: str, seed: int, number: int) -> None:
        self.device, self.random = device, np.random.default_rng([seed, number])
        self.count = self.between(*SAMPLE_COUNTS[device])
        self.most_taps = MOST_PRODUCTS[device] / self.count

    def between(self, low: float, high: float) -> float:
        """Every factor of two is equally likely."""
        return math.exp(self.random.uniform(math.log(low), math.log(max(low, high))))

    def odd(self, low: float, high: float) -> int:
        return int(self.between(low, high)) | 1

    def one_of(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def shape(self, rank: int, count: float, shortest: int = SHORTEST_AXIS) -> Shape:
        spare = max(count / shortest**rank, 1)
        return tuple(round(shortest * spare**share) for share in self.random.dirichlet([1] * rank))

    def samples(self, shape: Shape) -> Samples:
        return Samples(shape, self.one_of(*TYPES), self.one_of(*DATA))

    def case(self) -> Case:
        share = self.random.random()
        if share < 0.06:
            return self.pytorch_blur()
        return self.opencv_blur() if share < 0.16 and self.device == "cpu" else self.scipy_call()

    def pytorch_blur(self) -> Case:
        size, channels = self.odd(3, 33), self.one_of(1, 3, 3, 16, 64)
        items = round(self.between(1, min(64, self.count / channels / 32**2)))
        shape = items, channels, *self.shape(2, self.count / items / channels, max(size, 16))
        halves = ("float16", "bfloat16") if self.device == "gpu" else ()
        dtype = self.one_of("float32", "float32", *halves)
        return pytorch(shape, dtype, size, self.one_of("forward", "backward"))

    def opencv_blur(self) -> Case:
        channels = self.one_of((), (3,), (4,))
        shape = self.shape(2, self.count / math.prod(channels), 16) + channels
        function = self.one_of("GaussianBlur", "GaussianBlur", "blur", "Sobel", "filter2D")
        size = 3 if function == "Sobel" else self.odd(3, min(101, *shape[:2]))
        return opencv(function, self.samples(shape), size)

    def scipy_call(self) -> Case:
        function, rank = self.one_of(*FUNCTIONS), self.one_of(1, 2, 2, 3, 3, 4)
        samples = self.samples(self.shape(rank, self.count))
        if function == "fftconvolve":
            weights = tuple(self.odd(3, length - 1) for length in samples.shape[-3:])
            return fftconvolve(samples, weights, self.one_of("same", "same", "full", "valid"))
        keywords: dict[str, Any] = {"mode": self.one_of(*MODES)}
        is_line = function.endswith("1d")
        if is_line or function in ("sobel", "prewitt"):
            keywords["axis"] = int(self.random.integers(rank))
        passes = 1 if is_line else rank if function.endswith("filter") else rank * rank
        longest = self.most_taps / passes
        weights = ()
        if function.startswith("gaussian"):
            keywords["sigma"] = round(self.between(0.5, min(30, longest / 8)), 2)
            if function == "gaussian_filter" and rank > 1 and self.random.random() < 0.4:
                skipped = self.one_of(0, rank - 1)
                keywords["sigma"] = tuple(keywords["sigma"] * (k != skipped) for k in range(rank))
            if "filter" in function:
                keywords["order"] = self.one_of(0, 0, 0, 1, 2)
        elif function.startswith("uniform"):
            keywords["size"] = round(self.between(2, 300))
        elif is_line:
            weights = (round(self.between(2, min(300, longest))),)
        elif function in ("correlate", "convolve"):
            # SciPy keeps a table of offsets whose size is the square of the filter's.
            side = min(self.most_taps, 1000) ** (1 / rank)
            weights = tuple(round(self.between(2, min(side, n))) for n in samples.shape)
        return ndimage(function, samples, weights, **keywords)


def drawn(device: str, seed: int, count: int) -> list[Case]:
    return [Draw(device, seed, number).case() for number in range(count)]


def _hard_on_a_cpu() -> list[Case]:
    plane, photo = Samples((4096, 4096)), (1080, 1920)
    return [
        *(ndimage("gaussian_filter", Samples((2**24 + more,)), sigma=3) for more in (0, 1)),
        ndimage("uniform_filter", Samples((10**6,)), size=500_001),
        ndimage("uniform_filter", Samples((200, 200, 200), "float64"), size=201),
        ndimage("gaussian_filter", Samples((400_000, 3, 3)), sigma=(0, 1, 1)),
        ndimage("gaussian_filter", Samples((10, 3, 20, 64, 64)), sigma=1),
        new_sigma_each_call(Samples((64, 64), "float64")),
        opencv("filter2D", Samples((256, 256)), 65, bank=100),
        opencv("filter2D", Samples((2000, 2000), "float64", "decay"), 201),
        opencv("blur", Samples((*photo, 3), "uint8"), 31),
        opencv("Sobel", Samples(photo, "uint8"), 3),
        opencv("filter2D", plane, 7),
        *(opencv("GaussianBlur", plane, 8 * sigma + 1) for sigma in (23, 110)),
    ]


def _hard_on_a_gpu() -> list[Case]:
    doubles, volume = Samples((4096, 4096), "float64"), Samples((256, 512, 512))
    batch = 64, 3, 512, 512
    return [
        *(ndimage("gaussian_filter", doubles, sigma=sigma) for sigma in (2, 20)),
        fftconvolve(doubles, (63, 63)),
        ndimage("gaussian_filter1d", Samples((2**25,)), sigma=4),
        fftconvolve(Samples((2**24,)), (2001,)),
        *(fftconvolve(Samples((2048, 2048)), (side, side)) for side in (511, 2047)),
        *(fftconvolve(Samples((4096, 4096), data=d), (63, 63)) for d in (*DATA, "lognormal")),
        ndimage("correlate", Samples((29, 49842, 4)), (3, 3, 3)),
        ndimage("gaussian_laplace", volume, sigma=2),
        ndimage("gaussian_gradient_magnitude", volume, sigma=2),
        ndimage("gaussian_filter", Samples((1024, 1024, 200)), sigma=(2, 2, 0)),
        ndimage("gaussian_filter", Samples((64, 64, 40, 300)), sigma=(2, 2, 2, 0)),
        ndimage("gaussian_filter", Samples((50000, 32, 32)), sigma=(0, 1, 1)),
        *(pytorch(batch, dtype, 17) for dtype in ("float32", "float16", "bfloat16")),
        *(pytorch(shape, "float32", 17, "backward") for shape in (batch, (1, 3, 128, 128))),
        *(pytorch((64, 128, 56, 56), "float32", side, "learned") for side in (7, 31)),
        pytorch((4, 3, 1024, 1024), "float32", 31, "learned"),
    ]


def hard(device: str) -> list[Case]:
    return _hard_on_a_cpu() if device == "cpu" else _hard_on_a_gpu()
