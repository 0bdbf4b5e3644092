"""Marks a zip as the course does, and prints each result as it comes."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from .faults import QUOTED_LINES, CannotTest, Fault, printable
from .harness import Harness, Program, Report
from .solution import KNOWN_NAMES, Solution, from_zip

MARKS_FOR_PASS = 10
MARKS_FOR_SPEED = 15
SPEEDUP_TO_BEAT = {1: 5, 2: 4, 3: 5}
FILTERS = tuple(SPEEDUP_TO_BEAT)
FULL_MARKS = len(FILTERS) * (MARKS_FOR_PASS + MARKS_FOR_SPEED)
API_NAMES = {"opencl": "OpenCL", "cuda": "CUDA"}

# A hang is waited out once, but a later filter that works still earns its marks.
SHARE_AFTER_A_HANG = 0.2
BORDER_PIXELS = 8  # the widest filter's reach, and a vector of pixels that shares its fault


@dataclass
class Pass:
    filter: int
    ms: float
    serial_ms: float
    verdict = "PASS"

    @property
    def speedup(self) -> float:
        return self.serial_ms / self.ms

    @property
    def marks(self) -> int:
        is_fast = self.speedup > SPEEDUP_TO_BEAT[self.filter]
        return MARKS_FOR_PASS + (MARKS_FOR_SPEED if is_fast else 0)

    def __str__(self) -> str:
        return (
            f"PASS  {self.ms:.3f} ms, serial {self.serial_ms:.3f} ms, speed-up {self.speedup:.2f}x "
            f"(needs over {SPEEDUP_TO_BEAT[self.filter]}x), {self.marks} marks"
        )


Result = Pass | Fault


def total_marks(results: list[Result]) -> int:
    return sum(result.marks for result in results if isinstance(result, Pass))


@dataclass
class MarkedZip:
    path: Path
    results: dict[str, list[Result]] = field(default_factory=dict)  # by API, for each filter

    @property
    def student(self) -> str:
        return printable(self.path.stem.removeprefix("HW6_"))

    def passes(self, api: str) -> list[Pass]:
        return [result for result in self.results.get(api, []) if isinstance(result, Pass)]

    @property
    def is_correct(self) -> bool:
        return all(len(self.passes(api)) == len(FILTERS) for api in self.results)


def _judge(number: int, report: Report, printed: str) -> Pass:
    if printed:
        raise Fault("PRINTED OUTPUT", "a hand-in must print nothing, and this one said", printed)
    if int(report["changed"]):
        raise Fault("CHANGED INPUT", "the call wrote to its input image or its filter")
    if wrong := int(report["wrong"]):
        first = f"pixel {report['first_wrong']}"
        if int(report["farthest_from_edge"]) < BORDER_PIXELS:
            raise Fault(
                "WRONG BORDER",
                f"{wrong} pixels along the edges are wrong; {first}",
                "Pixels outside the image count as zero, in every lane of a vector.",
            )
        raise Fault("WRONG RESULT", f"{wrong} pixels are wrong; {first}")
    if wrong := int(report["wrong_in_second_image"]):
        raise Fault(
            "STALE RESULT",
            f"with new pixels behind the same pointer, {wrong} results are wrong",
            "Every call must upload the image, and wait for its result.",
        )
    result = Pass(number, float(report["ms"]), float(report["serial_ms"]))
    if not 0 < result.ms < math.inf:
        raise ValueError(result.ms)
    return result


def _mark_filter(program: Program, number: int, seconds: float) -> Result:
    try:
        return _judge(number, *program.run(["mark", f"filter{number}.csv"], seconds))
    except Fault as fault:
        return fault
    except (KeyError, ValueError):
        return Fault("CRASH", "the program spoiled the harness's report")


@dataclass
class Marker:
    harnesses: dict[str, Harness]
    seconds: float
    # Each note, with the students whom it concerns
    notes: dict[str, list[str]] = field(default_factory=dict)
    _devices_shown: set[str] = field(default_factory=set)
    _why_no_cuda: str = ""

    def mark(self, path: Path) -> MarkedZip:
        marked = MarkedZip(path)
        print(f"Testing {printable(str(path))}")
        try:
            solution = from_zip(path)
        except Fault as fault:
            print(fault)
            marked.results["opencl"] = [fault] * len(FILTERS)
        else:
            self._note_contents(solution, marked.student)
            marked.results["opencl"] = self._mark_api("opencl", solution, "Filter")
            if solution.has("cuda") and self._can_run_cuda(marked.student):
                marked.results["cuda"] = self._mark_api("cuda", solution, "CUDA filter")
        totals = {api: total_marks(results) for api, results in marked.results.items()}
        cuda = f"; CUDA {totals['cuda']} / {FULL_MARKS}" if "cuda" in totals else ""
        print(f"Marks: {totals['opencl']} / {FULL_MARKS}{cuda}\n")
        return marked

    def _note(self, text: str, *students: str) -> None:
        self.notes.setdefault(text, []).extend(students)

    def _note_contents(self, solution: Solution, student: str) -> None:
        if unused := sorted(set(solution.names) - KNOWN_NAMES - {"url.txt"}):
            self._note(f"the course ignores {printable(', '.join(unused[:QUOTED_LINES]))}", student)
        if "hostFE.c" in solution.names and "url.txt" not in solution.names:
            self._note(
                "up to 2024 the course also wants url.txt, with the report's address", student
            )

    def _can_run_cuda(self, student: str) -> bool:
        if not self._why_no_cuda:
            try:
                return bool(self.harnesses["cuda"].device)
            except CannotTest as error:
                self._why_no_cuda = printable(str(error))
        self._note(f"hostFE.cu was not marked, since {self._why_no_cuda}", student)
        return False

    def _show_device(self, api: str) -> None:
        device = self.harnesses[api].device
        if device["device"] not in self._devices_shown:
            self._devices_shown.add(device["device"])
            print(f"Device: {printable(device['device'])}")
        if "is_cpu" in device:
            self._note(
                "this device is a CPU, so the speed marks mean little; the course uses a GPU"
            )

    def _mark_api(self, api: str, solution: Solution, label: str) -> list[Result]:
        results: list[Result] = []
        try:
            sources = solution.sources_for(api)
            self._show_device(api)
            with self.harnesses[api].build(sources) as program:
                seconds = self.seconds
                for number in FILTERS:
                    results.append(_mark_filter(program, number, seconds))
                    print(f"{label} {number}: {results[-1]}")
                    if results[-1].verdict == "HANG":
                        seconds = self.seconds * SHARE_AFTER_A_HANG
                        self._note("--timeout SECONDS waits longer for a slow hand-in")
        except Fault as fault:
            print(fault)
            return [fault] * len(FILTERS)
        return results
