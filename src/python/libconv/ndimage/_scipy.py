"""The two ways across to scipy.ndimage: its names that we lack, and our filters in its place."""

import contextlib
import functools
import importlib
import inspect
import pkgutil
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._arguments import library_of

SCIPY, CUPY = "scipy.ndimage", "cupyx.scipy.ndimage"

BLURS = "gaussian_filter", "gaussian_filter1d", "uniform_filter", "uniform_filter1d"
FILTERS = (
    *BLURS,
    *("convolve", "convolve1d", "correlate", "correlate1d"),
    *("gaussian_gradient_magnitude", "gaussian_laplace", "laplace", "prewitt", "sobel"),
)


def _import_either() -> Any:
    """SciPy's module, or else CuPy's, or else None."""
    for name in SCIPY, CUPY:
        with contextlib.suppress(ImportError):
            return importlib.import_module(name)
    return None


def public_names() -> list[str]:
    theirs = getattr(_import_either(), "__all__", ())
    return sorted({*FILTERS, *theirs, "in_place_of_scipy"})


@functools.cache
def forwarded(name: str) -> Any:
    module = _import_either()
    if not hasattr(module, name):
        reason = f"nor has {module.__name__}" if module else "and SciPy is not installed"
        raise AttributeError(f"libconv.ndimage has no {name!r}, {reason}")
    theirs = getattr(module, name)
    if not callable(theirs):
        return theirs

    @functools.wraps(theirs)
    def forward(*arguments: Any, **keywords: Any) -> Any:
        if all(library_of(given) is np for given in (*arguments, *keywords.values())):
            return theirs(*arguments, **keywords)
        function = getattr(importlib.import_module(CUPY), name)
        keywords = {key: _for_cupy(given) for key, given in keywords.items()}
        return function(*map(_for_cupy, arguments), **keywords)

    # For pickle, which looks a function up by these.
    forward.__module__, forward.__qualname__ = __package__, name
    return forward


def _for_cupy(given: Any) -> Any:
    """generate_binary_structure sees no array, so its result is NumPy's."""
    is_structure = isinstance(given, np.ndarray) and given.dtype == bool
    return sys.modules["cupy"].asarray(given) if is_structure else given


class _Substitute:
    """Stands in for one of SciPy's filters. It is SciPy's wherever ours would not serve."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.ours: Callable[..., Any] = getattr(sys.modules[__package__], name)
        self.theirs: Callable[..., Any] = getattr(importlib.import_module(SCIPY), name)
        self._signature = inspect.signature(self.ours)
        functools.update_wrapper(self, self.theirs)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        # Ours writes to `output` only once it has taken every argument.
        with contextlib.suppress(Exception):
            call = self._signature.bind(*arguments, **keywords)
            input, output = call.arguments["input"], call.arguments.get("output")
            # SciPy may be set to keep other libraries' arrays, which all have DLPack.
            if _depth and (isinstance(input, np.ndarray) or not hasattr(input, "__dlpack__")):
                call.arguments["input"] = input = np.asarray(input)
                if self._may_fill(input.dtype if output is None else output):
                    return self.ours(*call.args, **call.kwargs)
        return self.theirs(*arguments, **keywords)

    def _may_fill(self, output: Any) -> bool:
        """SciPy leaves a mask alone, and its callers may count on integers that wrap round."""
        if type(output) is np.ndarray:
            output = output.dtype
        if not isinstance(output, type | np.dtype | str):
            return False
        return self._name in BLURS or np.dtype(output).kind in "fc"

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{SCIPY}:{self._name}",)


_lock = threading.Lock()
_depth = 0  # of the blocks that are open, on all threads
_substitutes: list[_Substitute] = []


def _rebind(replacements: dict[int, object]) -> None:
    """Changes every global of every module whose value has one of these ids.

    The inside of scipy.ndimage stays, so that a call that is handed back is SciPy's throughout.
    """
    for name, module in sys.modules.copy().items():
        if issubclass(type(module), types.ModuleType) and not name.startswith(f"{SCIPY}._"):
            # A lazy module would load on any other way of asking.
            names = object.__getattribute__(module, "__dict__")
            for key, value in names.copy().items():
                if id(value) in replacements:
                    names[key] = replacements[id(value)]


@contextlib.contextmanager
def in_place_of_scipy() -> Iterator[None]:
    """Within the block, whatever calls a filter of scipy.ndimage gets ours, on any thread.

    That holds for modules that were imported before the block or within it, in either form of
    `import`. SciPy still serves the calls that ours refuse.
    """
    global _depth
    with _lock:
        if not _depth:
            _substitutes[:] = map(_Substitute, FILTERS)
            _rebind({id(each.theirs): each for each in _substitutes})
        _depth += 1
    try:
        yield
    finally:
        with _lock:
            _depth -= 1
            if not _depth:
                _rebind({id(each): each.theirs for each in _substitutes})
