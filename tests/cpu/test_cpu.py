"""The cpu back end at every SIMD level, and on what the conformance test's images miss."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from arrays import BORDER_MODES, assert_close, filter_array, signal_noise
from filtering import BORDERS, apply, assert_within_bound, sliding_sum
from scipy import ndimage, signal
from support import ROOT, conv, make, native_program, noise, peak_kib, require_tool

pytestmark = pytest.mark.usefixtures("in_empty_folder")

LEVELS = {"baseline": ("(baseline", "(NEON"), "avx2": ("(AVX2",), "avx512": ("(AVX-512",)}

AS_FLOATS = ["--type", "f32", "--format", "pfm"]

FFT_SHAPES = [(13, 21), (47, 45)]


def bench(weights, *options):
    """What `conv bench` says of a filter, whose result it has verified."""
    if not isinstance(weights, str):
        np.savetxt("weights.txt", weights)
        weights = "weights.txt"
    return json.loads(conv("bench", "-b", "cpu", "--json", "-f", weights, *options).stdout)[0]


@pytest.fixture(params=LEVELS)
def level(request, monkeypatch, in_empty_folder):
    monkeypatch.setenv("CONV_CPU", request.param)
    np.savetxt("one.pgm", [1], header="P2 1 1 255", fmt="%d", comments="")
    device = conv("apply", "-v", "-b", "cpu", "-f", "identity", "one.pgm", "-o", "one.pgm").stderr
    if not any(name in device for name in LEVELS[request.param]):
        assert request.param != "baseline", device
        pytest.skip(f"this processor has no {request.param}")
    return request.param


@pytest.fixture
def fft():
    return ["-b", "cpu", "--algorithm", "fft"]


def correlate(image, weights, border="zero"):
    """sliding_sum() for large filters, on finite gray images."""
    mode = {"zero": "constant", "reflect101": "reflect"}.get(border, border)
    margins = [(side // 2, (side - 1) // 2) for side in weights.shape]
    return signal.correlate(np.pad(image.astype(float), margins, mode), weights, "valid", "fft")


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize(
    ("build", "cases"), [("release", 20), pytest.param("asan", 3, marks=pytest.mark.thorough)]
)
def test_level_conforms(build, cases):
    program = native_program("test_conformance", build)
    conv("cpu", "--cases", cases, "--first", 5000, "--work", 100000, program=program)


@pytest.mark.thorough
def test_arm_conforms():
    require_tool("aarch64-linux-gnu-gcc")
    require_tool("qemu-aarch64")
    program = native_program("test_conformance", "arm")
    make(
        f"-j{len(os.sched_getaffinity(0))}",
        "BUILD=build/arm",
        "CC=aarch64-linux-gnu-gcc",
        "CFLAGS=-O2",
        "SANITIZE=",
        "WITHOUT=cuda vkfft png jpeg tiff webp fits",
        program.relative_to(ROOT),
    )
    libraries = ["-L", "/usr/aarch64-linux-gnu"]
    few = ["--cases", 3, "--work", 50000]
    assert " 0 failed" in conv(*libraries, program, "cpu", *few, program="qemu-aarch64").stdout


def test_unknown_level_is_refused(monkeypatch):
    monkeypatch.setenv("CONV_CPU", "avx3")
    message = conv("bench", "-b", "cpu", "-f", "identity", status=1).stderr
    assert "CONV_CPU is 'avx3'" in message


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("border", BORDERS)
def test_strips_leave_no_seams(border):
    images = [noise((11, 9001, 3), np.uint8), noise((23, 14009), np.float32)]
    bell = np.outer([1, 4, 6, 4, 1], [1, 3, 3, 1]) / 128
    for algorithm, weights in [
        ("direct", noise((3, 3), np.float32) / 500),
        ("direct", noise((6, 5), np.uint8) // 32 / 128),
        ("separable", bell),
        ("separable", np.full((3, 40), 1 / 128)),
    ]:
        options = ["-b", "cpu", "--algorithm", algorithm, "--border", border]
        for image, output in zip(images, apply(images, weights, *options), strict=True):
            assert_within_bound(output, sliding_sum(image, weights, border), image, weights)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("column", "row"),
    [([1, 2, 1], [-1, 0, 1]), ([-1, 0, 1], [3, 10, 3]), ([1, 0, -2, 0, 1], [1, 4, 6, 4, 1])],
)
def test_small_derivatives_of_bytes_are_exact_in_16_bits(level, border, column, row):
    weights = np.outer(column, row)
    images = [noise(shape, np.uint8) for shape in [(41, 4203), (30, 215, 3), (3, 33), (9, 2)]]
    options = ["-b", "cpu", "--border", border, "--type", "i16", "--format", "npy"]
    for image, output in zip(images, apply(images, weights, *options), strict=True):
        np.testing.assert_array_equal(output, sliding_sum(image, weights, border))
    if level != "baseline":
        assert bench(weights / 64, "--type", "u8", "--size", "640x480")["kernel"] == "16-bit lines"


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_rows_are_read_in_place_between_their_ends(border, dtype):
    image = signal_noise((15, 2064), dtype)
    mode = BORDER_MODES[border]
    slopes = [ndimage.sobel(image.astype(float), axis, **mode) for axis in (0, 1)]
    sharp = 2.0 * image - ndimage.gaussian_filter(image.astype(float), 2, **mode)
    options = ["-b", "cpu", "--algorithm", "separable", "--border", border]
    assert_close(filter_array(image, "sobel", *options), np.hypot(*slopes), 1600)
    assert_close(filter_array(image, "unsharp:2,1", *options), sharp, 300)


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize(
    ("sigmas", "border"),
    [((20, 45), "wrap"), ((120, 20), "zero"), ((2, 90), "reflect101"), ((60, 0), "edge")],
)
def test_blocks_leave_no_seams_and_keep_nans_local(sigmas, border):
    image = signal_noise((400, 2300))
    image[7, 1030] = np.nan
    exact = ndimage.gaussian_filter(image.astype(float), sigmas[::-1], **BORDER_MODES[border])
    options = ["-b", "cpu", "--algorithm", "separable", "--border", border]
    assert_close(filter_array(image, "gaussian:{},{}".format(*sigmas), *options), exact, 100)


@pytest.mark.parametrize(
    ("weights", "megabytes", "threads"),
    [("disk:100", 24, 2), ("gaussian:20", 8, 2), ("gaussian:100", 16, 16), ("disk:60", 16, 16)],
)
def test_the_memory_cap_holds_for_the_whole_process(weights, megabytes, threads):
    Path("in.ppm").write_bytes(b"P6 2000 4000 255\n" + noise((4000, 6000), np.uint8).tobytes())
    apply_it = ["apply", "-b", "cpu", "-f", weights, "in.ppm", "-o", "out.ppm"]
    limits = ["--memory", f"{megabytes}M", "--threads", threads]
    assert peak_kib(*apply_it, *limits) <= (megabytes + 16) * 1024


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("largest", [32767, 32768, 40001])
def test_extreme_whole_weights_stay_exact(largest):
    weights = np.array([[-largest, 1, 0, 3, largest - 1]])
    image = noise((9, 300), np.uint8) | 128
    (output,) = apply([image], weights, "-b", "cpu", "--border", "zero", *AS_FLOATS)
    np.testing.assert_array_equal(output, sliding_sum(image, weights))


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("side", [15, 16, 17, 23])
def test_integer_sums_do_not_overflow(side):
    weights = 32767 - noise((side, side), np.uint8).astype(int) % 2
    options = ["-b", "cpu", "--algorithm", "direct", "--normalize"]
    (output,) = apply([np.full((40, 200), 255, np.uint8)], weights, *options)
    assert (output == 255).all()


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("side", [181, 182, 300])
def test_box_sums_do_not_overflow(side):
    (output,) = apply([np.full((50, 700), 65535, np.uint16)], f"box:{side}", "-b", "cpu")
    assert (output == 65535).all()


def test_box_forgets_what_has_left_it():
    image = np.ones((200, 200), np.float32)
    image[20, 20], image[30, 40] = 1e30, np.nan
    (output,) = apply([image], np.ones((41, 41)), "-b", "cpu")
    assert np.isnan(output).sum() == 41 * 41
    assert (output[51:] == 41 * 41).all()
    assert (output[:, 61:] == 41 * 41).all()


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("shape", FFT_SHAPES)
@pytest.mark.parametrize("border", ["zero", "wrap"])
def test_fft_blocks_leave_no_seams(fft, shape, border):
    image, weights = noise((701, 1501), np.float32), noise(shape, np.float32, seed=2)
    (output,) = apply([image], weights, *fft, "--border", border)
    assert_within_bound(output, correlate(image, weights.astype(float), border), image, weights)


@pytest.mark.parametrize("shape", FFT_SHAPES)
def test_fft_keeps_nans_and_infinities_in_place(fft, shape):
    image = noise((500, 1000), np.float32)
    weights = noise(shape, np.float32, seed=2) * (noise(shape, np.uint8) > 60)
    places = {(0, 0): np.nan, (210, 470): np.nan, (400, 212): np.inf, (499, 999): -np.inf}
    expected = correlate(image, weights.astype(float))
    for place, value in places.items():
        image[place] = value
        impulse = np.zeros(image.shape)
        impulse[place] = 1
        reach = correlate(impulse, np.sign(weights)).round()
        expected[reach != 0] += reach[reach != 0] * value
    (output,) = apply([image], weights, *fft, "--border", "zero")
    assert_within_bound(output, expected, image, weights)


@pytest.mark.parametrize("shape", FFT_SHAPES)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_fft_of_small_whole_numbers_is_exact(fft, shape, dtype):
    image = noise((300, 600), np.uint8).astype(dtype)
    weights = noise(shape, np.uint8, seed=2).astype(float) % 4 - 1
    (output,) = apply([image], weights, *fft, "--border", "zero", *AS_FLOATS)
    np.testing.assert_array_equal(output, correlate(image, weights).round())


@pytest.mark.parametrize("shape", [*FFT_SHAPES, (127, 127)])
def test_fft_keeps_flat_images_flat(fft, shape):
    images = [np.full((150, 600), value, np.uint16) for value in (1, 32768, 65535)]
    outputs = apply(images, np.abs(noise(shape, np.float32)), *fft, "--normalize")
    np.testing.assert_array_equal(outputs, images)


@pytest.mark.parametrize(
    ("weights", "sample_type", "kernel"),
    [
        ("sharpen", "f32", "float tiles"),
        ("gaussian:4", "u8", "rows then columns"),
        ("unsharp:2,1", "f32", "rows then columns"),
        ("gradient:2", "f64", "rows then columns"),
        ("box:101", "u8", "sliding box"),
        ("box:101", "f32", "box"),
    ],
)
def test_planner_takes_the_clear_winner(weights, sample_type, kernel):
    options = ["--type", sample_type, "--size", "1024x512", "--threads", 2]
    assert bench(weights, *options)["kernel"] == kernel


@pytest.mark.parametrize("seed", range(12))
def test_derivatives_take_their_differences_in_the_kernel(level, seed):
    """Rows of over 512 samples are read where they lie."""
    random = np.random.default_rng(seed)
    name, shape = [
        ("gradient:1.5", (1, 40, 700)),
        ("log:2", (1, 45, 830)),
        ("gaussian-yy:1,5", (1, 90, 600)),
        ("gaussian-xx:5,1", (1, 30, 600)),
        ("log:1,1,1", (20, 21, 640)),
        ("gradient:1,1,1", (15, 30, 50)),
    ][seed % 6]
    dtype = "f4" if seed < 6 else random.choice(["u2", "f4", "i2"])
    np.save("in.npy", random.uniform(0, 100, shape).astype(dtype))
    options = ["--border", random.choice(list(BORDERS)), "--type", "f32", "--verify", "-v"]
    options += ["--threads", 2]  # with many, another kernel may be the cheapest
    report = conv("apply", "-b", "cpu", "-f", name, *options, "in.npy", "-o", "out.npy").stderr
    assert "rows then columns" in report or "line by line" in report
    assert shape[-1] < 512 or "pointwise" not in report  # For short rows the cache's size decides.


def test_planner_takes_a_wide_gaussian_in_constant_time(level):
    """With the baseline's narrow vectors, two passes of transforms tie with blocks."""
    options = ["--type", "f32", "--size", "1024x512", "--threads", 2]
    winners = {"multipole"} | ({"transform tiles"} if level == "baseline" else set())
    assert set(bench("gaussian:40", *options)["kernel"].split(", ")) <= winners
    assert bench("gaussian:40", *options, "--algorithm", "separable")["kernel"] == "multipole"


@pytest.mark.usefixtures("fft")
def test_planner_transforms_only_dense_filters():
    assert bench("disk:30", "--size", "1024x512")["algorithm"] == "fft"
    assert bench(np.eye(25), "--size", "1024x512")["algorithm"] == "direct"


@pytest.mark.slow
def test_results_agree_with_opencv(monkeypatch):
    pytest.importorskip("cv2")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src/python"))
    script = ROOT / "scripts/bench/compare_cpu_kernels.py"
    options = ["--shrink", 8, "--samples", 1, "--output", "measured.json"]
    assert "| dense 127x127 |" in conv(script, *options, program=sys.executable).stdout
