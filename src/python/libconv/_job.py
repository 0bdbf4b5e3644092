"""A chain with its options, and the library's calls that run it on arrays of one layout."""

import functools
from collections.abc import Hashable, Sequence
from ctypes import c_void_p
from typing import Any

from . import _header
from ._filters import Filter, Named, Placement, X, Y, Z
from ._footprint import Footprint
from ._header import Handle, call, library
from ._layout import Layout, View
from ._options import Options, dtype_name

MOST_JOBS = 64

# Arrays on a GPU come from loops, so a faster kernel is worth building on the first call.
EXPECTED_GPU_RUNS = 1_000_000

_copy_array = _header.Array.from_buffer_copy


@functools.lru_cache(64)
def _is_integer(dtype: Any) -> bool:
    return dtype_name(dtype).startswith(("int", "uint", "bool"))


class Order:
    """All that makes one of the library's plans, but the weights."""

    def __init__(self, options: Options, placement: Placement, threads: int, on_gpu: bool) -> None:
        self._placement, self._context = placement, options.context(threads)
        self._options = wanted = _header.PlanOptions.from_buffer_copy(options.for_plan)
        anchor = dict(zip(placement.slots[::-1], options.anchor or (), strict=False))
        wanted.anchor_x, wanted.anchor_y, wanted.anchor_z = (anchor.get(k, -1) for k in (X, Y, Z))
        wanted.expected_runs = options.expected_runs or (EXPECTED_GPU_RUNS if on_gpu else 1)

    def create_plan(self, chain: Sequence[Filter]) -> Handle:
        filters = [link.create(self._placement) for link in chain]
        # ctypes passes one pointer by reference, which is an array of one.
        listed = filters[0] if len(chain) == 1 else (c_void_p * len(chain))(*filters)
        arguments = self._context, listed, len(chain), self._options
        create, destroy = library.conv_plan_create_chain, library.conv_plan_destroy
        return Handle(create, destroy, *arguments, parent=self._context)


class Setup:
    """What operations share when only the values of their weights differ."""

    def __init__(self, chain: Sequence[Filter], keywords: dict[str, Any]) -> None:
        self.keywords, self.options = keywords, Options(keywords)
        self.jobs: dict[Hashable, Job] = {}
        self.order = functools.cache(functools.partial(Order, self.options))
        # Exchanging axes changes the order of a sum, and the meaning of a region.
        self.may_turn = not (
            any(isinstance(link, Named) for link in chain)
            or self.options.region
            or self.options.for_plan.reproducible
            or self.options.backend == "serial"
        )


class Operation:
    """Keeps the library's plans, and in `jobs` the layouts that it met lately."""

    def __init__(self, chain: Sequence[Filter], setup: Setup) -> None:
        self.chain, self.setup = chain, setup
        self.keywords, self.options, self.jobs = setup.keywords, setup.options, setup.jobs
        self.plans: dict[Order, Handle] = {}
        self._variants: dict[Hashable, Operation] = {}
        self._gives_floats: bool | None = None

    def with_options(self, changes: dict[str, Any]) -> "Operation":
        """The same chain with some options changed, kept for as long as this operation."""
        if not changes:
            return self
        key = tuple(changes.items())
        if (variant := self._variants.get(key)) is None:
            setup = Setup(self.chain, {**self.keywords, **changes})
            variant = self._variants.setdefault(key, Operation(self.chain, setup))
        return variant

    def gives_floats(self) -> bool:
        """Whether integers would lose the result: its negative half, or a magnitude's peaks."""
        if self._gives_floats is None:
            rank = min(len(self.options.axes or ()) or 3, 3)
            described = [link.describe(rank) for link in self.chain]
            finds_edges = any(info.sums_to_zero or info.is_magnitude for info in described)
            self._gives_floats = finds_edges and self.options.for_plan.bias == 0
        return self._gives_floats

    def result_type(self, dtype: Any) -> Any:
        """For samples of a NumPy or PyTorch type, or its name, when there is no `out`."""
        if self.options.dtype is not None:
            return self.options.dtype
        return "float32" if _is_integer(dtype) and self.gives_floats() else dtype

    def footprint(self, shape: Sequence[int]) -> Footprint:
        return Footprint(self.chain, self.options, shape)

    def remember(self, key: Hashable, job: "Job") -> None:
        if len(self.jobs) >= MOST_JOBS:
            self.jobs.clear()
        self.jobs[key] = job

    def plan(self, order: Order) -> Handle:
        return self.plans.get(order) or self.plans.setdefault(order, order.create_plan(self.chain))


class Job:
    """All that a run needs but the weights and addresses. Any number of threads may share it."""

    def __init__(
        self, setup: Setup, footprint: Footprint, source: View, target: View, threads: int
    ) -> None:
        if source.on_gpu != target.on_gpu:
            raise ValueError("the array and `out` are on different devices")
        self.shape, self.on_gpu = target.shape, target.on_gpu
        self.dtype: Any = target.dtype  # a library of arrays may put its own object here
        self._views = source, target
        self._function = library.conv_run_array_on_stream if self.on_gpu else library.conv_run_array
        self.calls: list[tuple[Order, int, int]] = []
        if 0 not in target.shape:
            layout = Layout(footprint, setup.options, source, target, setup.may_turn)
            self._source, self._target = layout.source, layout.target
            self.calls = [
                (setup.order(placement, threads, self.on_gpu), in_offset, out_offset)
                for placement, in_offset, out_offset in layout.calls()
            ]

    @functools.cached_property
    def _colliding_distances(self) -> range:
        (in_start, in_end), (out_start, out_end) = (view.span() for view in self._views)
        return range(in_start - out_end + 1, in_end - out_start)

    def overlaps(self, in_address: int, out_address: int) -> bool:
        return bool(self.calls) and out_address - in_address in self._colliding_distances

    def arrays(self, in_address: int, out_address: int) -> tuple[_header.Array, _header.Array]:
        source, target = _copy_array(self._source), _copy_array(self._target)
        source.data, target.data = in_address, out_address
        return source, target

    def run(
        self, operation: Operation, in_address: int, out_address: int, stream: int | None
    ) -> None:
        """The stream is None for host arrays, whose function takes a report in its place."""
        for order, in_offset, out_offset in self.calls:
            source, target = self.arrays(in_address + in_offset, out_address + out_offset)
            call(self._function, operation.plan(order), source, target, stream)
