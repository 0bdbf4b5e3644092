"""Filters as people save and type them, seen through `conv filters`."""

import os
import re

import numpy as np
import pytest
from filtering import weights_of
from support import ROOT, conv

SANITIZED = ROOT / "build/asan/conv"
FILES = ROOT / "tests/filter-files"
SAME = [[0.25, -1.5, 2], [1, 0.5, 0], [-3, 4.75, 1]]
BINOMIAL = [[1, 2, 1], [2, 4, 2], [1, 2, 1]]

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def saved(text):
    with open("f.csv", "w", encoding="utf-8", newline="") as file:
        file.write(text)
    return "f.csv"


def refusal(argument, status):
    result = conv("filters", argument, status=status, program=SANITIZED)
    assert result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("path", sorted((FILES / "same").iterdir()), ids=lambda path: path.name)
def test_one_filter_as_programs_save_it(path):
    assert weights_of(path, program=SANITIZED).tolist() == SAME


REFUSED_FILES = {
    "empty-cell.csv": "line 2: cell 2 is empty",
    "empty.csv": "line 1: the filter is empty",
    "header-disagrees.csv": "line 1: a lone 5 announces 25 weights, but 9 follow",
    "nan.csv": "line 2: 'nan' is not a finite number",
    "pandas-index.csv": "line 1: the first cell is empty.*index=False",
    "ragged.csv": "line 2: 2 weights, but line 1 has 3",
    "too-large-for-float.csv": "line 2: '1e60' is too large",
    "typo-in-first-row.csv": "line 1: 'l' is not a number",
    "utf16.txt": "line 1: this is not UTF-8 text",
}


@pytest.mark.parametrize("name", sorted(os.listdir(FILES / "refused")))
def test_a_refusal_names_the_file_the_line_and_the_cause(name):
    assert re.search(f"{name}: {REFUSED_FILES[name]}", refusal(FILES / "refused" / name, 1))


@pytest.mark.parametrize(
    "text",
    [
        "1 2 1\r2 4 2\r1 2 1\r",
        "\ufeff3\r\n1 2 1\r\n2 4 2\r\n1 2 1\r\n\x1a",
        "3\n1 2 1 2\n4 2 1 2 1",
        "3\n1\n2\n1\n2\n4\n2\n1\n2\n1\n",
        "3\n1\t\t2\t\t1\n2\t\t4\t\t2\n1\t\t2\t\t1\n",
        "1\u00a02\u00a01\n2\u20094\u20092\n1 2 1",
        "\t1\t2\t1\n\t2\t4\t2\n\t1\t2\t1\n",
        "1 2 1\n\t2 4 2\n\t\t1 2 1\n",
        "1;2;1;\n2;4;2;\n1;2;1;\n;;;\n",
        ",,,\n,1,2,1\n,2,4,2\n,1,2,1\n",
        '"1 2 1"\n"2 4 2"\n"1 2 1"\n',
        "left,middle,right\n1,2,1\n2,4,2\n1,2,1\n",
        "Binomial 3x3\n\n1 2 1\n2 4 2\n1 2 1\n",
        "Gaussian sigma 1\n1 2 1\n2 4 2\n1 2 1\n",
        "\u6ffe\u6ce2\u5668\n1 2 1\n2 4 2\n1 2 1\n",
        "% MATLAB\n1 2 1 # first\n2 4 2 // second\n1 2 1\n",
        "```text\n1 2 1\n2 4 2\n1 2 1\n```\n",
        "[[1. 2. 1.]\n [2. 4.\n  2.]\n [1. 2. 1.]]\n",
        "k = np.array([[1, 2, 1],\n\t[2, 4, 2],\n\t\t[1, 2, 1]], dtype=float32)\n",
        "int k[3][3] = {\n  {1, 2, 1},\n  {2, 4, 2},\n  {1, 2, 1},\n};\n",
        "k = [1 2 1; 2 4 2; 1 2 1];\n",
        "kernel = 1,2,1\n2,4,2\n1,2,1\n",
        "A blur\nweights: 1 2 1\n2 4 2\n1 2 1\n",
        "Saved at 10:30:00\n1 2 1\n2 4 2\n1 2 1\n",
        "Filter 1\n3\n1 2 1\n2 4 2\n1 2 1\n",
        "sep=,\n3\n1 2 1\n2 4 2\n1 2 1\n",
        "+1 2.0 1e0\n4/2 4. .2E1\n1 2 1",
    ],
)
def test_forms_of_one_file(text):
    assert weights_of(saved(text), program=SANITIZED).tolist() == BINOMIAL


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("5\n", [[5]]),
        ("1\n5\n", [[5]]),
        ("1.0\n5\n", [[1], [5]]),
        ("1\n2\n1\n", [[1], [2], [1]]),
        ("1;2;1\n", [[1, 2, 1]]),
        ("k = 1,2,1\n", [[1, 2, 1]]),
        ("3 tap blur\n1\n2\n1\n", [[1], [2], [1]]),
        ("2\n1 2\n3 4\n", [[1, 2], [3, 4]]),
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("0,25 0,5\n", [[0.25, 0.5]]),
        ("sep=;\n0,25\n0,5\n", [[0.25], [0.5]]),
        ("0,1,2\n3,4,5\n6,7,8\n9,10,11\n", np.arange(12).reshape(4, 3).tolist()),
    ],
)
def test_shapes(text, weights):
    assert weights_of(saved(text)).tolist() == weights


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 l\n2 4 2\n1 2 1\n", "line 1: 'l'"),
        ("O O O\n2 4 2\n1 2 1\n", "line 1: 'O'"),
        ("the kernel is 1 2 1\n2 4 2\n1 2 1\n", "line 1: 'the'.*#"),
        ("1 2 1 is the top row\n2 4 2\n1 2 1\n", "line 1: 'is'"),
        ("my kernel 1,2,1\n2,4,2\n1,2,1\n", "line 1: 'my'"),
        ("sigma = 1,1,2\n1,2,1\n2,4,2\n1,2,1\n", "line 1: 'sigma'"),
        ("kernel = 1\n2\n1\n", "line 1: 'kernel'"),
        ("1 2x\n2 4 2\n1 2 1\n", "line 1: '2x'"),
        ("3x\n1 2 1\n2 4 2\n1 2 1\n3 3\n", "line 5: 2 weights"),
        ("#DIV/0!,2,1\n2,4,2\n", "line 1: '#DIV/0!'"),
        ("1 2 1\n2 4 2\nsum 12\n", "line 3: 'sum'.*#"),
        ("1 2 1\n0x10 4 2\n", "line 2: '0x10'"),
        ("1 1/0\n", "line 1: '1/0' is not a finite number"),
        ("1 2 1; 2 4 2; 1 2 1\n", "';' separates columns"),
        ("0,25\n0,5\n0,25\n", "line 1: the comma may start the decimals"),
        ("1,024\t2.5\n", "line 1: .*thousands"),
        ("0,1,2\n1,2,1\n2,4,2\n1,2,1\n", "line 1: .*header=False"),
        ("-1\t\t1\n-2\t\t2\n-1\t\t1\n", "line 1: a tab may .* empty cell"),
        ("1\t\t\n\t1\t\n\t\t1\n", "line 2: a tab may .* empty cell"),
        ("1,,\n,1,\n,,1\n", "line 2: the first cell is empty"),
        ("[[1, 2], [3, 4]\n", "bracket is still open"),
        ("# only a comment\n", "no weights"),
        ("5000\n1 2\n", "over the limit of 4097"),
        pytest.param("1 " * 4098, "over the limit of 4097", id="too wide"),
        pytest.param("1\n" * 4098, "over the limit of 4097", id="too tall"),
    ],
)
def test_broken_or_ambiguous_files(text, cause):
    assert re.match(f"conv: f.csv: .*{cause}", refusal(saved(text), 1))


