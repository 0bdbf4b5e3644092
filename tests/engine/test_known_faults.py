"""Faults that convolution libraries have had: one worked example of each, then its whole kind."""

import json
import shutil

import numpy as np
import pytest
from filtering import (
    BORDERS,
    algorithms_of,
    apply_every_way,
    assert_within_bound,
    save,
    sliding_sum,
)
from image_files import read_image, write_image
from support import conv, noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def rows(text, dtype=np.uint8):
    return np.array([row.split() for row in text.split(";")], float).astype(dtype)


def ramp(height, width):
    """Whole weights of rank one that look different from every side, so any algorithm serves."""
    return np.outer(np.arange(height) % 3 + 1, np.arange(width) % 4 + 1)


def check_example(backend, image, weights, answer, *options, border="zero"):
    ways = apply_every_way(backend, [image], weights, "--border", border, *options)
    for algorithm, _, output in ways:
        np.testing.assert_array_equal(output, answer, err_msg=algorithm)


def check_kind(backend, images, weights, *options, border="zero"):
    """Against float64, with a float result so that no clamping hides a fault."""
    options = ["--border", border, "--type", "f32", "--format", "pfm", *options]
    for algorithm, image, output in apply_every_way(backend, images, weights, *options):
        exact = sliding_sum(image, weights, border)
        label = f"{algorithm} on {image.dtype} {image.shape}"
        assert_within_bound(output, exact, image, weights, label=label)
        if algorithm != "fft" and image.dtype == np.uint8:
            np.testing.assert_array_equal(output, exact, err_msg=label)


def served(backend, algorithm, *arguments):
    """Filters files with a zero border. False if an algorithm other than direct declines."""
    options = ["--border", "zero", "-b", backend, "--algorithm", algorithm]
    result = conv("apply", *options, *arguments, status=None)
    declined = algorithm != "direct" and "cannot serve" in result.stderr
    assert declined or result.returncode == 0, result.stderr
    return not declined


@pytest.mark.parametrize(
    ("image", "weights", "options", "answer"),
    [
        ("0 0 10 0 0", "1 2 3", [], "0 30 20 10 0"),
        ("0 0 10 0 0", "1 2 3", ["--flip"], "0 10 20 30 0"),
        ("0;0;10;0;0", "1;2;3", ["--flip"], "0;10;20;30;0"),
        ("0 0 0 10 0 0 0", "1 2 3 4", [], "0 0 40 30 20 10 0"),
        ("0;0;0;10;0;0;0", "1;2;3;4", [], "0;0;40;30;20;10;0"),
        ("0 0 0 10 0 0 0", "1 2 3 4", ["--flip"], "0 10 20 30 40 0 0"),
    ],
)
def test_flip_and_the_centre_of_an_even_filter(backend, image, weights, options, answer):
    check_example(backend, rows(image), weights, rows(answer), *options)


def test_every_lane_of_a_vector_is_bounds_checked(backend):
    answer = rows("28 39 39 39 39 39 24; 33 45 45 45 45 45 27; 16 21 21 21 21 21 12")
    check_example(backend, np.ones((3, 7), np.uint8), "1 2 3;4 5 6;7 8 9", answer)
    widths = [*range(1, 20), 31, 32, 33, 63, 64, 65, 127, 129, 255, 257]
    images = [noise((1 + width % 11, width), np.uint8) for width in widths]
    check_kind(backend, images + [image.astype(np.float32) for image in images], ramp(5, 5))


def test_bands_leave_no_seams(backend):
    taps_inside = np.r_[7:13, [13] * 52, 12:6:-1]
    image, answer = np.ones((64, 64), np.uint8), np.outer(taps_inside, taps_inside)
    check_example(backend, image, np.ones((13, 13)), answer, "--memory", "6K")


@pytest.mark.parametrize("border", BORDERS)
def test_a_bands_edge_is_not_the_images(backend, border):
    images = [noise((700, 64), np.uint8)]
    check_kind(backend, images, ramp(13, 12), "--memory", "32K", border=border)


