"""The linear filters of scipy.ndimage, with its parameters. Any other name is SciPy's, or CuPy's.

Integer results are rounded once and clamped, where SciPy truncates after each axis and wraps.
"""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._filters import on_host
from .._wrappers import Wrapper
from . import _arguments as arguments
from . import _scipy
from ._dense import Dense
from ._lines import Line
from ._remembered import remembered
from ._run import Task
from ._scipy import in_place_of_scipy as in_place_of_scipy
from ._separable import Separable, gaussian

Axis = int | str
Axes = Axis | Sequence[Axis] | None
Integers = int | Sequence[int]
Modes = str | Sequence[str]
Sigmas = float | Sequence[float]


def __getattr__(name: str) -> Any:
    if name == "__all__":  # This way, only `import *` needs SciPy.
        return _scipy.public_names()
    if name.startswith("_"):
        raise AttributeError(f"libconv.ndimage has no {name!r}")
    return _scipy.forwarded(name)


def __dir__() -> list[str]:
    return _scipy.public_names()


def _along_axes(
    source: Wrapper,
    weights: Any,
    output: Any,
    mode: str,
    cval: Any,
    origin: Any,
    axes: Axes,
    flip: bool,
) -> Any:
    weights = on_host(weights)
    arguments.check_cval(cval, source.samples, weights)
    axes = arguments.axes(axes, source)
    if weights.ndim != len(axes) or weights.size == 0:
        rank = sum(side > 0 for side in weights.shape)
        raise RuntimeError(f"weights.ndim ({rank}) must match len(axes) ({len(axes)})")
    origins = arguments.one_each(origin, len(axes))
    # In SciPy the weights' axes are in the array's order, and so are origins for all of its axes.
    if len(axes) < source.samples.ndim:
        origins = [at for _, at in sorted(zip(axes, origins, strict=True))]
    anchors = list(map(arguments.anchor, weights.shape, origins))
    if flip:
        anchors = [side - 1 - at for side, at in zip(weights.shape, anchors, strict=True)]
    weights = np.flip(weights) if flip else weights.conj() if weights.dtype.kind == "c" else weights
    return Task(source, Dense(weights, sorted(axes), anchors, arguments.border(mode), cval), output)


def _along_axis(
    input: Any, weights: Any, axis: Axis, output: Any, mode: str, cval: Any, origin: int, flip: bool
) -> Any:
    source, weights = arguments.source(input), on_host(weights)
    arguments.check_cval(cval, source.samples, weights)
    if weights.ndim != 1 or weights.size == 0:
        raise RuntimeError("no filter weights given")
    axis = arguments.axis(axis, source)
    return _along_axes(source, weights, output, mode, cval, [origin], axis, flip)


@remembered
def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Any:
    """Correlates with weights of any number of axes. Complex ones are conjugated."""
    source = arguments.source(input)
    return _along_axes(source, weights, output, mode, cval, origin, axes, flip=False)


@remembered
def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Any:
    """Convolves with weights of any number of axes."""
    source = arguments.source(input)
    return _along_axes(source, weights, output, mode, cval, origin, axes, flip=True)


