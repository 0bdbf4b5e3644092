"""CuPy's, PyTorch's and JAX's arrays on a CUDA device: values, streams and graphs."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import libconv
import numpy as np
import pytest
from definition import BORDERS, assert_close, correlate, random_call, require_device, run_python

RANDOM = np.random.default_rng(1)
IMAGE = RANDOM.uniform(0, 100, (70, 90)).astype(np.float32)
LOPSIDED = RANDOM.uniform(0, 1, (3, 4))
PLANE = {"axes": (-2, -1)}
CHAIN = ["gaussian:2", LOPSIDED, "sobel"]
BUILDS_NOTHING = {"expected_runs": 1}

# Long enough that a read on any other stream would come before the write that follows it.
DELAY_CYCLES = 300_000_000

# JAX would take most of the device for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="module", autouse=True)
def needs_a_device():
    require_device("cuda")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    gc.collect()  # An earlier test's graph would spoil any capture during which it was freed.
    return module


@pytest.fixture
def jax():
    module = pytest.importorskip("jax")
    if module.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    return module


@pytest.fixture(params=["cupy", "torch", "jax"])
def moves(request):
    """Functions that take an array to the GPU and back."""
    module = request.getfixturevalue(request.param)
    if request.param == "cupy":
        return module.asarray, module.asnumpy
    if request.param == "torch":
        return lambda array: module.from_numpy(array).cuda(), lambda tensor: tensor.cpu().numpy()
    return module.device_put, np.asarray


def on_cpu(array, filter, **options):
    return libconv.apply(array, filter, backend="cpu", dtype=np.float64, **options)


def delay_cupy_stream(cupy):
    source = """extern "C" __global__ void spin(long long cycles) {
        for (long long start = clock64(); clock64() - start < cycles;) {}
    }"""
    cupy.RawKernel(source, "spin")((1,), (1,), (np.int64(DELAY_CYCLES),))


def test_random_calls_match_the_definition(moves):
    there, back = moves
    random = np.random.default_rng(4)
    for _ in range(40):
        array, weights, options = random_call(random)
        array = there(array.astype(np.float32))
        result = libconv.apply(array, weights, **options, **BUILDS_NOTHING)
        assert (type(result), result.device) == (type(array), array.device)
        assert_close(back(result), correlate(back(array), weights, **options), 2e-5)


@pytest.mark.parametrize("filter", ["gaussian:2", "disk:20", LOPSIDED, CHAIN], ids=range(4))
def test_built_kernels_on_the_first_call_and_the_next(moves, filter):
    there, back = moves
    for image in IMAGE, IMAGE[::-1].copy():
        assert_close(back(libconv.apply(there(image), filter)), on_cpu(image, filter), 1e-4)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float16"])
def test_types_are_kept(moves, dtype):
    there, back = moves
    image = IMAGE.astype(dtype)
    result = back(libconv.apply(there(image), "gaussian:1", **BUILDS_NOTHING))
    assert result.dtype == dtype
    assert np.abs(result - on_cpu(image, "gaussian:1")).max() < 0.51


def test_new_weights_from_the_device_on_every_call(moves):
    there, back = moves
    image, bank = there(IMAGE), RANDOM.normal(size=(150, 5, 5)).astype(np.float32)
    results = [libconv.apply(image, there(weights)) for weights in bank]
    assert_close(np.stack(list(map(back, results))), correlate(IMAGE, bank, **PLANE), 2e-5)


def test_deconvolution_returns_to_the_device(moves):
    there, back = moves
    image = there(IMAGE)
    result = libconv.deconvolve(image, there(LOPSIDED), 3)
    assert (type(result), result.device) == (type(image), image.device)
    assert_close(back(result), libconv.deconvolve(IMAGE, LOPSIDED, 3, backend="cpu"), 1e-3)


def test_formulas_and_means(moves):
    there, back = moves
    values = {"x": np.stack([IMAGE, IMAGE**0.5]), "y": IMAGE[::-1].copy(), "k": LOPSIDED}
    moved = {**values, "x": there(values["x"]), "y": there(values["y"])}
    for formula in "hessian(x - y, 1), correlate(x, k) / y", "mean(deviation(x, 5)), mean(x * y)":
        result = libconv.evaluate(formula, moved, step=2, **PLANE)
        assert (type(result), result.device) == (type(moved["x"]), moved["x"].device)
        expected = libconv.evaluate(formula, values, step=2, backend="cpu", **PLANE)
        assert_close(back(result), expected, 1e-4)


@pytest.mark.parametrize("shape", [(3, 301, 517), (2, 39, 42, 45), (70, 2, 999)])
def test_a_fused_mean_counts_each_sample_once(moves, shape):
    there, back = moves
    x, axes = RANDOM.random(shape, np.float32), tuple(range(1, len(shape)))
    sigmas = ", 1.2" * len(axes)
    formula = f"mean(gaussian(x * x{sigmas}) + x), mean(1 + 0 * gaussian(x * x{sigmas}))"
    found = back(libconv.evaluate(formula, {"x": there(x)}, axes=axes, expected_runs=2**31))
    assert_close(found, libconv.evaluate(formula, {"x": x}, axes=axes, backend="cpu"), 1e-6)
    assert (found[:, 1] == 1).all()


def test_empty_arrays(moves):
    assert tuple(libconv.apply(moves[0](IMAGE[:0]), "box:3").shape) == (0, 90)


def test_many_threads_on_one_plan(moves):
    there, back = moves
    plan, images = libconv.Plan(CHAIN), [IMAGE * k for k in range(16)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(plan, [there(image) for image in images]))
    for image, result in zip(images, results, strict=True):
        assert_close(back(result), on_cpu(image, CHAIN), 1e-4)


def test_cupy_views_doubles_and_overlap(cupy):
    image = cupy.asarray(IMAGE, np.float64)
    for view in image.T, image[::-1, 3::2], cupy.broadcast_to(image[0], (5, 90)):
        assert_close(libconv.apply(view, LOPSIDED).get(), correlate(view.get(), LOPSIDED))
    libconv.apply(image[:-1], LOPSIDED, out=image[1:])
    assert_close(image[1:].get(), correlate(IMAGE[:-1], LOPSIDED))
    with pytest.raises(TypeError, match="CuPy array"):
        libconv.apply(image, LOPSIDED, out=IMAGE)


def test_cupy_stream_order_without_a_wait(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        plan, image = libconv.Plan(CHAIN), cupy.asarray(IMAGE)
        for _ in range(2):  # The first round builds kernels and allocates, which may wait.
            late = cupy.zeros_like(image)
            stream.synchronize()
            delay_cupy_stream(cupy)
            late += image
            result = plan(late)
            was_running = not stream.done
            assert_close(result.get(), on_cpu(IMAGE, CHAIN), 1e-4)
            del late, result
    assert was_running


def test_cupy_graph(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        image, out = cupy.zeros(IMAGE.shape, np.float32), cupy.zeros(IMAGE.shape, np.float32)
        libconv.apply(image, CHAIN, out=out)
        stream.synchronize()
        stream.begin_capture()
        libconv.apply(image, CHAIN, out=out)
        graph = stream.end_capture()
        image.set(IMAGE)
        graph.launch(stream)
        assert_close(out.get(), on_cpu(IMAGE, CHAIN), 1e-4)


def test_cupy_graph_replays_new_weights(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        image, weights = cupy.asarray(IMAGE), cupy.zeros(LOPSIDED.shape, np.float32)
        out = libconv.apply(image, weights)
        stream.synchronize()
        stream.begin_capture()
        libconv.apply(image, weights, out=out)
        graph = stream.end_capture()
        weights.set(LOPSIDED.astype(np.float32))
        graph.launch(stream)
        assert_close(out.get(), correlate(IMAGE, LOPSIDED), 2e-5)


def test_a_library_that_has_only_dlpack(cupy):
    class Foreign:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

    out = Foreign(cupy.zeros(IMAGE.shape, np.float32))
    libconv.apply(Foreign(cupy.asarray(IMAGE.T.copy()).T), LOPSIDED, out=out)
    assert_close(out.array.get(), correlate(IMAGE, LOPSIDED), 2e-5)


def test_torch_stream_order_without_a_wait(torch):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        plan, image = libconv.Plan(CHAIN), torch.from_numpy(IMAGE).cuda()
        for _ in range(2):  # The first round builds kernels and allocates, which may wait.
            late = torch.zeros_like(image)
            stream.synchronize()
            torch.cuda._sleep(DELAY_CYCLES)
            late += image
            result = plan(late)
            was_running = not stream.query()
            assert_close(result.cpu(), on_cpu(IMAGE, CHAIN), 1e-4)
            del late, result
    assert was_running


@pytest.mark.parametrize("border", BORDERS)
def test_torch_gradients(torch, border):
    def function(batch, bank):
        return libconv.apply(batch, [bank, "sobel"], border=border, **PLANE, **BUILDS_NOTHING)

    shapes = (2, 3, 7, 8), (3, 2, 5)
    inputs = [
        torch.tensor(RANDOM.normal(size=s), device="cuda", requires_grad=True) for s in shapes
    ]
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, nondet_tol=1e-10)


@pytest.mark.parametrize("shape", [(2, 3, 70, 90), (1, 2, 20, 30, 40)])
def test_torch_losses_as_on_the_cpu(torch, shape):
    images, options = RANDOM.uniform(0, 1, (2, *shape)), {"axes": tuple(range(2, len(shape)))}
    found = []
    for kind in {"device": "cuda", "dtype": torch.float32}, {}:
        x, y = (torch.tensor(image, requires_grad=True, **kind) for image in images)
        loss = libconv.ssim(x, y, data_range=1, **options) + libconv.lncc(x, y, 5, **options)
        found.append([loss.detach(), *torch.autograd.grad(loss.sum() * 1e4, (x, y))])
    for actual, wanted in zip(*found, strict=True):
        assert_close(actual.cpu(), wanted.numpy(), 1e-4)


def test_torch_opcheck(torch):
    from libconv import _operator

    image = torch.tensor(IMAGE, device="cuda", dtype=torch.float64, requires_grad=True)
    weights = torch.tensor(LOPSIDED, device="cuda", requires_grad=True)
    arguments = [image, weights], [], _operator.describe(["gaussian:1", True], None, {})
    assert set(torch.library.opcheck(_operator.compute, arguments).values()) == {"SUCCESS"}


def test_torch_graph_outlives_the_caches(torch):
    image = torch.zeros(IMAGE.shape, device="cuda")
    libconv.apply(image, CHAIN)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = libconv.apply(image, CHAIN)
    for weights in RANDOM.normal(size=(200, 3, 4)):
        libconv.apply(image, weights)
    for factor in 1, 2:
        image.copy_(torch.from_numpy(factor * IMAGE))
        graph.replay()
        assert_close(result.cpu(), on_cpu(factor * IMAGE, CHAIN), 1e-4)


def test_torch_graph_of_forward_and_backward(torch):
    def blur(image):
        return libconv.apply(image, "gaussian:2", border="symmetric")

    sample = torch.zeros(IMAGE.shape, device="cuda", requires_grad=True)
    graphed = torch.cuda.make_graphed_callables(blur, (sample,))
    image = torch.tensor(IMAGE, device="cuda", requires_grad=True)
    slopes = [torch.autograd.grad(f(image).square().sum(), image)[0] for f in (graphed, blur)]
    assert_close(slopes[0].cpu(), slopes[1].cpu().numpy(), 1e-5)


@pytest.mark.parametrize("sides", [(3, 4), (51, 51)])
def test_torch_graph_replays_new_weights(torch, sides):
    image, weights = torch.from_numpy(IMAGE).cuda(), torch.ones(sides, device="cuda")
    plan, graph = libconv.Plan(weights), torch.cuda.CUDAGraph()
    libconv.apply(image, weights), plan(image)
    with torch.cuda.graph(graph):
        with pytest.raises(RuntimeError, match="make a Plan"):
            libconv.apply(image, weights, missing="fill")
        result, of_plan = libconv.apply(image, weights), plan(image)
    for new in RANDOM.normal(size=(2, *sides)):
        weights.copy_(torch.from_numpy(new))
        graph.replay()
        assert_close(result.cpu(), correlate(IMAGE, new), 1e-4)
    assert_close(of_plan.cpu(), correlate(IMAGE, np.ones(sides)), 2e-5)


def test_torch_graph_of_a_step_of_learning(torch):
    def slopes(image, weights):
        loss = libconv.apply(image, weights, border="reflect101").square().sum()
        return torch.autograd.grad(loss, (image, weights))

    inputs = [torch.tensor(a, device="cuda").float().requires_grad_() for a in (IMAGE, LOPSIDED)]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        slopes(*inputs)
    with torch.cuda.graph(graph):
        found = slopes(*inputs)
    inputs[1].data.mul_(-3).add_(1)
    graph.replay()
    expected = slopes(*[each.detach().cpu().double().requires_grad_() for each in inputs])
    for actual, wanted in zip(found, expected, strict=True):
        assert_close(actual.cpu(), wanted.numpy(), 1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("shape", "sides"),
    [
        ((5, 3, 56, 56), (7, 7)),
        ((1, 2, 300, 210), (31, 29)),
        ((1, 2, 430, 440), (105, 101)),
        ((2, 3, 5000), (9,)),
        ((1, 2, 9, 20, 21), (3, 5, 3)),
    ],
)
def test_torch_learns_as_on_the_cpu(torch, shape, sides, dtype):
    arrays = [RANDOM.normal(size=size) for size in (shape, (shape[1], *sides), shape)]
    tensors = [torch.tensor(array).to(getattr(torch, dtype)) for array in arrays]
    found = []
    for *inputs, grad in [each.cuda() for each in tensors], [each.double() for each in tensors]:
        inputs = [each.requires_grad_() for each in inputs]
        result = libconv.apply(*inputs, axes=tuple(range(2, len(shape))), **BUILDS_NOTHING)
        found.append([result.detach(), *torch.autograd.grad(result, inputs, grad)])
    for actual, wanted in zip(*found, strict=True):
        assert_close(actual.cpu().double(), wanted.numpy(), 1e-4 if dtype == "float32" else 1e-2)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile_sees_new_weights(torch, mode):
    def function(image, weights):
        return libconv.apply(libconv.apply(2 * image, "gaussian:2"), weights) + 1

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, mode=mode)
    for weights in RANDOM.normal(size=(4, 3, 4)):
        result = compiled(torch.from_numpy(IMAGE).cuda(), torch.from_numpy(weights).cuda())
        assert_close(result.cpu(), on_cpu(2 * IMAGE, ["gaussian:2", weights], bias=1), 1e-4)


def test_torch_memory_in_expandable_segments(torch):
    program = """if True:
        import libconv, torch
        image = torch.ones(6000, 6000, device="cuda")
        print(libconv.apply(image, [[1, 2]], expected_runs=1).unique().tolist())"""
    assert run_python(program, PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True") == "[3.0]\n"


def test_jax_orders_its_work_around_ours(jax):
    """Each input is the end of a long computation, and is dropped as soon as it is queued."""

    @jax.jit
    def slowly(image, factor):
        return jax.lax.fori_loop(0, 300, lambda _, rows: rows[::-1], image * factor)

    large = np.tile(IMAGE, (30, 20))
    image, expected = jax.device_put(large), on_cpu(large, "gaussian:3")
    results = [libconv.apply(slowly(image, k), "gaussian:3") / k for k in range(1, 9)]
    for result in results:
        assert_close(result, expected, 1e-4)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "complex128"])
@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("gaussian_filter", [1], {}),
        ("gaussian_gradient_magnitude", [1], {"mode": "constant", "cval": 3}),
        ("uniform_filter", [3], {"mode": ["wrap", "mirror"], "axes": (0, 2)}),
        ("laplace", [], {}),
        ("convolve", [RANDOM.uniform(0, 0.1, (2, 2, 2, 3))], {"origin": -1}),
    ],
)
def test_ndimage_on_cupy_as_on_numpy(cupy, name, arguments, keywords, dtype):
    function, array = getattr(libconv.ndimage, name), IMAGE.reshape(7, 10, 9, 10).astype(dtype)
    actual = function(cupy.asarray(array), *arguments, **keywords)
    assert (type(actual), actual.dtype) == (cupy.ndarray, dtype)
    difference = actual.get().astype(complex) - function(array, *arguments, **keywords)
    assert np.abs(difference).max() <= (1 if dtype == "uint8" else 1e-3)


def test_other_names_of_ndimage_go_to_cupy(cupy):
    ndimage, mask = libconv.ndimage, IMAGE > 30
    eroded = ndimage.binary_erosion(cupy.asarray(mask), ndimage.generate_binary_structure(2, 2))
    assert np.array_equal(eroded.get(), ndimage.binary_erosion(mask, np.ones((3, 3))))


def test_the_edges_of_integers_are_floats(moves):
    there, back = moves
    image = IMAGE.astype(np.uint8)
    result = back(libconv.apply(there(image), "sobel-x", **BUILDS_NOTHING))
    assert result.dtype == np.float32
    assert_close(result, on_cpu(image, "sobel-x"), 1e-5)
