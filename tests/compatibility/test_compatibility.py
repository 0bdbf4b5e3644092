"""A program and commands written for release 1.0 give that release's results.

tests/compatibility/ holds them. To add a case, build 1.0 in FOLDER and record them all again:

    python3 tests/compatibility/test_compatibility.py FOLDER
"""

import hashlib
import json
import re
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import CONV, ROOT, conv, require_backend

RECORDS = ROOT / "tests" / "compatibility"

# For these, the exit status and every sample or line must be equal.
EXACT = [
    "apply -f sharpen rgb.png -o out.png",
    "apply -f emboss --border zero --bias 128 gray.bmp -o out.bmp",
    "apply -f sobel-x --abs --border reflect101 gray.bmp -o out.pgm",
    "apply -f scharr-y --type f32 --border wrap deep.tif -o out.tif",
    "apply -f laplacian --type u16 --bias 1000 --border symmetric gray.bmp -o out.png",
    "apply -f '1 2 0 -1; 3 0 1 2' --flip --anchor 0,1 --scale 1/8 rgb.png -o out.ppm",
    "apply -f weights.csv --normalize --threads 1 --memory 16M rgb.png -o out.tif",
    "apply -f 3 --type f32 -b serial -d 0 --verify gray.bmp -o out.tif",
    "apply -f sharpen --format png --files-from list.txt --skip-existing -o out/",
    "apply --filter identity --backend cpu --algorithm direct gray.bmp deep.tif --output out/",
    "apply -f identity --quality 80 gray.bmp -o out.jpg",
    "apply --reproducible -f gaussian:2 rgb.png -o out.png",
    "apply --reproducible -f gaussian:1.5 floats.tif -o out.tif",
    "apply --reproducible -f gaussian:1 rgba.png -o out.png",
    "apply --reproducible -f unsharp:1.5,0.8 floats.tif -o out.tif",
    "apply --reproducible -f disk:3 --scale 1/257 --type u8 deep.tif -o out.png",
    "apply --reproducible -f motion:7,30 pages.tif -o out.tif",
    "apply --reproducible -f box:4 floats.tif -o out.tif",
    "apply --reproducible -f gray.bmp --normalize floats.tif -o out.tif",
    "apply -f no-such-filter gray.bmp -o out.png",
    "apply -f box:3 missing.png -o out.png",
    "apply -f box:3 --border reflect gray.bmp -o out.png",
    "filters emboss",
    "filters gaussian:0.5",
    "filters weights.csv",
    "-f 1 -i gray.bmp -b cpu",
    "-f 2 -i rgb.png -b serial",
    "--filter 3 --input gray.bmp --backend cpu --device 0",
    "bench -b cpu -f sharpen --size 64x48 --type u8 --channels 3 --border edge --pageable --json",
]
# For these, both results lie within the error bound. The number is at least the sum of |weight|.
CLOSE = {
    "apply -f gaussian:3 floats.tif -o out.tif": 1,
    "apply -f gaussian:2 --algorithm separable --border wrap rgb.png -o out.png": 1,
    "apply -f gaussian:1 rgba.png -o out.png": 1,
    "apply -f box:5 deep.tif -o out.tif": 1,
    "apply -f disk:9 --border zero pages.tif -o out.tif": 1,
    "apply -f unsharp:2,1 floats.tif -o out.tif": 3,
    "apply -f log:1.5 floats.tif -o out.tif": 1,
    # A derivative is summed from differences now, whose last bits are better. See the changelog.
    "apply --reproducible -f log:1 --border symmetric floats.tif -o out.tif": 1,
}
# Where a default has changed, the changelog's upgrade step gives the old result.
UPGRADE_STEPS = {
    "apply -f laplacian --type u16 --bias 1000 --border symmetric gray.bmp -o out.png": "--scale 1",
}
# Results that were wrong. Here, colour under clear pixels showed through.
CORRECTED = {
    "reproducible unsharp:0.5,0.8, type 0: 539 clamped, 520f8506": (
        "reproducible unsharp:0.5,0.8, type 0: 585 clamped, 10916693"
    ),
}
MEASURED = re.compile(r"(?<=\[)[\d.]+(?=\] ms)|[\d.]+(?=x speedup)|(?<=Device: ).*")
MEASURED_KEY = re.compile(r"device|kernel|limit|algorithm|.*(_ms|gbps|gflops).*")


def samples(dtype, *shape):
    """Noise that no new version of NumPy can change."""
    data = hashlib.shake_128(str(shape).encode()).digest(np.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype).reshape(shape)