def test_row_padding_is_kept(backend):
    write_image("example.bmp", rows("1 2 3;4 5 6;7 8 9"))
    images = {f"{width}.bmp": noise((3, width, 3), np.uint8) for width in range(1, 9)}
    for name, pixels in images.items():
        write_image(name, pixels)
    for algorithm in algorithms_of(backend):
        if not served(backend, algorithm, "-f", "1;0;0", "example.bmp", *images, "-o", "out/"):
            continue
        assert read_image("out/example.bmp").tolist() == [[0, 0, 0], [1, 2, 3], [4, 5, 6]]
        for name, pixels in images.items():
            np.testing.assert_array_equal(read_image(f"out/{name}")[1:], pixels[:-1])


@pytest.mark.parametrize(
    ("shape", "weights"), [((2_200_000, 1), "1;1;1"), ((1, 2_200_000), "1 1 1")]
)
def test_a_side_longer_than_a_grid(backend, shape, weights):
    answer = np.full(shape, 3)
    answer.flat[[0, -1]] = 2
    check_example(backend, np.ones(shape, np.uint8), weights, answer)


@pytest.mark.parametrize(
    ("shape", "filter_shape"),
    [((1, 8), (1, 1001)), ((8, 1), (1001, 1)), ((2, 2), (129, 129)), ((1, 5), (1, 4097))],
)
def test_a_filter_larger_than_local_or_constant_memory(backend, shape, filter_shape):
    image = np.ones(shape, np.uint8)
    check_example(backend, image, np.ones(filter_shape), np.full(shape, image.size))
    check_kind(backend, [noise((9, 11), np.uint8)], ramp(*filter_shape), border="wrap")


def test_fractional_weights_reach_the_kernel(backend):
    check_example(backend, rows("100 200"), ".25 .5 .25", rows("100 125"))


@pytest.mark.parametrize(
    ("border", "first_two", "folded"),
    [
        ("zero", "0 0", "52 44 36"),
        ("edge", "10 10", "147 170 189"),
        ("symmetric", "20 10", "135 116 101"),
        ("reflect101", "30 20", "105 102 125"),
        ("wrap", "30 40", "111 132 117"),
    ],
)
def test_a_border_repeats_as_far_as_the_filter_reaches(backend, border, first_two, folded):
    answer = rows(f"{first_two} 10 20")
    check_example(backend, rows("10 20 30 40"), "1 0 0 0 0", answer, border=border)
    check_example(backend, rows("1 2 5"), "1 2 3 4 5 6 7 8 9", rows(folded), border=border)
    shapes = [(1, 1), (1, 2), (2, 1), (3, 4), (5, 2, 3), (2, 40), (40, 3)]
    check_kind(backend, [noise(shape, np.uint8) for shape in shapes], ramp(17, 14), border=border)


def test_the_output_may_be_the_input(backend):
    tall = noise((9000, 64), np.uint8) // 9
    for algorithm in algorithms_of(backend):
        path = save(rows("1 2 3 4"), "image")
        if served(backend, algorithm, "-f", "1 1 1", path, "-o", path):
            assert read_image(path).tolist() == [[3, 6, 9, 7]]
        path = save(tall, "image")
        if served(backend, algorithm, "-f", "1;1;1;1;1", "--memory", "256K", path, "-o", path):
            np.testing.assert_array_equal(read_image(path), sliding_sum(tall, np.ones((5, 1))))


@pytest.mark.slow
def test_offsets_past_32_bits(backend):
    side = 24000
    if shutil.disk_usage(".").free < 5 * side**2:
        pytest.skip("needs 3 GB of disk")
    # PFM stores the last row first. The rest of the file is a hole, which reads as zeros.
    with open("in.pfm", "wb") as file:
        start = file.write(b"Pf %d %d -1\n" % (side, side))
        file.write(np.float32([0] * (side - 1) + [9]).tobytes())
        file.truncate(start + 4 * side**2)
    options = ["-f", "1 1 1", "--border", "zero", "-b", backend]
    conv("apply", *options, "in.pfm", "-o", "out.pgm", "--type", "u8", timeout=1800)
    output = read_image("out.pgm")
    assert output[-1, -2:].tolist() == [9, 9]
    assert np.count_nonzero(output) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("size", "kind"), [("24000x24000", "f32"), ("46400x46400", "u8")])
