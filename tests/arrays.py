"""Filtering any array through the command, as a .npy file in the working folder."""

import tempfile
from pathlib import Path

import numpy as np
from filtering import algorithms_of
from support import conv

# Each --border, and SciPy's keywords for the same.
BORDER_MODES = {
    "edge": {"mode": "nearest"},
    "zero": {"mode": "constant"},
    "symmetric": {"mode": "reflect"},
    "reflect101": {"mode": "mirror"},
    "wrap": {"mode": "wrap"},
    "constant:37.5": {"mode": "constant", "cval": 37.5},
}


def signal_noise(shape, dtype=np.float32, seed=1):
    """From 20 to 100, which every type holds with room for a filter's overshoot."""
    return np.random.default_rng(seed).uniform(20, 100, shape).astype(dtype)


def random_blur(shape, seed=2):
    """Lopsided weights of full rank that sum to 1."""
    weights = np.random.default_rng(seed).uniform(0.1, 1, shape)
    return (weights / weights.sum()).astype(np.float32)


def _run(arrays, filters, options, command=("apply", "-f")):
    """One process takes all the arrays, since opening a device is the slow part."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        words = []
        for number, weights in enumerate(filters if isinstance(filters, list) else [filters]):
            if not isinstance(weights, str):
                np.save(f"{folder}/weights{number}.npy", weights)
                weights = f"{folder}/weights{number}.npy"
            words += [command[1], weights]
        inputs = [Path(folder, f"{number}.npy") for number in range(len(arrays))]
        for path, array in zip(inputs, arrays, strict=True):
            np.save(path, array)
        result = conv(command[0], *words, *options, *inputs, "-o", f"{folder}/o/", status=None)
        outputs = [Path(folder, "o", path.name) for path in inputs]
        return result, [np.load(path) if path.exists() else None for path in outputs]


def filter_arrays(arrays, filters, *options, **how):
    """`filters` is a FILTER, an array of weights, or a list of those for a chain."""
    result, outputs = _run(arrays, filters, options, **how)
    assert result.returncode == 0, result.stderr
    return outputs


def filter_array(array, filters, *options, **how):
    return filter_arrays([array], filters, *options, **how)[0]


def filter_every_way(backend, array, filters, *options):
    """Yields (algorithm, result) for auto, and for each algorithm of the back end that serves."""
    for algorithm in ["auto", *(algorithms_of(backend) if backend != "serial" else [])]:
        result, [output] = _run(
            [array], filters, ["-b", backend, "--algorithm", algorithm, *options]
        )
        if algorithm == "auto" or "cannot serve" not in result.stderr:
            assert result.returncode == 0, result.stderr
            yield algorithm, output


def assert_close(output, exact, reach, label=""):
    """The documented bound, where `reach` is |scale| * sum|w| * max|in|. NaNs must agree."""
    assert output.shape == exact.shape, label
    is_wide = output.itemsize >= 4 and output.dtype != np.float32
    bound = (1e-12 if is_wide else 2e-5) * reach
    if output.dtype.kind != "f":
        exact = np.clip(exact, np.iinfo(output.dtype).min, np.iinfo(output.dtype).max)
        bound += 0.5
    step = np.finfo(output.dtype).eps if output.dtype.kind == "f" else 0
    np.testing.assert_allclose(output, exact, rtol=step, atol=bound, err_msg=label)


def judge(backend, arrays, filters, options, exact, gain=1.0):
    """Holds each result to `exact` of the array in float64. `gain` is |scale| * sum|w|."""
    outputs = filter_arrays(arrays, filters, "-b", backend, *options)
    for array, output in zip(arrays, outputs, strict=True):
        reach = gain * float(np.nanmax(np.abs(array)))
        assert_close(output, exact(array.astype(float)), reach, f"{array.dtype} {array.shape}")
    return outputs
