"""Straight alpha and linear light: only what can be seen enters a result."""

import numpy as np
import pytest
from arrays import filter_array
from filtering import apply
from image_files import read_image, write_image
from support import conv, noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize(
    "name", ["unsharp:2,1", "unsharp:2,1,threshold=1", "sharpen", "0 -1 0; -1 6 -2; 0 -1 0"]
)
def test_a_flat_cut_out_gets_no_rim_of_hidden_colour(backend, name):
    image = noise((25, 31, 4), np.uint8)
    image[..., 3] = 0
    image[6:19, 8:22] = 10, 200, 90, 255
    image[6, 8:22, 3] = 70
    (output,) = apply([image], name, "-b", backend)
    np.testing.assert_array_equal(output[6:19, 8:22], image[6:19, 8:22])
    np.testing.assert_array_equal(output[..., 3], image[..., 3])


@pytest.mark.parametrize("border", ["edge", "zero", "wrap", "constant:90"])
@pytest.mark.parametrize("formula", ["gaussian(x, 2)", "unsharp(2 * x, 1, 3) / 2", "sharpen(x)"])
def test_nor_does_a_formula_let_it_through(formula, border):
    image = noise((25, 31, 4), np.uint8)
    image[..., 3] = 0
    image[9:16, 9:22] = 10, 200, 90, 255
    image[9, 9:22, 3] = 70
    options = ["--verify", "--border", border, "-o", "out.bmp"]
    conv("apply", "-e", formula, write_image("in.bmp", image), *options)
    np.testing.assert_array_equal(read_image("out.bmp")[9:16, 9:22], image[9:16, 9:22])


@pytest.mark.parametrize("scale", [100, 254, 255, 257])
def test_a_scale_into_another_type_moves_white_in_linear_light(scale):
    options = ["--linear", "--type", "u16", "--scale", scale]
    output = filter_array(np.full((9, 9), 128, np.uint8), "gaussian:1", *options)
    np.testing.assert_array_equal(output, 128 * scale)