def test_offsets_past_32_bits_in_one_buffer(backend, size, kind):
    """`conv apply` holds only a band at a time, but `conv bench` holds the whole image."""
    if backend == "serial":
        pytest.skip("timing the reference at this size takes too long")
    arguments = ["-b", backend, "-f", "1 2 3", "--size", size, "--type", kind, "--json"]
    result = conv("bench", *arguments, status=None, timeout=1800)
    if result.returncode == 1 and "memory" in result.stderr:
        pytest.skip(result.stderr)
    assert json.loads(result.stdout)[0]["verified"]


def test_integer_sums_neither_wrap_nor_round_early(backend):
    image, options = rows("250 0 250"), ["--scale", "1/8"]
    check_example(backend, image, "-1 10 -1", rows("255 0 255"), *options, border="edge")
    extremes = [noise((20, 70), np.uint8) // 128 * 255, np.full((9, 40), 255, np.uint8)]
    for weights in [ramp(3, 3) * 14, -ramp(3, 5) * 10, np.outer([1, -1], [127, -128, 128, 3000])]:
        check_kind(backend, extremes, weights)


def test_ties_round_to_even(backend):
    ways = apply_every_way(backend, [rows("1 2 3 4 5")], "1 1", "--scale", "1/2")
    for algorithm, _, output in ways:
        assert algorithm == "fft" or output.tolist() == [[1, 2, 2, 4, 4]], algorithm


def test_an_image_larger_than_the_memory(backend):
    answer = np.outer(*[np.pad(np.full(1022, 3), 1, constant_values=2)] * 2)
    image = np.ones((1024, 1024), np.uint8)
    check_example(backend, image, np.ones((3, 3)), answer, "--memory", "256K")


def test_a_nan_reaches_only_the_pixels_whose_taps_touch_it(backend):
    image = np.ones((64, 64), np.float32)
    image[32, 32] = np.nan
    for algorithm, _, output in apply_every_way(backend, [image], np.ones((13, 13))):
        assert np.isnan(output).sum() == 169, algorithm
    image = noise((70, 90), np.float32)
    image[[0, 30, 33, 69], [0, 40, 44, 50]] = np.nan, np.inf, -np.inf, np.inf
    with_zeros = np.outer([1, 0, -2, 0, 0, 3, 1], [0, 1, 2, 0, -1, 0, 0, 1, 0])
    for border in ["zero", "wrap"]:
        check_kind(backend, [image], with_zeros, border=border)


def test_a_zero_sum_is_not_normalised(backend):
    flat = np.full((4, 5), 50, np.uint8)
    check_example(backend, flat, "-1 0 1", flat + 78, "--bias", 128, border="edge")
    for weights in ["-1 0 1", "0.1 0.2 -0.3", "0 0"]:
        arguments = ["-f", weights, "--normalize", "-b", backend, save(flat, "flat")]
        assert "sum to zero" in conv("apply", *arguments, "-o", "out.pgm", status=2).stderr


@pytest.mark.parametrize("weights", ["box:7", "gaussian:3", "disk:9", "motion:15,20"])
def test_a_flat_image_stays_flat(backend, weights):
    images = [np.full((30, 41), 255, np.uint8), np.full((30, 41), 65534, np.uint16)]
    for algorithm, image, output in apply_every_way(backend, images, weights):
        np.testing.assert_array_equal(output, image, err_msg=algorithm)


def test_hidden_colour_does_not_bleed(backend):
    image = np.uint8([[[255, 0, 0, 255], [0, 255, 0, 0]]])
    answer = [[[255, 0, 0, 191], [255, 0, 0, 64]]]
    check_example(backend, image, "1 2 1", answer, "--scale", "1/4", border="edge")
    image = noise((25, 31, 4), np.uint8)
    image[..., 3] = (image[..., 3] > 128) * image[..., 3]
    image[image[..., 3] > 0, :3] = 10, 200, 90
    for algorithm, _, output in apply_every_way(backend, [image], "gaussian:1.5"):
        assert (output[output[..., 3] > 0, :3] == (10, 200, 90)).all(), algorithm
    for algorithm, _, output in apply_every_way(backend, [image], "sobel-x", "--bias", 9):
        np.testing.assert_array_equal(output[..., 3], image[..., 3], err_msg=algorithm)