@remembered
def correlate1d(
    input: Any,
    weights: Any,
    axis: Axis = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """Correlates along one axis. Complex weights are conjugated."""
    return _along_axis(input, weights, axis, output, mode, cval, origin, flip=False)


@remembered
def convolve1d(
    input: Any,
    weights: Any,
    axis: Axis = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """Convolves along one axis."""
    return _along_axis(input, weights, axis, output, mode, cval, origin, flip=True)


def _gaussian_line(
    axis: int, sigma: Any, order: int, mode: str, radius: Any, truncate: float
) -> Line:
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    if not isinstance(radius, (int, numbers.Integral)) or radius < 0:
        raise ValueError("Radius must be a nonnegative integer.")
    if order < 0:
        raise ValueError("order must be non-negative")
    weights = gaussian(float(sigma), order, int(radius))
    return Line(axis, weights, int(radius), arguments.border(mode))


def _gaussian_lines(
    axes: Sequence[int], sigma: Any, order: Any, mode: Any, truncate: float = 4, radius: Any = None
) -> list[Line]:
    columns = [arguments.one_each(given, len(axes)) for given in (sigma, order, mode, radius)]
    return [
        _gaussian_line(axis, sigma, order, mode, radius, truncate)
        for axis, sigma, order, mode, radius in zip(axes, *columns, strict=True)
        if sigma > 1e-15
    ]


@remembered
def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: Axis = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Any:
    """Blurs along one axis with a Gaussian, or its derivative of that order."""
    source = arguments.source(input)
    line = _gaussian_line(arguments.axis(axis, source), sigma, order, mode, radius, truncate)
    return Task(source, Separable([[line]], cval), output)


@remembered
def gaussian_filter(
    input: Any,
    sigma: Sigmas,
    order: Integers = 0,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Axes = None,
) -> Any:
    """Blurs with a Gaussian, or its derivatives of those orders."""
    source = arguments.source(input)
    term = _gaussian_lines(arguments.axes(axes, source), sigma, order, mode, truncate, radius)
    return Task(source, Separable([term], cval), output, promotes=False)


def _box_line(axis: int, size: int, origin: int, mode: str) -> Line:
    anchor = arguments.anchor(size, origin, "invalid origin")
    return Line(axis, np.full(size, 1 / size), anchor, arguments.border(mode))


@remembered
def uniform_filter1d(
    input: Any,
    size: int,
    axis: Axis = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """The mean of `size` samples along one axis."""
    source = arguments.source(input)
    axis = arguments.axis(axis, source)
    if size < 1:
        raise RuntimeError("incorrect filter size")
    line = _box_line(axis, size, origin, mode)
    return Task(source, Separable([[line]], cval), output)


@remembered
def uniform_filter(
    input: Any,
    size: Integers = 3,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Any:
    """The mean of a box."""
    source = arguments.source(input)
    axes = arguments.axes(axes, source)
    columns = [arguments.one_each(given, len(axes)) for given in (size, origin, mode)]
    term = [
        _box_line(axis, int(size), origin, mode)
        for axis, size, origin, mode in zip(axes, *columns, strict=True)
        if size > 1
    ]
    return Task(source, Separable([term], cval), output)


def _three_taps(axis: int, weights: Sequence[float], mode: str) -> Line:
    return Line(axis, np.array(weights, np.float64), 1, arguments.border(mode))


def _edges(
    input: Any, axis: Axis, output: Any, mode: Modes, cval: complex, across: Sequence[float]
) -> Any:
    source = arguments.source(input)
    ndim = source.samples.ndim
    axis, modes = arguments.axis(axis, source), arguments.one_each(mode, ndim)
    term = [_three_taps(axis, [-1, 0, 1], modes[axis])]
    term += [_three_taps(k, across, modes[k]) for k in range(ndim) if k != axis]
    return Task(source, Separable([term], cval), output, promotes=False)


@remembered
def sobel(
    input: Any, axis: Axis = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0
) -> Any:
    """The difference along one axis, weighted 1, 2, 1 along every other."""
    return _edges(input, axis, output, mode, cval, [1, 2, 1])


@remembered
def prewitt(
    input: Any, axis: Axis = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0
) -> Any:
    """The difference along one axis, weighted 1, 1, 1 along every other."""
    return _edges(input, axis, output, mode, cval, [1, 1, 1])


@remembered
def laplace(
    input: Any,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
) -> Any:
    """The sum of the second differences."""
    source = arguments.source(input)
    axes = arguments.axes(axes, source)
    modes = arguments.one_each(mode, len(axes))
    terms = [[_three_taps(axis, [1, -2, 1], modes[k])] for k, axis in enumerate(axes)]
    return Task(source, Separable(terms or [[]], cval), output, promotes=False)


def _derivatives(
    ndim: int, axes: Sequence[int], sigma: Any, order: int, mode: Modes, options: dict[str, Any]
) -> list[list[Line]]:
    """As in SciPy, the mode of an axis holds on every side for the derivative along that axis."""
    modes = arguments.one_each(mode, len(axes))
    terms = [
        _gaussian_lines(
            range(ndim), sigma, [order * (k == axis) for k in range(ndim)], own, **options
        )
        for axis, own in zip(axes, modes, strict=True)
    ]
    return terms if terms else [[]]


@remembered
def gaussian_laplace(
    input: Any,
    sigma: Sigmas,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    **kwargs: Any,
) -> Any:
    """The sum of a Gaussian's second derivatives. It also takes `truncate` and `radius`."""
    source = arguments.source(input)
    axes = arguments.axes(axes, source)
    sigmas, ndim = arguments.one_each(sigma, len(axes)), source.samples.ndim
    if len(axes) < ndim:
        sigmas = [sigmas[axes.index(k)] if k in axes else 0 for k in range(ndim)]
    terms = _derivatives(ndim, axes, sigmas, 2, mode, kwargs)
    return Task(source, Separable(terms, cval), output, promotes=False)


@remembered
def gaussian_gradient_magnitude(
    input: Any,
    sigma: Sigmas,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    **kwargs: Any,
) -> Any:
    """The length of a Gaussian's gradient. It also takes `truncate` and `radius`.

    As in SciPy, `axes` chooses the derivatives, while `sigma` blurs along every axis.
    """
    source = arguments.source(input)
    axes = arguments.axes(axes, source)
    terms = _derivatives(source.samples.ndim, axes, sigma, 1, mode, kwargs)
    return Task(source, Separable(terms, cval, is_magnitude=bool(axes)), output, promotes=False)
