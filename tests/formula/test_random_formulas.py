"""Seeded formulas against NumPy and SciPy in float64."""

import libconv
import numpy as np
import pytest
from random_formulas import SCIPY_MODES, Drawing, reach_of
from support import require_backend

NODATA = 99
TYPES = ["uint8", "uint16", "int16", "float32", "float32", "int32", "float64"]


def draw_arrays(random, has_missing):
    """Up to three that broadcast, and the axes to filter."""
    rank = random.integers(2, 5)
    axes = tuple(random.permutation(rank)[: 3 if rank > 2 and random.random() < 0.4 else 2])
    shape = [random.integers(1, 40 if axis in axes else 4) for axis in range(rank)]
    arrays = {}
    for name in "xyz"[: random.integers(1, 4)]:
        own = [1 if name != "x" and random.random() < 0.25 else side for side in shape]
        samples = (4 * random.random(own)).astype(
            random.choice(TYPES), order=random.choice([*"CF"])
        )
        samples[(random.random(own) < 0.1) & has_missing] = NODATA
        arrays[name] = samples
    return arrays, tuple(map(int, axes))


def draw_case(seed):
    """The text, its arrays, the options and what should come of them."""
    random = np.random.default_rng(seed)
    has_missing, border = random.random() < 0.3, str(random.choice(list(SCIPY_MODES)))
    arrays, axes = draw_arrays(random, has_missing)
    reals = {
        name: np.where(each == NODATA, np.nan, each.astype(float)) for name, each in arrays.items()
    }
    drawing = Drawing(random, reals, axes, border, has_missing)
    for _ in range(random.integers(1, 12)):
        drawing.step()
    results = drawing.values[-random.integers(1, 4) :]
    expected = np.stack(
        np.broadcast_arrays(reals["x"], *(each.samples for each in results))[1:], -1
    )

    steps = random.integers(1, 4, len(axes)) if random.random() < 0.3 else np.ones(len(axes), int)
    reach = reach_of(results)
    # Under the mode valid no border is used, so an array that is one long is just repeated.
    is_valid = border == "edge" and all(
        sum(margins) < expected.shape[axis] for axis, margins in zip(axes, reach, strict=True)
    )
    kept = [slice(None)] * expected.ndim
    for axis, (before, after), step in zip(axes, reach, steps, strict=True):
        kept[axis] = slice(before * is_valid, expected.shape[axis] - after * is_valid, step)
    expected = expected[tuple(kept)]
    options = {"axes": axes, "step": tuple(map(int, steps[::-1])), "border": border}
    options |= {"mode": "valid"} if is_valid else {}
    options |= {"nodata": NODATA} if has_missing else {}
    # A name that nothing reads still has its share in the shape.
    text = "unused = x" + " + box(x, 1, 1, 1)" * (len(axes) == 3) + "; " + drawing.text_of(results)
    return text, arrays, options, expected[..., 0] if len(results) == 1 else expected


def check_case(seed, **more):
    text, arrays, options, expected = draw_case(seed)
    found = libconv.evaluate(text, arrays, **options, **more)
    found = np.where(found == NODATA, np.nan, found)
    tolerance = 1e-10 if found.dtype == np.float64 else 5e-5
    np.testing.assert_allclose(
        found, expected, rtol=tolerance, atol=tolerance, err_msg=f"{seed}: {text} {options}"
    )
    return found


def test_whole(backend):
    for seed in range(150 if backend == "cpu" else 12):
        check_case(seed, backend=backend, verify=True)


def test_a_few_on_opencl():
    require_backend("opencl")
    for seed in range(6):
        check_case(seed, backend="opencl", verify=True)


def test_under_a_cap():
    for seed in range(200, 260):
        for memory in 2 ** np.arange(16, 31):
            try:
                check_case(seed, backend="cpu", memory=int(memory))
                break
            except MemoryError:
                assert memory < 2**26


def test_reproducible_bytes_are_the_serial_back_ends(backend):
    for seed in range(300, 340 if backend == "cpu" else 306):
        found = check_case(seed, backend=backend, reproducible=True)
        np.testing.assert_array_equal(found, check_case(seed, backend="serial"), str(seed))


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_means(backend):
    for seed in range(400, 440 if backend == "cpu" else 404):
        text, arrays, options, expected = draw_case(seed)
        statements, _, results = text.rpartition(";")
        names = [
            f"r{k}" for k in range(expected.size // np.prod(expected.shape[: arrays["x"].ndim]))
        ]
        text = f"{statements}; {', '.join(names)} = {results}; mean({'), mean('.join(names)})"
        found = libconv.evaluate(text, arrays, **options, backend=backend, verify=True)
        wanted = np.nanmean(expected, options["axes"])
        np.testing.assert_allclose(found, wanted, rtol=5e-5, atol=5e-5, err_msg=f"{seed}: {text}")
