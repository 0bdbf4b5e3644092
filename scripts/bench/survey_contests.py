"""What the survey times: one call of ours, and the calls of other libraries that it replaces.

`xp` is NumPy or CuPy. A peer's library is imported only when a contest needs it.
"""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import libconv
import numpy as np

Call = Callable[[], Any]
Shape = tuple[int, ...]

DATA = "noise", "points", "wide"


class Contest(NamedTuple):
    array: Any
    ours: Call
    peers: dict[str, Call]
    exact: Call  # a peer's result in float64


class Samples(NamedTuple):
    shape: Shape
    dtype: str = "float32"
    data: str = "noise"

    def __str__(self) -> str:
        return f"{sides(self.shape)} {self.dtype} {self.data}"

    def make(self, xp: Any) -> Any:
        even = xp.random.default_rng(self.shape[0]).random(self.shape, np.float32)
        top = np.iinfo(self.dtype).max if np.dtype(self.dtype).kind in "iu" else np.inf
        if self.data == "noise":
            values = even * 200
        elif self.data == "points":
            values = (even < max(2e-4, 3 / even.size)) * np.float32(min(top, 1000))
        elif self.data == "wide":  # a logistic distribution of the exponent
            values = xp.minimum((even / (1 - even)) ** 2, top)
        elif self.data == "lognormal":
            values = xp.exp(4 * xp.random.default_rng(1).standard_normal(self.shape, np.float32))
        else:
            assert self.data == "decay"  # a Gaussian, out to 20 deviations
            lines = xp.ix_(*(xp.linspace(-20, 20, length) for length in self.shape))
            values = xp.exp(-sum(line * line for line in lines) / 2)
        return values.astype(self.dtype)


class Case(NamedTuple):
    name: str
    build: Callable[[Any], Contest]


def sides(shape: Shape) -> str:
    return "x".join(map(str, shape))


def random_weights(shape: Shape) -> np.ndarray:
    weights = np.random.default_rng(shape).random(shape, np.float32)
    return np.asarray(weights / weights.sum())


def _scipy(xp: Any, module: str) -> tuple[str, Any]:
    name, package = ("SciPy", "scipy") if xp is np else ("CuPy", "cupyx.scipy")
    return name, importlib.import_module(f"{package}.{module}")


def ndimage(function: str, samples: Samples, weights: Shape = (), **keywords: Any) -> Case:
    def build(xp: Any) -> Contest:
        array, (peer, module) = samples.make(xp), _scipy(xp, "ndimage")
        given = [random_weights(weights)] if weights else []
        on_device = [xp.asarray(each) for each in given]

        def theirs(array: Any) -> Any:
            return getattr(module, function)(array, *on_device, **keywords)

        ours = partial(getattr(libconv.ndimage, function), array, *given, **keywords)
        peers: dict[str, Call] = {peer: partial(theirs, array)}
        return Contest(array, ours, peers, lambda: theirs(array.astype(float)))

    shown = [sides(weights)] * bool(weights) + [f"{key}={keywords[key]}" for key in keywords]
    return Case(f"{function}({', '.join(shown)}) on {samples}", build)


def new_sigma_each_call(samples: Samples) -> Case:
    def build(xp: Any) -> Contest:
        array, (peer, module) = samples.make(xp), _scipy(xp, "ndimage")
        draw = np.random.default_rng(1).random

        def blur(library: Any) -> Any:
            return library.gaussian_filter(array, 1.5 + 1e-13 * draw())

        peers: dict[str, Call] = {peer: partial(blur, module)}
        return Contest(array, partial(blur, libconv.ndimage), peers, peers[peer])

    return Case(f"gaussian_filter(a new sigma each call) on {samples}", build)


def fftconvolve(samples: Samples, weights: Shape, mode: str = "same") -> Case:
    """The filter's sides are odd, and run along the last axes."""

    def build(xp: Any) -> Contest:
        array, (peer, module) = samples.make(xp), _scipy(xp, "signal")
        dtype = array.dtype if array.dtype.kind == "f" else np.dtype(float)
        axes = tuple(range(array.ndim - len(weights), array.ndim))
        taps = random_weights(weights)
        padded = xp.asarray(taps.reshape((1,) * axes[0] + weights), dtype)
        plan = {"axes": axes, "flip": True, "border": "zero", "mode": mode, "dtype": dtype}
        peers: dict[str, Call] = {
            f"{peer} {name}": partial(getattr(module, name), array, padded, mode, axes)
            for name in ("fftconvolve", "oaconvolve")[: 1 + (len(weights) == 1)]
        }
        return Contest(
            array,
            partial(libconv.apply, array, xp.asarray(taps), **plan),
            peers,
            lambda: module.fftconvolve(array.astype(float), padded.astype(float), mode, axes),
        )

    return Case(f"fftconvolve({sides(weights)}, {mode}) on {samples}", build)


