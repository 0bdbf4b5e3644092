"""`make submission` and scripts/test_hw6."""

import os
import re
import shutil
import zipfile

import pytest
from support import ROOT, conv, make, require_backend, without_devices

TEST_HW6 = ROOT / "scripts" / "test_hw6"

# A plain hand-in that leans on the course's headers as students' do. Each test spoils one line.
HOST = """
#include "hostFE.h"
#include "helper.h"
#include "CycleTimer.h"

void hostFE(int side, float *filter, int height, int width, float *in, float *out,
            cl_device_id *device, cl_context *context, cl_program *program) {
    /* first */
    cl_int status;
    size_t bytes = sizeof(float) * width * height, size[] = {width, height};
    cl_mem_flags copy = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
    static cl_mem image;
    image = clCreateBuffer(*context, copy, bytes, in, &status);
    CHECK(status, "clCreateBuffer")
    cl_mem weights = clCreateBuffer(*context, copy, sizeof(float) * side * side, filter, NULL);
    cl_mem result = clCreateBuffer(*context, CL_MEM_WRITE_ONLY, bytes, NULL, NULL);
    cl_kernel kernel = clCreateKernel(*program, "convolution", &status);
    CHECK(status, "clCreateKernel");
    clSetKernelArg(kernel, 0, sizeof image, &image);
    clSetKernelArg(kernel, 1, sizeof weights, &weights);
    clSetKernelArg(kernel, 2, sizeof result, &result);
    clSetKernelArg(kernel, 3, sizeof side, &side);
    cl_command_queue queue = clCreateCommandQueue(*context, *device, 0, NULL);
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, result, CL_TRUE, 0, bytes, out, 0, NULL, NULL);
    /* last */
}
"""
KERNEL = """
kernel void convolution(global const float *in, constant float *w, global float *out, int side) {
    int width = get_global_size(0), height = get_global_size(1);
    float sum = 0;
    for (int tap = 0; tap < side * side; tap++) {
        int x = get_global_id(0) + tap % side - side / 2;
        int y = get_global_id(1) + tap / side - side / 2;
        if (x >= 0 && x < width && y >= 0 && y < height)
            sum += w[tap] * in[y * width + x];
    }
    out[get_global_id(1) * width + get_global_id(0)] = sum;
}
"""
PLAIN = {"hostFE.c": HOST, "kernel.cl": KERNEL}


def write_zip(folder, files):
    with zipfile.ZipFile(folder / "HW6_1.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def judge(folder, *arguments, status, **options):
    before = sorted(folder.rglob("*"))
    result = conv(*arguments, program=TEST_HW6, cwd=folder, status=None, **options)
    output = result.stdout + result.stderr
    assert result.returncode == status, output
    assert sorted(folder.rglob("*")) == before
    return output


def spoiled(old, new):
    assert old in HOST + KERNEL
    return {name: text.replace(old, new) for name, text in PLAIN.items()}


@pytest.fixture
def opencl():
    require_backend("opencl")


@pytest.fixture
def tree(tmp_path):
    """A copy of what `make submission` reads, since it writes to the project's root."""
    for name in "mk", "scripts", "src", "kernels":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Makefile", tmp_path)
    return tmp_path


def submitted(tree, *variables):
    make("submission", "ID=1234567", *variables, cwd=tree)
    with zipfile.ZipFile(tree / "HW6_1234567.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_submission_is_the_two_files_that_conv_runs(tree):
    submitted(tree, "URL=https://example.org/an-older-zip")
    assert submitted(tree) == {
        "hostFE.c": (ROOT / "src/course/hostFE.c").read_text(),
        "kernel.cl": (ROOT / "kernels/convolution.cl").read_text(),
    }


def test_url_stays_text(tree):
    url = "https://example.org/?a=1&b=%s#$(shell touch made)`touch made`;'\"$HOME\\n"
    assert submitted(tree, f"URL={url}")["url.txt"] == url + "\n"
    assert not (tree / "made").exists()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ([], "ID is missing"),
        (["ID=../1"], "letters, digits"),
        (["ID=1; touch made"], "letters, digits"),
        (["ID=$(shell touch made)"], "letters, digits"),
        (["ID=1", "NAMES=2030"], "NAMES is"),
        (["ID=1", "URL=a\nb"], "one line"),
    ],
)
def test_submission_refuses(tree, variables, cause):
    before = sorted(tree.iterdir())
    assert cause in make("submission", *variables, cwd=tree, status=2).stderr
    assert sorted(tree.iterdir()) == before


@pytest.mark.parametrize(("year", "host_file"), [(2024, "hostFE.c"), (2025, "host_fe.c")])
def test_our_submission_passes(opencl, tree, year, host_file):
    assert set(submitted(tree, f"NAMES={year}")) == {host_file, "kernel.cl"}
    assert judge(tree, "--timeout", 120, status=0).count(": PASS") == 3


