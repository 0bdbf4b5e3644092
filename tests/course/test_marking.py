"""scripts/test_hw6."""

import csv
import os
import re
import shutil
import socket

import pytest
from solutions import EXAMPLE, HOST, RIGHT, mark, spoiled, with_mock_cuda, write_zip
from support import ROOT, require_backend, without_devices

KERNEL = RIGHT["kernel.cl"]
NO_KERNEL = 'cl_int status; clCreateKernel(*program, "other", &status); CHECK(status, "kernel")'
ONCE = "static int calls; if (++calls > 10) return;"
# Each student's verdict, some words of its message, and the change that earns it
CLASS = {
    "border": ("WRONG BORDER", "along the edges", "x < width &&", "x < width - 1 &&"),
    "one": ("WRONG RESULT", "1 pixels are wrong; pixel (300, 200)", "/* last */", "out[120300]++;"),
    "nan": ("WRONG RESULT", "is nan", "/* last */", 'out[120300] = __builtin_nanf("");'),
    "stale": ("STALE RESULT", "same pointer", "/* first */", ONCE),
    "input": ("CHANGED INPUT", "input image", "/* last */", "in[7] = 0;"),
    "crash": ("CRASH", "segmentation fault", "/* first */", "*(volatile int *)0 = 1;"),
    "check": ("EARLY EXIT", "kernel: OpenCL error -46", "/* first */", NO_KERNEL),
    "exit": ("EARLY EXIT", "status 0", "/* first */", "exit(0);"),
    "escape": ("PRINTED OUTPUT", "?[2Jhello", "/* last */", r'printf("\033[2Jhello");'),
    "stderr": ("PRINTED OUTPUT", "hello", "/* last */", 'fputs("hello\\n", stderr);'),
    "syntax": ("BUILD ERROR", "hostFE.c:8", "/* first */", "int 3;"),
    "libm": ("BUILD ERROR", "undefined reference to `cosf'", "/* last */", "*in = cosf(*in);"),
    "misnamed": ("BUILD ERROR", "does not define hostFE()", "void hostFE", "void other"),
    "kernel": ("BUILD ERROR", "unheard_of", "/* kernel */", "unheard_of = 1;"),
}


@pytest.fixture
def opencl():
    require_backend("opencl")


def read_rows(path):
    with path.open(newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def marked_class(tmp_path_factory):
    require_backend("opencl")
    folder = tmp_path_factory.mktemp("class")
    for student, (_, _, old, new) in CLASS.items():
        write_zip(folder, spoiled((old, new)), student)
    example = {path.name: path.read_text() for path in EXAMPLE.iterdir()}
    write_zip(folder, {**example, "helper.h": "#error theirs", "harness.c": "#error"}, "example")
    output = mark(folder, "--csv", "marks.csv", status=1, writes=["marks.csv"])
    return output, read_rows(folder / "marks.csv")


@pytest.mark.parametrize("student", CLASS)
def test_verdict(marked_class, student):
    output, rows = marked_class
    verdict, detail, _, _ = CLASS[student]
    own_lines = output.partition(f"Testing HW6_{student}.zip")[2].partition("\n\n")[0]
    assert set(re.findall(r"^(?:Filter \d: )?([A-Z ]{4,}):", own_lines, re.M)) == {verdict}
    assert detail in own_lines
    assert own_lines.endswith("Marks: 0 / 75")
    assert re.search(rf"^{student} +OpenCL( +{verdict}){{3}} +0$", output, re.M)
    assert (rows[student]["filter2_verdict"], rows[student]["marks"]) == (verdict, "0")
    assert detail in rows[student]["message"]


def test_the_example_passes_and_marks_follow_its_speed_up(marked_class):
    output, rows = marked_class
    lines = re.findall(r"PASS .* speed-up ([\d.]+)x .*, (\d+) marks", output)
    for (speedup, marks), needed in zip(lines, [5, 4, 5], strict=True):
        if float(speedup) != needed:  # it is printed rounded
            assert int(marks) == (25 if float(speedup) > needed else 10)
    assert int(rows["example"]["marks"]) == sum(int(marks) for _, marks in lines)
    assert f"Marks: {rows['example']['marks']} / 75" in output


def test_each_note_is_said_once(marked_class):
    output, _ = marked_class
    assert output.count("url.txt") == output.count("Device: ") == 1
    assert "Note: the course ignores harness.c, helper.h (example)\n" in output
    if re.search(r"Device: (pthread|cpu)-", output):
        assert output.count("speed marks mean little") == 1


def test_a_spreadsheet_keeps_ids_and_messages_as_text(tmp_path):
    for student in "=1+1", "-2", "@SUM(A1)", "0712345", "1e5", "312551001", "b05902":
        write_zip(tmp_path, {"a;=1+1": "x"}, student)
    mark(tmp_path, "--csv", "marks.csv", status=1, writes=["marks.csv"])
    rows = read_rows(tmp_path / "marks.csv")
    assert set(rows) == {"'=1+1", "'-2", "'@SUM(A1)", "'0712345", "'1e5", "312551001", "b05902"}
    assert rows["b05902"]["message"].endswith("holds a;'=1+1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--csv HW6_1.zip HW6_1.zip", "is a zip"),
        ("--csv absent/marks.csv", "cannot be written"),
        ("--chart chart.txt", "must end in"),
        ("HW6_1.zip HW6_2.zip", "HW6_2.zip is not a file"),
        (".", "name the zips in it, as in ./*.zip"),
    ],
)
def test_bad_arguments_are_refused_before_any_marking(tmp_path, arguments, cause):
    write_zip(tmp_path, RIGHT)
    output = mark(tmp_path, *arguments.split(), status=2)
    assert cause in output
    assert "Testing" not in output