def write_inputs(folder):
    for name, channels in {"gray.bmp": (), "rgb.png": (3,), "rgba.png": (4,)}.items():
        Image.fromarray(samples("u1", 13, 21, *channels)).save(folder / name)
    tifffile.imwrite(folder / "deep.tif", samples("<u2", 13, 21))
    tifffile.imwrite(folder / "floats.tif", samples("<u2", 13, 21).astype("f4") / 257)
    tifffile.imwrite(folder / "pages.tif", samples("u1", 2, 13, 21), photometric="minisblack")
    (folder / "weights.csv").write_text("1,2,1\r\n2,4,2\r\n0,1,3\r\n")
    (folder / "list.txt").write_text("gray.bmp\nrgb.png\n")


def steady_part(printed):
    """Without what depends on the machine. A bench row may gain keys, so it is a dictionary."""
    if not printed.startswith("[\n"):
        return {"lines": MEASURED.sub("*", printed).splitlines()}
    (row,) = json.loads(printed)
    return {key: "*" if MEASURED_KEY.fullmatch(key) else value for key, value in row.items()}


def run_command(command, folder, program=CONV):
    """What the command reports, and the samples of each file that it writes."""
    write_inputs(folder)
    inputs = set(folder.iterdir())
    result = conv(*shlex.split(command), program=program, cwd=folder, status=None)
    images = {
        str(path.relative_to(folder)): (
            tifffile.imread(path) if path.suffix == ".tif" else read_with_pillow(path)
        )
        for path in sorted(set(folder.rglob("*.*")) - inputs)
    }
    return {"status": result.returncode, "files": [*images], **steady_part(result.stdout)}, images


def read_with_pillow(path):
    """Its integer types vary by version, so the mode's depth stands in for them."""
    with Image.open(path) as image:
        if image.format == "JPEG":
            return np.array(image.quantization[0], "u1")
        return np.asarray(image, "u2" if image.mode.startswith("I") else "u1")


def build_program(folder, tree=ROOT):
    libraries = tree / "build" / "release"
    flags = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lconv"]
    conv(RECORDS / "program.c", *flags, program="cc", cwd=folder)
    return folder / "a.out"


@pytest.mark.parametrize("command", [*EXACT, *CLOSE])
def test_command(command, tmp_path):
    reported, images = run_command(f"{command} {UPGRADE_STEPS.get(command, '')}", tmp_path)
    expected = json.loads((RECORDS / "commands.json").read_text())[command]
    assert {key: reported.get(key) for key in expected} == expected
    with np.load(RECORDS / "images.npz") as recorded:
        for name, image in images.items():
            old = recorded[f"{command} > {name}"]
            assert (image.dtype, image.shape) == (old.dtype, old.shape)
            largest = 65535 if old.dtype == "u2" else 255
            bound = (
                2e-5 * CLOSE[command] * largest + (old.dtype != "f4") / 2 if command in CLOSE else 0
            )
            np.testing.assert_allclose(image.astype(float), old, rtol=0, atol=2 * bound)


@pytest.mark.parametrize("name", ["auto", "cpu", "cuda"])
def test_program(name, tmp_path):
    if name == "cuda":
        require_backend(name)
    lines = conv(name, program=build_program(tmp_path)).stdout.splitlines()
    expected = (RECORDS / "program.txt").read_text().splitlines()
    assert len(lines) == len(expected)
    differences = []
    for line, old in zip(lines, expected, strict=True):
        if close := re.fullmatch(r"(.*: within (\S+):)(.*)", old):
            numbers = [np.array(text.removeprefix(close[1]).split(), float) for text in (line, old)]
            np.testing.assert_allclose(*numbers, rtol=0, atol=2 * float(close[2]), err_msg=close[1])
        elif line != CORRECTED.get(old, old):
            differences.append(f"{line}, not {old}")
    assert not differences, "\n".join(differences)


def record(tree):
    reports, images = {}, {}
    for command in [*EXACT, *CLOSE]:
        with tempfile.TemporaryDirectory() as folder:
            reports[command], files = run_command(command, Path(folder), tree / "conv")
        images |= {f"{command} > {name}": image for name, image in files.items()}
    rows = [f"  {json.dumps(command)}: {json.dumps(row)}" for command, row in reports.items()]
    (RECORDS / "commands.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
    np.savez_compressed(RECORDS / "images.npz", **images)
    with tempfile.TemporaryDirectory() as folder:
        printed = conv("cpu", program=build_program(Path(folder), tree)).stdout
    (RECORDS / "program.txt").write_text(printed)


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
