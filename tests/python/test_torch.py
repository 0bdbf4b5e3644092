"""PyTorch's tensors on the CPU: values, gradients, the compiler and data loaders."""

import libconv
import numpy as np
import pytest
from definition import assert_close, correlate, random_call, run_python

torch = pytest.importorskip("torch")

RANDOM = np.random.default_rng(1)
BATCH = RANDOM.normal(size=(2, 3, 7, 8))
LOPSIDED = RANDOM.uniform(0.1, 1, (3, 4))
PLANE = {"axes": (-2, -1)}


def leaf(array, dtype=torch.float64):
    return torch.tensor(array, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("watched", [False, True])
def test_random_calls_match_the_definition(watched):
    random = np.random.default_rng(2)
    for _ in range(60):
        array, weights, options = random_call(random)
        tensor = torch.from_numpy(np.asfortranarray(array)).requires_grad_(watched)
        result = libconv.apply(tensor, torch.from_numpy(weights), **options)
        assert result.requires_grad == watched
        assert_close(result.detach(), correlate(array, weights, **options))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float16", "bfloat16", "float32"])
def test_types_and_memory_formats_are_kept(dtype):
    batch = torch.tensor(10 * abs(BATCH)).to(getattr(torch, dtype))
    batch = batch.contiguous(memory_format=torch.channels_last)
    expected = correlate(batch.double(), LOPSIDED / LOPSIDED.sum(), **PLANE)
    for _ in range(2):
        result = libconv.apply(batch, LOPSIDED, normalize=True, **PLANE)
        assert (result.dtype, result.stride()) == (batch.dtype, batch.stride())
        assert (result.double() - torch.from_numpy(expected)).abs().max() < 0.501
    precise = libconv.apply(batch, LOPSIDED, normalize=True, dtype=torch.float64, **PLANE)
    assert_close(precise, expected)


def test_a_lazily_negated_tensor():
    negated = torch.tensor(1j * BATCH).conj().imag
    assert_close(libconv.apply(negated, LOPSIDED, **PLANE), correlate(-BATCH, LOPSIDED, **PLANE))


def test_autograd_hears_of_a_write_to_out():
    factor, out = leaf(BATCH), torch.ones(BATCH.shape, dtype=torch.float64)
    product = (factor * out).sum()
    assert libconv.apply(out, "box:3", out=out, **PLANE) is out
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    assert libconv.apply(factor, "box:3", out=out, **PLANE).grad_fn is not None


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_forward_mode_is_refused():
    image = torch.ones(5, 5)
    with pytest.raises(NotImplementedError, match="forward mode"):
        torch.func.jvp(lambda tensor: libconv.apply(tensor, "box:3"), (image,), (image,))


def test_vmap():
    batch, bank = torch.tensor(BATCH[0]), torch.tensor(BATCH[1, :, :2, :3])
    assert_close(torch.vmap(libconv.apply)(batch, bank), correlate(batch, bank, **PLANE))
    mapped = torch.vmap(lambda image: libconv.apply(image, "1 2 3"), 1, 1)(batch)
    assert_close(mapped, correlate(batch, [1, 2, 3], [2]))


def test_a_plan_follows_weights_that_learn():
    image = torch.tensor(BATCH, dtype=torch.float32)
    weights = torch.nn.Parameter(torch.zeros(3, 4))
    plan, wanted = libconv.Plan(weights, **PLANE), libconv.apply(image, LOPSIDED, **PLANE)
    optimizer = torch.optim.SGD([weights], lr=0.2)
    for _ in range(60):
        optimizer.zero_grad()
        (plan(image) - wanted).square().mean().backward()
        optimizer.step()
    assert_close(weights.detach(), LOPSIDED, 1e-3)


def test_opcheck():
    from libconv import _operator

    call = _operator.describe(["sobel"], None, {"step": 2, **PLANE})
    results = torch.library.opcheck(_operator.compute, ([leaf(BATCH).mT], [], call))
    call = _operator.describe([True, False], None, {"mode": "full", **PLANE})
    arguments = [leaf(BATCH), leaf(BATCH[0, :, :2, :3])], [torch.tensor(LOPSIDED)], call
    results |= torch.library.opcheck(_operator.compute_with_host_weights, arguments)
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize(("backend", "dynamic"), [("inductor", False), ("aot_eager", True)])
def test_compiled_in_one_graph(backend, dynamic):
    plan = libconv.Plan(["gaussian:1", LOPSIDED], border="wrap", **PLANE)

    def loss(batch, weights):
        edges = libconv.apply(plan(batch), [[1, -2, 0.5]], axes=(2, 3), scale=0.5)
        return libconv.apply(edges, weights, axes=(2, 3), mode="valid", dtype=torch.float64)

    torch.compiler.reset()
    compiled = torch.compile(loss, backend=backend, fullgraph=True, dynamic=dynamic)
    for width in (8, 6) if dynamic else (8,):
        inputs = leaf(BATCH[..., :width]), leaf(LOPSIDED)
        actual, expected = compiled(*inputs), loss(*inputs)
        torch.testing.assert_close(actual, expected)
        torch.testing.assert_close(
            *(torch.autograd.grad(result.square().sum(), inputs) for result in (actual, expected))
        )


def test_compiled_gradients_in_a_region():
    def function(batch):
        return libconv.apply(batch, "box:3", region=(1, 2, 4, 3), **PLANE).square().sum()

    compiled, batch = torch.compile(function, backend="eager", fullgraph=True), leaf(BATCH)
    torch.testing.assert_close(
        *(torch.autograd.grad(f(batch), batch) for f in (compiled, function))
    )


def test_compiled_with_options_that_change():
    def function(batch, scale):
        return libconv.apply(batch, "box:3", scale=scale, dtype="float32", **PLANE)

    compiled, batch = torch.compile(function, backend="eager", fullgraph=True), leaf(BATCH)
    for scale in 0.5, 1.5, 2.5:
        torch.testing.assert_close(compiled(batch, scale), function(batch, scale))


def test_the_edges_of_integers_are_floats_when_compiled_too():
    image, slope = torch.tensor(10 * abs(BATCH[0, 0])).to(torch.uint8), [[-1.0, 0, 1]]
    plan, expected = libconv.Plan(np.array(slope)), correlate(image, slope)

    def whole(tensor):
        return libconv.apply(tensor, "-1 0 1"), libconv.apply(tensor, slope), plan(tensor)

    torch.compiler.reset()
    given = torch.compile(libconv.apply, backend="eager")(image, torch.tensor(slope))
    for result in (
        *whole(image),
        *torch.compile(whole, backend="eager", fullgraph=True)(image),
        given,
    ):
        assert result.dtype == torch.float32
        assert_close(result, expected)
    assert libconv.apply(image, leaf(slope)).grad_fn is not None
    with pytest.raises(TypeError, match="give `dtype`"):
        torch.vmap(libconv.apply)(image[None], torch.tensor([slope]))


@pytest.mark.filterwarnings("ignore:.*MaskedTensor")
def test_a_masked_tensor_is_refused():
    masked = torch.masked.masked_tensor(torch.ones(4, 4), torch.eye(4) == 0)
    for function in libconv.apply, libconv.deconvolve:
        with pytest.raises(TypeError, match="mask that libconv does not know"):
            function(masked, "box:3")


def test_deconvolution_returns_a_tensor():
    result = libconv.deconvolve(leaf(abs(BATCH)), LOPSIDED, 2, **PLANE)
    assert isinstance(result, torch.Tensor)
    assert_close(result, libconv.deconvolve(abs(BATCH), LOPSIDED, 2, **PLANE))


def test_meta_tensors_get_a_shape():
    result = libconv.apply(torch.empty(9, 9, device="meta"), LOPSIDED, mode="valid", dtype="f8")
    assert (result.shape, result.dtype, result.is_meta) == ((7, 6), torch.float64, True)


def test_a_plain_call_does_not_import_the_compiler():
    program = """if True:
        import libconv, sys, torch
        known, x = set(sys.modules), torch.rand(20, 20, requires_grad=True)
        libconv.ssim(libconv.apply(x, "box:3"), x, data_range=1).backward()
        libconv.apply(x.byte(), torch.rand(3, 3, requires_grad=True))
        print({"sympy", "torch._dynamo"} & (set(sys.modules) - known))"""
    assert run_python(program) == "set()\n"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_data_loaders():
    plan = libconv.Plan("gaussian:2", **PLANE)
    frames = torch.rand(4, 600, 600)
    expected = plan(frames)
    loader = torch.utils.data.DataLoader(
        frames,
        collate_fn=lambda batch: plan(batch[0]),
        num_workers=2,
        multiprocessing_context="fork",
        timeout=120,
    )
    torch.testing.assert_close(torch.stack(list(loader)), expected)