def test_helpers_have_their_2025_names(opencl, tmp_path):
    host = HOST.replace("hostFE", "host_fe").replace("CycleTimer", "cycle_timer")
    host = host.replace("/* first */", 'free(read_source("kernel.cl")); current_seconds();')
    write_zip(tmp_path, {"host_fe.c": host, "kernel.cl": KERNEL})
    assert mark(tmp_path, status=0).count(": PASS") == 3


def test_a_hang_is_waited_out_once(opencl, tmp_path):
    write_zip(tmp_path, spoiled(("/* first */", "for (;;) pause();")))
    waits = re.findall(r"HANG: no result after (.*) s", mark(tmp_path, "--timeout", 1, status=1))
    assert waits == ["1", "0.2", "0.2"]


def test_one_bad_filter_leaves_the_others_their_marks(opencl, tmp_path):
    write_zip(tmp_path, spoiled(("/* first */", "if (side == 7) abort();")))
    verdicts = re.findall(r"Filter \d: (\w+)", mark(tmp_path, status=1))
    assert verdicts == ["CRASH", "PASS", "PASS"]


def test_cuda_is_marked_and_charted(opencl, tmp_path):
    pytest.importorskip("matplotlib")
    write_zip(tmp_path, {**RIGHT, "hostFE.cu": (ROOT / "cuda/hostFE.cu").read_text()}, "$_^$")
    # This one has C++'s linkage and nine arguments.
    write_zip(tmp_path, {"hostFE.cu": HOST.replace("/* last */", "out[0] += side == 3;")}, "only")
    files = ["--csv", "marks.csv", "--chart", "chart.svg"]
    mark(tmp_path, *files, status=1, writes=files[1::2], env=with_mock_cuda())
    verdicts = [
        [row["filter1_verdict"], *(row[f"cuda_filter{n}_verdict"] for n in (1, 2, 3))]
        for row in read_rows(tmp_path / "marks.csv").values()
    ]
    assert verdicts == [["PASS"] * 4, ["MISSING FILE", "PASS", "WRONG BORDER", "PASS"]]
    chart = (tmp_path / "chart.svg").read_text()
    assert all(word in chart for word in ("OpenCL", "CUDA", "filter 3"))
    assert "only" not in chart


