"""--region, given many times and past the edges."""

import numpy as np
import pytest
from image_files import assert_same, filtered, refusal, write_image
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MANY = [(x, y, 2, 3) for x in range(0, 60, 5) for y in range(0, 40, 4)]


@pytest.mark.parametrize("memory", ["1G", "32K"])
@pytest.mark.parametrize(
    "regions",
    [
        [(3, 4, 10, 5), (40, 30, 7, 7)],
        [(3, 4, 20, 20), (10, 10, 20, 20), (3, 4, 20, 20)],
        [(-5, -7, 10, 10), (55, 35, 100, 100)],
        [(-9, -9, 2000000000, 2000000000)],
        MANY,
    ],
    ids=["apart", "overlapping", "overhanging", "around", "many"],
)
def test_each_pixel_of_the_regions_is_filtered_once(regions, memory):
    pixels = noise((40, 60, 3), np.uint8)
    write_image("in.ppm", pixels)
    options = ["--reproducible", "--memory", memory]
    whole = filtered("in.ppm", "whole.ppm", *options, weights="gaussian:1.5")
    for x, y, width, height in regions:
        inside = np.s_[max(y, 0) : y + height, max(x, 0) : x + width]
        pixels[inside] = whole[inside]
        options += ["--region", f"{x},{y},{width},{height}"]
    assert_same(filtered("in.ppm", "out.ppm", "--verify", *options, weights="gaussian:1.5"), pixels)


@pytest.mark.parametrize("region", ["60,0,5,5", "-5,0,5,5", "0,0,0,5", "0,0,5,-5", "5x5+0+0"])
def test_a_region_without_pixels_is_refused(region):
    write_image("in.pgm", noise((40, 60), np.uint8))
    assert "region" in refusal("in.pgm", "--region", "1,1,2,2", "--region", region, status=2)
