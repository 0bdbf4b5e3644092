"""A chain with its options, and the library's call that runs it on arrays of one layout."""

import functools
from collections.abc import Hashable, Sequence
from ctypes import c_void_p
from typing import Any

from . import _header
from ._filters import Filter, Shape, create_plan
from ._geometry import Geometry
from ._header import Handle, call, library
from ._layout import View, describe_layout
from ._options import Options, dtype_name

MOST_JOBS = 64

# Arrays on a GPU come from loops, so a faster kernel is worth building on the first call.
EXPECTED_GPU_RUNS = 1_000_000


@functools.lru_cache(64)
def _is_integer(dtype: Any) -> bool:
    return dtype_name(dtype).startswith(("int", "uint", "bool"))


class Planner:
    """All that makes one of the library's plans, but the weights."""

    def __init__(
        self, options: Options, rank: int, bank_shape: Shape, threads: int, on_gpu: bool
    ) -> None:
        self._rank, self._bank_shape, self._context = rank, bank_shape, options.context(threads)
        self._owner = options  # of the regions, which the copy points to
        self._options = _header.PlanOptions.from_buffer_copy(options.plan_options)
        self._options.expected_runs = options.expected_runs or (EXPECTED_GPU_RUNS if on_gpu else 1)

    def create_plan(self, chain: Sequence[Filter]) -> Handle:
        filters = [link.create(self._rank, self._bank_shape) for link in chain]
        return create_plan(self._context, filters, self._options)


class Setup:
    """What operations share when only the values of their weights differ."""

    def __init__(self, keywords: dict[str, Any]) -> None:
        self.keywords, self.options = keywords, Options(keywords)
        self.jobs: dict[Hashable, Job] = {}
        self.planner = functools.cache(functools.partial(Planner, self.options))


class Operation:
    """Keeps the library's plans, and in `jobs` the layouts that it met lately."""

    def __init__(self, chain: Sequence[Filter], setup: Setup) -> None:
        self.chain, self.setup = chain, setup
        self.keywords, self.options, self.jobs = setup.keywords, setup.options, setup.jobs
        self.plans: dict[Planner, Handle] = {}
        self._variants: dict[Hashable, Operation] = {}
        self._gives_floats: bool | None = None

    def with_options(self, changes: dict[str, Any]) -> "Operation":
        """The same chain with some options changed, kept for as long as this operation."""
        if not changes:
            return self
        key = tuple(changes.items())
        if (variant := self._variants.get(key)) is None:
            setup = Setup({**self.keywords, **changes})
            variant = self._variants.setdefault(key, Operation(self.chain, setup))
        return variant

    def gives_floats(self) -> bool:
        """Whether integers would lose the result: its negative half, or a magnitude's peaks."""
        if self._gives_floats is None:
            rank = min(len(self.options.axes or ()) or 3, 3)
            described = [link.describe(rank) for link in self.chain]
            finds_edges = any(info.sums_to_zero or info.is_magnitude for info in described)
            self._gives_floats = finds_edges and self.options.plan_options.bias == 0
        return self._gives_floats

    def result_type(self, dtype: Any) -> Any:
        """For samples of a NumPy or PyTorch type, or its name, when there is no `out`."""
        if self.options.dtype is not None:
            return self.options.dtype
        return "float32" if _is_integer(dtype) and self.gives_floats() else dtype

    def geometry(self, shape: Sequence[int]) -> Geometry:
        return Geometry(self.chain, self.options, shape)

    def add_job(self, key: Hashable, job: "Job") -> None:
        if len(self.jobs) >= MOST_JOBS:
            self.jobs.clear()
        self.jobs[key] = job

    def plan(self, planner: Planner) -> Handle:
        plans = self.plans
        return plans.get(planner) or plans.setdefault(planner, planner.create_plan(self.chain))


class Job:
    """All that a run needs but the weights and addresses. Any number of threads may share it."""

    def __init__(
        self, setup: Setup, geometry: Geometry, source: View, target: View, threads: int
    ) -> None:
        if source.on_gpu != target.on_gpu:
            raise ValueError("the array and `out` are on different devices")
        self.shape, self._is_empty = target.shape, 0 in target.shape
        self.dtype: Any = target.dtype  # a library of arrays may put its own object here
        self._views = source, target
        self._function = library.conv_run_nd_on_stream if target.on_gpu else library.conv_run_nd
        if not self._is_empty:
            self.layout = describe_layout(geometry, setup.options, source, target)
            bank_shape = geometry.bank_shape if self.layout.bank_strides else ()
            self.planner = setup.planner(len(geometry.axes), bank_shape, threads, target.on_gpu)

    @functools.cached_property
    def _colliding_distances(self) -> range:
        (in_start, in_end), (out_start, out_end) = (view.span() for view in self._views)
        return range(in_start - out_end + 1, in_end - out_start)

    def overlaps(self, in_address: int, out_address: int) -> bool:
        return not self._is_empty and out_address - in_address in self._colliding_distances

    def run(
        self, operation: Operation, in_address: int, out_address: int, stream: int | None
    ) -> None:
        """The stream is None for host arrays, whose function takes a report in its place."""
        if not self._is_empty:
            plan = operation.plan(self.planner)
            addresses = c_void_p(in_address), c_void_p(out_address)
            call(self._function, plan, self.layout, *addresses, stream)