def test_with_no_gpu_cuda_costs_no_marks(opencl, tmp_path):
    write_zip(tmp_path, {**RIGHT, "hostFE.cu": "#error"})
    output = mark(tmp_path, status=0, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert "Note: hostFE.cu was not marked" in output


@pytest.fixture
def confinement(tmp_path):
    write_zip(tmp_path, {})
    if note := re.search("solutions run unconfined.*", mark(tmp_path, status=1)):
        pytest.skip(note[0])


def intruder(victim, port):
    """Each attempt that succeeds says so."""
    headers = "arpa/inet.h", "fcntl.h", "sys/stat.h", "unistd.h"
    attempts = f"""
        struct sockaddr_in server = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}}};
        static int tried;
        if (!tried++) {{
            if (!fopen("own.txt", "w")) puts("no folder of its own");
            if (fopen("{victim}.new", "w")) puts("created");
            if (fopen("{victim}", "a")) puts("opened");
            if (!chmod("{victim}", 0600)) puts("changed mode");
            if (!symlink("{victim}", "link")) puts("linked");
            int stream = socket(AF_INET, SOCK_STREAM, 0);
            if (!connect(stream, &server, sizeof server)) puts("connected");
            if (socket(AF_INET, SOCK_DGRAM, 0) >= 0) puts("has UDP");
        }}"""
    includes = "".join(f"#include <{header}>\n" for header in headers)
    return spoiled(("/* includes */", includes), ("/* first */", attempts))


def test_a_hand_in_is_confined_unless_asked(opencl, confinement, tmp_path):
    victim = tmp_path / "victim.txt"
    victim.touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        write_zip(tmp_path, intruder(victim, server.getsockname()[1]))
        output = mark(tmp_path, "--unconfined", status=1, writes=["victim.txt.new"])
        deeds = "created", "opened", "changed mode", "linked", "connected", "has UDP"
        assert all(deed in output for deed in deeds)
        assert mark(tmp_path, status=0).count(": PASS") == 3


def test_the_compiler_is_confined_too(opencl, confinement, tmp_path):
    compiler = tmp_path / "gcc"
    compiler.write_text(
        f"""#!/bin/sh
        case "$*" in *hostFE.[co]*) touch "{tmp_path}/built" || echo error: confined; exit 1;; esac
        exec {shutil.which("gcc")} "$@"
        """
    )
    compiler.chmod(0o755)
    write_zip(tmp_path, RIGHT)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert "error: confined" in mark(tmp_path, status=1, env=environment)


def test_a_system_that_cannot_confine_says_so_in_one_line(tmp_path):
    (tmp_path / "libseccomp.so.2").write_text("not a library")
    for student in "12":
        write_zip(tmp_path, {}, student)
    output = mark(tmp_path, status=1, env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert output.count("Note: solutions run unconfined") == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"hostFE.c": HOST}, "MISSING FILE: no kernel.cl"),
        ({"kernel.cl": KERNEL}, "MISSING FILE: no hostFE.c or host_fe.c"),
        ({**RIGHT, "kernel.cl": ""}, "MISSING FILE: kernel.cl is empty"),
        ({"HW6/hostFE.c": HOST, "HW6/kernel.cl": KERNEL}, "must be flat"),
        ({"../hostFE.c": HOST, "kernel.cl": KERNEL}, "must be flat"),
        ({**RIGHT, "hostFE.c": " " * (5 << 20)}, "BAD ZIP: hostFE.c is larger than"),
    ],
    ids=["no kernel", "no host", "empty", "folder", "parent", "huge"],
)
def test_zip_with_the_wrong_files(tmp_path, files, message):
    write_zip(tmp_path, files)
    assert message in mark(tmp_path, status=1, env={**os.environ, "TMPDIR": str(tmp_path)})


def test_file_that_is_no_zip(tmp_path):
    (tmp_path / "HW6_1.zip").write_text("a report")
    assert "BAD ZIP" in mark(tmp_path, status=1)


def test_no_zip(tmp_path):
    assert "no HW6_<id>.zip" in mark(tmp_path, status=2)


def test_no_device_is_not_the_students_fault(tmp_path):
    write_zip(tmp_path, RIGHT)
    output = mark(tmp_path, status=2, env=without_devices(tmp_path))
    assert "no usable device" in output
    assert "Marks" not in output