def test_marks_follow_the_speed_up(opencl, tmp_path):
    write_zip(tmp_path, PLAIN)
    output = judge(tmp_path, status=0)
    rows = re.findall(r"PASS .* speed-up ([\d.]+)x .*, (\d+) marks", output)
    for (speedup, marks), needed in zip(rows, [5, 4, 5], strict=True):
        if float(speedup) != needed:  # it is printed rounded
            assert int(marks) == (25 if float(speedup) > needed else 10)
    assert f"Marks: {sum(int(marks) for _, marks in rows)} / 75" in output
    if re.search(r"Device: (pthread|cpu)-", output):
        assert "speed marks mean little" in output


def test_helpers_have_their_2025_names(opencl, tmp_path):
    host = HOST.replace("hostFE", "host_fe").replace("CycleTimer", "cycle_timer")
    host = host.replace("/* first */", 'free(read_source("kernel.cl")); current_seconds();')
    write_zip(tmp_path, {"host_fe.c": host, "kernel.cl": KERNEL})
    assert judge(tmp_path, status=0).count(": PASS") == 3


@pytest.mark.parametrize(
    ("verdict", "detail", "old", "new"),
    [
        ("WRONG BORDER", "along the edges", "x < width &&", "x < width - 1 &&"),
        ("WRONG RESULT", "1 pixels are wrong; pixel (300, 200)", "/* last */", "out[120300]++;"),
        ("WRONG RESULT", "is nan", "/* last */", 'out[120300] = __builtin_nanf("");'),
        ("STALE RESULT", "same pointer", "    image = clC", "status = 0; if (!image) image = clC"),
        ("CHANGED INPUT", "input image", "/* last */", "in[7] = 0;"),
        ("CRASH", "segmentation fault", "/* first */", "*(volatile int *)0 = 1;"),
        ("EARLY EXIT", "clCreateKernel: OpenCL error -46", '"convolution"', '"other"'),
        ("EARLY EXIT", "status 0", "/* first */", "exit(0);"),
        ("PRINTED OUTPUT", "?[2Jhello", "/* last */", r'printf("\033[2Jhello");'),
        ("PRINTED OUTPUT", "hello", "/* last */", 'fputs("hello\\n", stderr);'),
        ("BUILD ERROR", "hostFE.c:8", "/* first */", "int 3;"),
        ("BUILD ERROR", "undefined reference to `cosf'", "/* last */", "*in = cosf(*in);"),
        ("BUILD ERROR", "unheard_of", "float sum = 0", "float sum = unheard_of"),
    ],
)
def test_verdict(opencl, tmp_path, verdict, detail, old, new):
    write_zip(tmp_path, spoiled(old, new))
    output = judge(tmp_path, status=1)
    assert set(re.findall(r"^(?:Filter \d: )?([A-Z ]{4,}):", output, re.M)) == {verdict}
    assert detail in output
    assert "Marks: 0 / 75" in output


def test_hang_is_stopped(opencl, tmp_path):
    write_zip(tmp_path, spoiled("/* first */", "for (;;) pause();"))
    assert judge(tmp_path, "--timeout", 0.5, status=1).count("HANG: no result after 0.5 s") == 3


def test_one_bad_filter_leaves_the_others_their_marks(opencl, tmp_path):
    write_zip(tmp_path, spoiled("/* first */", "if (side == 7) abort();"))
    verdicts = re.findall(r"Filter \d: (\w+)", judge(tmp_path, status=1))
    assert verdicts == ["CRASH", "PASS", "PASS"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"hostFE.c": HOST}, "MISSING FILE: no kernel.cl"),
        ({"kernel.cl": KERNEL}, "MISSING FILE: no hostFE.c or host_fe.c"),
        ({**PLAIN, "kernel.cl": ""}, "MISSING FILE: kernel.cl is empty"),
        ({"HW6/hostFE.c": HOST, "HW6/kernel.cl": KERNEL}, "must be flat"),
        ({"../hostFE.c": HOST, "kernel.cl": KERNEL}, "must be flat"),
        ({**PLAIN, "hostFE.c": " " * (5 << 20)}, "BAD ZIP: hostFE.c is larger than"),
    ],
    ids=["no kernel", "no host", "empty", "folder", "parent", "huge"],
)
def test_zip_with_the_wrong_files(tmp_path, files, message):
    write_zip(tmp_path, files)
    assert message in judge(tmp_path, status=1, env={**os.environ, "TMPDIR": str(tmp_path)})


def test_zip_cannot_replace_the_harness(opencl, tmp_path):
    write_zip(tmp_path, {**PLAIN, "helper.h": "#error theirs", "harness.c": "#error theirs"})
    assert "the course ignores harness.c, helper.h" in judge(tmp_path, status=0)


def test_file_that_is_no_zip(tmp_path):
    (tmp_path / "HW6_1.zip").write_text("a report")
    assert "BAD ZIP" in judge(tmp_path, status=1)


def test_no_zip(tmp_path):
    assert "no HW6_<id>.zip" in judge(tmp_path, status=2)


def test_no_device_is_not_the_students_fault(tmp_path):
    write_zip(tmp_path, PLAIN)
    output = judge(tmp_path, status=2, env=without_devices(tmp_path))
    assert "no usable device" in output
    assert "Marks" not in output
