"""`apply` and `Plan`, which hand each array to the module for its library."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._expression import Expression
from ._filters import Learned, on_host, split_chain, take_chain
from ._geometry import Placement
from ._libraries import filter_bare
from ._operation import Operation, Setup
from ._options import spacing_text
from ._recent import as_tuples, operation_of
from ._strided import NUMPY, Strided
from ._wrappers import process, unwrap_together

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Keywords


def is_tensor(array: Any) -> bool:
    """torch.compile traces the way from here to the operator, so that way reads no cache, nor
    `sys.modules`, which tracing changes."""
    return hasattr(array, "__torch_function__")


def _filter_tensor(*arguments: Any) -> Any:
    """Of the ways to import late, this is quick, and torch.compile can trace it."""
    import libconv._torch

    return libconv._torch.apply(*arguments)


@functools.cache
def _cupy() -> Strided:
    from ._cupy import CUPY

    return CUPY


def run_operation(operation: Operation, arrays: Sequence[Any], out: Any) -> Any:
    """For any arrays but tensors."""
    kind: Any = type(arrays[0])
    if len(arrays) == 1 and not operation.gives_mean and (out is None or type(out) is kind):
        if kind is np.ndarray:
            return NUMPY.filter_one(operation, arrays[0], out)
        if kind.__module__ == "cupy":
            return _cupy().filter_one(operation, arrays[0], out)
    source, sources = unwrap_together(arrays, operation.keeps_unit())
    options = operation.options
    if source.axis_names and options.axes:
        operation = operation.with_options({"axes": tuple(map(source.find_axis, options.axes))})
    if any(each.mask is not None for each in sources) and (
        options.alpha or options.plan_options.linear
    ):
        raise ValueError("a masked array cannot go with `alpha` or `linear`")

    def place() -> Placement:
        geometry = operation.geometry(*[each.samples.shape for each in sources])
        return geometry.placement(operation.targets[0], len(source.samples.shape))

    def compute(*arguments: Any) -> Any:
        *samples, bare_out, changes = arguments
        return filter_bare(operation.with_options(changes), samples, bare_out)

    result = process(source, out, compute, operation.result_type, options, place, sources)
    is_number = operation.gives_mean and out is None and isinstance(result, np.ndarray)
    return result[()] if is_number else result


def run_arguments(
    links: Sequence[Any],
    keywords: dict[str, Any],
    expression: Expression | None,
    arrays: Sequence[Any],
    out: Any,
) -> Any:
    """The same, from a call's arguments."""
    if type(arrays[0]).__module__ == "cupy" and "cupy" in [type(k).__module__ for k in links]:
        from ._cupy import live_weights

        pairs = list(zip(links, live_weights(arrays[0], links, keywords), strict=True))
        arrays = [*arrays, *[link for link, is_live in pairs if is_live]]
        links = [Learned(link.shape) if is_live else link for link, is_live in pairs]
    return run_operation(operation_of(links, keywords, expression), arrays, out)


def apply(array: Any, filter: Any, *, out: Any = None, **options: Unpack[Keywords]) -> Any:
    """Filters an array, and returns one of the same kind, with its mask, unit and coordinates.

    `filter` is a name such as "gaussian:2", an array of weights, or a list of those to run in turn.
    Leading axes of the weights broadcast against the axes that are not filtered. Along one axis,

        out[x] = scale * sum(weights[i] * array[x + i - anchor]) + bias

    axes          the filtered axes or their names, x last; needed when the array has more
    border        "edge" (default), "zero", "symmetric", "reflect101", "wrap", or a number
    mode          "same" (default), "valid" or "full", as in scipy.signal
    step          keep every Nth result: (x, y[, z]), or one number for x and y
    spacing       "0.1um", or (x, y[, z]) of such: for a filter whose lengths have units
    flip          true convolution instead of correlation
    anchor        (x, y[, z]) within the filter; by default side // 2
    normalize     divide by the sum of the weights
    scale, abs, bias   applied in this order
    dtype         the result's type: by default the array's, but float32 for the edges of integers
    out           an array to fill, which may overlap the input
    nodata        the value of missing samples; NaN if only `missing` is given
    missing       "keep", "fill" or "spread"
    region        (x, y, width, height), or a list of those: only these pixels change
    alpha         "straight" or "premultiplied": what the last channel is
    linear        filter sRGB in linear light
    backend, device, algorithm, threads, memory, expected_runs   where and how to run
    reproducible  the same bytes on every machine
    verify        check each sample, or a "sample" of them, against a float64 sum
    """
    keywords: Any = options
    if is_tensor(array):
        return _filter_tensor(array, filter, out, keywords)
    if type(filter) is str or type(filter) is np.ndarray:
        return run_operation(operation_of((filter,), keywords, None), (array,), out)
    return run_arguments(split_chain(filter), keywords, None, (array,), out)


class Plan:
    """A filter with the options of `apply`, to call on many arrays, from any number of threads.

    It copies the weights, except for a tensor that requires a gradient, which it follows.
    """

    def __init__(self, filter: Any, **options: Unpack[Keywords]) -> None:
        self._links = [copy_link(link) for link in split_chain(filter)]
        self._keywords = {name: as_tuples(value) for name, value in options.items()}
        self._learns = any(map(is_tensor, self._links))
        chain = take_chain(self._links, spacing_text(options.get("spacing")))
        self._operation = Operation(chain, Setup(chain, None, self._keywords))
        self._operation.gives_floats()  # torch.compile can trace it only once it is known.

    def __call__(self, array: Any, *, out: Any = None) -> Any:
        if self._learns:
            return apply(array, self._links, out=out, **self._keywords)
        if is_tensor(array):
            return _filter_tensor(array, self._links, out, self._keywords, self._operation)
        return run_operation(self._operation, (array,), out)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_plan, (self._links, self._keywords)


def copy_link(link: Any) -> Any:
    if isinstance(link, str) or (is_tensor(link) and link.requires_grad):
        return link
    return np.array(on_host(link))


def _restore_plan(links: list[Any], keywords: Any) -> Plan:
    return Plan(links, **keywords)
