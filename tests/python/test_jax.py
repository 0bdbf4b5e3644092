"""JAX's arrays on the CPU, and any other library's that speak DLPack."""

import libconv
import numpy as np
import pytest
from definition import assert_close, correlate, random_call, run_python

jax = pytest.importorskip("jax")

IMAGE = np.random.default_rng(1).uniform(0, 100, (9, 11)).astype(np.float32)
BOX = np.full((3, 3), 1 / 9)


def on_cpu(array):
    return jax.device_put(array, jax.devices("cpu")[0])


def test_random_calls_match_the_definition():
    random = np.random.default_rng(3)
    for _ in range(30):
        array, weights, options = random_call(random)
        result = libconv.apply(on_cpu(array), on_cpu(weights), **options)
        assert isinstance(result, jax.Array)
        assert result.devices() == {jax.devices("cpu")[0]}
        assert_close(result, correlate(array, weights, **options), 2e-5)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16"])
def test_types_are_kept(dtype):
    image = on_cpu(IMAGE).astype(dtype)
    expected = correlate(image, BOX)
    assert libconv.apply(image, "box:3").dtype == dtype
    assert_close(libconv.apply(image, "box:3").astype("float32"), expected, 0.01)
    assert_close(libconv.apply(image, "box:3", dtype="float32"), expected, 1e-5)


def test_deconvolution_returns_an_array_of_jax():
    result = libconv.deconvolve(on_cpu(IMAGE), BOX, 2)
    assert isinstance(result, jax.Array)
    assert_close(result, libconv.deconvolve(IMAGE, BOX, 2), 1e-5)


def test_a_result_stays_on_its_cpu_device():
    program = """if True:
        import jax, libconv
        image = jax.device_put(jax.numpy.ones((4, 4), "uint8"), jax.devices()[1])
        results = libconv.apply(image, "sobel"), libconv.deconvolve(image, "box:3", 1)
        print(*[(result.device.id, str(result.dtype)) for result in results])"""
    devices = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    assert run_python(program, **devices) == "(1, 'float32') (1, 'float32')\n"


def test_an_empty_array():
    assert libconv.apply(on_cpu(IMAGE[:0]), "box:3").shape == (0, 11)


def test_out_is_refused():
    with pytest.raises(TypeError, match="immutable"):
        libconv.apply(on_cpu(IMAGE), "box:3", out=on_cpu(IMAGE))


def test_under_jit_the_error_gives_advice_that_works():
    with pytest.raises(TypeError, match="pure_callback"):
        jax.jit(lambda image: libconv.apply(image, "box:3"))(IMAGE)

    def blur(image):
        return jax.pure_callback(lambda a: libconv.apply(np.asarray(a), "box:3"), image, image)

    assert_close(jax.jit(blur)(on_cpu(IMAGE)), correlate(IMAGE, BOX), 1e-5)
