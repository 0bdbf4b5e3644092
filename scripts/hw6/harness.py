"""Builds a solution with harness.c as the course would, and runs it."""

import contextlib
import ctypes.util
import functools
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import ROOT, process
from .faults import CannotTest, Fault
from .solution import Sources

# The harness is written with the course's names up to 2024.
NAMES_FROM_2025 = {
    "hostFE": "host_fe",
    "serialConv": "serial_conv",
    "initCL": "init_cl",
    "readSource": "read_source",
    "readFilter": "read_filter",
    "CycleTimer": "cycle_timer",
    "currentSeconds": "current_seconds",
}
HARNESS_FILES = (
    "scripts/hw6/*.[ch]",
    "scripts/hw6/*.cu",
    "src/course/hostFE.h",
    "src/course/serialConv.[ch]",
    "src/course/timing.[ch]",
    "filters/filter[123].csv",
)

COURSE_FLAGS = ["-O3", "-ffloat-store"]
# Newer compilers refuse what the course's gcc only warned of.
AS_AN_OLDER_GCC = [
    "-std=gnu17",
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
]
GCC = ["gcc", *COURSE_FLAGS, *AS_AN_OLDER_GCC, "-w", "-idirafter", "."]
NVCC = [shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", "-O3", "-w"]

COMPILE_SECONDS = 120
EXIT_KERNEL_REJECTED = 71  # from device_opencl.c

Report = dict[str, str]


@functools.cache
def _gcc() -> list[str]:
    """On macOS `gcc` is clang, which has another name for leaving the source out of a message."""
    macros = subprocess.run(["gcc", "-dM", "-E", "-"], input=b"", capture_output=True, check=False)
    is_clang = b"__clang__" in macros.stdout
    return [*GCC, "-fno-caret-diagnostics" if is_clang else "-fno-diagnostics-show-caret"]


@functools.cache
def _opencl_library() -> list[str]:
    is_framework = ".framework" in (ctypes.util.find_library("OpenCL") or "")
    return ["-framework", "OpenCL"] if is_framework else ["-lOpenCL"]


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(process.LONGEST_TEXT)
    except OSError:
        return ""


@dataclass
class Program:
    """The harness and a solution, in a folder of their own."""

    folder: Path
    device_number: int
    confined: bool

    def compile(self, command: list[str], complaint: str) -> str:
        status, output = process.run(command, self.folder, COMPILE_SECONDS, self.confined)
        if status == 0:
            return output
        errors = re.findall(r"^.*(?:error|undefined ref|multiple def|cannot find).*$", output, re.M)
        raise Fault("BUILD ERROR", complaint, "\n".join(errors) or output or "it did not finish")

    def run(self, task: list[str], seconds: float, result_bytes: int = 0) -> tuple[Report, str]:
        """What harness.c reports, and what the solution printed."""
        report_file, printed_file = self.folder / "report.txt", self.folder / "printed.txt"
        for leftover in report_file, printed_file:
            with contextlib.suppress(OSError):
                leftover.unlink()
        command = ["./harness", str(self.device_number), *task]
        try:
            (self.folder / "harness").chmod(0o700)  # which a confined linker may not do
            status, log = process.run(command, self.folder, seconds, self.confined, result_bytes)
        except OSError as error:
            raise Fault("CRASH", f"the program does not start: {error.strerror}") from error
        lines = _read_text(report_file).splitlines()
        report = {key: value for key, _, value in (line.partition(" ") for line in lines)}
        # PoCL's compiler says this of a kernel that is built during a call.
        printed = re.sub(r"\d+ warnings? generated\.\n", "", _read_text(printed_file))

        if status == EXIT_KERNEL_REJECTED and not printed_file.exists():
            raise Fault("BUILD ERROR", "kernel.cl does not build", log)
        if status is None:
            raise Fault("HANG", f"no result after {seconds:.3g} s", printed)
        if status == -signal.SIGXFSZ:
            raise Fault("PRINTED OUTPUT", "the program wrote without end", printed)
        if status < 0:
            cause = signal.strsignal(-status) or f"signal {-status}"
            raise Fault("CRASH", f"the program died: {cause.lower()}", printed or log)
        if status > 0 or "finished" not in report:
            raise Fault("EARLY EXIT", f"the program ended with status {status}", printed or log)
        return report, printed


@dataclass
class Harness:
    """One API's harness, compiled once for any number of solutions."""

    api: str
    device_number: int
    confined: bool
    workspace: Path

    @functools.cached_property
    def device(self) -> Report:
        """Asked with no solution linked in, so that a failure is nobody's fault."""
        program = Program(self._compiled("hostFE"), self.device_number, confined=False)
        try:
            self._link(program, "hostFE", "serialConv")
            return program.run(["describe"], COMPILE_SECONDS)[0]
        except Fault as fault:
            raise CannotTest(fault.evidence.strip() or fault.cause) from fault

    @contextlib.contextmanager
    def build(self, sources: Sources) -> Iterator[Program]:
        host_file = next(iter(sources))
        function = Path(host_file).stem
        architecture = self.device.get("architecture")
        compiler = [*NVCC, f"-arch={architecture}"] if self._is_cuda else _gcc()
        with tempfile.TemporaryDirectory(dir=self.workspace) as name:
            program = Program(Path(name), self.device_number, self.confined)
            shutil.copytree(self._compiled(function), program.folder, dirs_exist_ok=True)
            for file, text in sources.items():
                (program.folder / file).write_bytes(text)
            program.compile([*compiler, "-c", host_file], f"{host_file} does not build")
            # In CUDA the function may have C++'s linkage, with its arguments' types in its name.
            # macOS puts an underscore before every name.
            symbols = program.compile(["nm", "-g", f"{function}.o"], "nm failed")
            found = re.search(r" T _?((?:_Z\d+)?(?:hostFE|host_fe)(?:i\w+)?)$", symbols, re.M)
            if not found:
                raise Fault("BUILD ERROR", f"{host_file} does not define {function}()")
            self._link(program, function, found[1])
            program.run(["build"], COMPILE_SECONDS)
            yield program

    @property
    def _is_cuda(self) -> bool:
        return self.api == "cuda"

    def _link(self, program: Program, function: str, symbol: str) -> None:
        """The harness's calls of `function` go to `symbol`."""
        objects = sorted(path.name for path in program.folder.glob("*.o"))
        alias = ["-Xlinker", f"--defsym={function}={symbol}"] if symbol != function else []
        command = [*NVCC, *objects] if self._is_cuda else [*_gcc(), *objects, *_opencl_library()]
        libraries = "CUDA's runtime" if self._is_cuda else "-lOpenCL"
        program.compile([*command, *alias, "-o", "harness"], f"it does not link with {libraries}")

    def _compiled(self, function: str) -> Path:
        """A folder with the harness's headers and objects, named to go with the function."""
        folder = self.workspace / f"{self.api}-{function}"
        if folder.exists():
            return folder
        if not shutil.which("gcc"):
            raise CannotTest("gcc is not installed; try `sudo apt install gcc`")
        if self._is_cuda and not shutil.which(NVCC[0]):
            raise CannotTest("nvcc is neither on PATH nor in /usr/local/cuda/bin")
        renames = NAMES_FROM_2025 if function == "host_fe" else {}

        def rename(text: str) -> str:
            return re.sub(r"\w+", lambda word: renames.get(word[0], word[0]), text)

        folder.mkdir()
        for source in (path for pattern in HARNESS_FILES for path in ROOT.glob(pattern)):
            (folder / rename(source.name)).write_text(rename(source.read_text("utf-8")), "utf-8")
        if "-framework" in _opencl_library():  # whose header a hand-in does not know
            (folder / "CL").mkdir()
            for header in "cl.h", "opencl.h":
                (folder / "CL" / header).write_text("#include <OpenCL/opencl.h>\n")
        shared = ["harness.c", "helper.c", "timing.c", rename("serialConv.c")]
        device = [*NVCC, "device_cuda.cu"] if self._is_cuda else [*_gcc(), "device_opencl.c"]
        try:
            for command in [*_gcc(), *shared], device:
                Program(folder, self.device_number, confined=False).compile([*command, "-c"], "")
        except Fault as fault:
            shutil.rmtree(folder)
            raise CannotTest(
                "the harness does not build; try `sudo apt install ocl-icd-opencl-dev`\n"
                + fault.evidence
            ) from fault
        return folder