def opencv(function: str, samples: Samples, size: int, bank: int = 1) -> Case:
    """On an array of height x width[ x channels]. A bank is for filter2D."""

    def build(_xp: Any) -> Contest:
        cv2 = importlib.import_module("cv2")
        cv2.setNumThreads(1)
        array, sigma = samples.make(np), (size - 1) / 8
        options: dict[str, Any] = {"axes": (0, 1), "border": "reflect101"}
        filter: Any
        theirs: Callable[[Any], Any]
        if function == "GaussianBlur":
            filter, theirs = f"gaussian:{sigma}", lambda a: cv2.GaussianBlur(a, (size, size), sigma)
        elif function == "blur":
            filter, theirs = f"box:{size}", lambda a: cv2.blur(a, (size, size))
        elif function == "Sobel":
            options["dtype"] = {"uint8": "int16", "uint16": "float32"}.get(samples.dtype)
            depths = {"uint8": cv2.CV_16S, "uint16": cv2.CV_32F}
            filter, theirs = "sobel-x", lambda a: cv2.Sobel(a, depths.get(a.dtype.name, -1), 1, 0)
        elif bank == 1:
            filter = random_weights((size, size))
            theirs = partial(cv2.filter2D, ddepth=-1, kernel=filter)
        else:
            filter, options["axes"] = random_weights((bank, size, size)) * bank, (-2, -1)

            def theirs(a: Any) -> Any:
                return np.stack([cv2.filter2D(a, -1, member) for member in filter])

        ours = partial(libconv.apply, array, filter, **options)
        peers: dict[str, Call] = {"OpenCV": partial(theirs, array)}
        return Contest(array, ours, peers, lambda: theirs(array.astype(float)))

    return Case(f"cv2.{function}({f'{bank} of ' * (bank > 1)}{size}) on {samples}", build)


def pytorch(shape: Shape, dtype: str, size: int, step: str = "forward") -> Case:
    """A Gaussian "forward" or also "backward"; or both, with "learned" weights."""

    def build(xp: Any) -> Contest:
        torch = importlib.import_module("torch")
        torch.set_num_threads(1)
        torch.backends.cudnn.allow_tf32 = False
        conv2d, pad = torch.nn.functional.conv2d, torch.nn.functional.pad
        random = partial(torch.rand, device="cpu" if xp is np else "cuda")
        channels, sigma = shape[1], (size - 1) / 8
        batch = random(shape, dtype=getattr(torch, dtype), requires_grad=step != "forward")
        weights = random(channels, size, size, requires_grad=True)
        bell = torch.exp(-(((torch.arange(size) - size // 2) / sigma) ** 2) / 2).double()
        line = (bell / bell.sum()).to(batch.device).expand(channels, 1, 1, size)

        def ours(x: Any, w: Any) -> Any:
            if step == "learned":
                return libconv.apply(x, w, axes=(-2, -1), border="zero")
            return libconv.apply(x, f"gaussian:{sigma}", axes=(-2, -1), border="reflect101")

        def theirs(x: Any, w: Any) -> Any:
            if step == "learned":
                return conv2d(x, w[:, None], padding="same", groups=channels)
            rows = conv2d(pad(x, (size // 2,) * 4, "reflect"), w, groups=channels)
            return conv2d(rows, w.mT, groups=channels)

        def run(blur: Any, x: Any, w: Any) -> Any:
            y = blur(x, w)
            if step == "forward":
                return y
            return torch.autograd.grad(y, [x, w] if step == "learned" else [x], x.detach())[0]

        taps = weights if step == "learned" else line.to(batch.dtype).contiguous()
        wide = weights if step == "learned" else line
        peers: dict[str, Call] = {"PyTorch": partial(run, theirs, batch, taps)}
        return Contest(
            batch.detach(),
            partial(run, ours, batch, weights),
            peers,
            lambda: run(theirs, batch.double(), wide.double()),
        )

    return Case(f"torch {step}({size}) on {sides(shape)} {dtype}", build)