@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        ("1 2 1; 2 4 2; 1 2 1", BINOMIAL),
        ("1,2,1;2,4,2;1,2,1;", BINOMIAL),
        ("1 2 1\n2 4 2\n1 2 1", BINOMIAL),
        ("[1 2 1; 2 4 2; 1 2 1]", BINOMIAL),
        ("[[1,2,1],[2,4,2],[1,2,1]]", BINOMIAL),
        ("-1 0 1", [[-1, 0, 1]]),
        ("\u22121 0 1", [[-1, 0, 1]]),
        ("1;2;1", [[1], [2], [1]]),
        ("1;5", [[1], [5]]),
        (".25 1/2 25e-2", [[0.25, 0.5, 0.25]]),
        ("2.0", [[2]]),
    ],
)
def test_inline_rows(rows, weights):
    assert weights_of(rows, program=SANITIZED).tolist() == weights


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1 2; 3", "row 2: 1 weight, but row 1 has 2"),
        ("l 2 1", "row 1: 'l' is not a number"),
        ("1 %s%n", "'%s%n' is not a number"),
        ("nan 1", "not a finite number"),
        ("", "empty"),
    ],
)
def test_broken_rows_are_wrong_usage(rows, cause):
    assert cause in refusal(rows, 2)


def test_the_longest_sides_are_read():
    assert weights_of(saved("1 " * 4097)).shape == (1, 4097)
    assert weights_of(saved("1\n" * 4097)).shape == (4097, 1)


def test_full_width_characters_are_plain_ones():
    def widened(text):
        return "".join(chr(ord(c) + 0xFEE0) if c > " " else c for c in text)

    assert weights_of(saved(widened("0.25") + "\n0.5\n0.25\n")).tolist() == [[0.25], [0.5], [0.25]]
    assert weights_of(widened("-1,0,1;1/2,2,3")).tolist() == [[-1, 0, 1], [0.5, 2, 3]]


def test_what_conv_filters_prints_reads_back_or_is_refused():
    printed = conv("filters", "gaussian:0.5,0.8,0.3").stdout
    assert conv("filters", saved(printed)).stdout == printed
    short = printed.rsplit("\n", 2)[0]
    assert "20 rows do not make 3 equal pages" in conv("filters", saved(short), status=1).stderr
    for several in ["sobel"], ["-f", "box:3", "-f", "sharpen"]:
        path = saved(conv("filters", *several).stdout)
        assert "line 6: a second filter" in conv("filters", path, status=1).stderr


def test_a_file_over_the_limit_is_refused():
    os.truncate(saved("1"), 64 * 2**20 + 1)
    assert "64 MiB" in refusal("f.csv", 1)
    assert "64 MiB" in refusal("/dev/zero", 1)


def test_a_pipe_is_read():
    assert weights_of("/dev/stdin", input="1 2\n").tolist() == [[1, 2]]


@pytest.mark.parametrize("seed", range(20))
def test_printed_weights_read_back_the_same(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 5, 2)
    weights = random.integers(-3, 9, shape) * random.choice([1, 1 / 3, 1e-30, 1e30])
    np.savetxt("f.csv", weights, delimiter=random.choice(list(" \t,;")))
    np.testing.assert_array_equal(weights_of("f.csv"), weights.astype(np.float32))
    printed = conv("filters", "f.csv").stdout
    assert conv("filters", saved(printed)).stdout == printed


def test_a_printed_column_is_not_taken_for_a_header():
    printed = conv("filters", "2;1;1;1;1").stdout
    assert weights_of(saved(printed)).shape == (5, 1)
