"""A class's marks, as a table, a CSV file and a chart."""

import csv
import math
import re
from pathlib import Path

from .faults import Fault, printable
from .marking import API_NAMES, FILTERS, MarkedZip, Pass, Result, total_marks

CHART_FORMATS = (".png", ".svg", ".pdf")
COLOURS = {"opencl": "#e8710a", "cuda": "#1f77b4"}
PANELS_ACROSS = 4

Cell = str | float


def print_table(zips: list[MarkedZip]) -> None:
    def describe(result: Result) -> str:
        return f"{result.speedup:.2f}x" if isinstance(result, Pass) else result.verdict

    rows = [["ID", "API", *(f"Filter {number}" for number in FILTERS), "Marks"]]
    rows += [
        [marked.student, API_NAMES[api], *map(describe, results), str(total_marks(results))]
        for marked in zips
        for api, results in marked.results.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _as_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a formula, or making 0712345 into 712345.

    Some spreadsheets start a cell at each semicolon.
    """
    text = re.sub(r';(?=[\s"]*[-+=@])', ";'", printable(text))
    return text if re.match(r"$|[^\W\d]|[1-9]\d{0,14}$", text) else f"'{text}"


def _csv_row(marked: MarkedZip) -> dict[str, Cell]:
    row: dict[str, Cell] = {"id": _as_text(marked.student), "zip": _as_text(str(marked.path))}
    causes = []
    for api, results in marked.results.items():
        prefix = "cuda_" if api == "cuda" else ""
        row[f"{prefix}marks"] = total_marks(results)
        for number, result in zip(FILTERS, results, strict=True):
            column = f"{prefix}filter{number}"
            row[f"{column}_verdict"] = result.verdict
            if isinstance(result, Fault):
                causes.append(" ".join(str(result).split()))
            else:
                row[f"{column}_ms"] = round(result.ms, 4)
                row[f"{column}_speedup"] = round(result.speedup, 2)
    row["message"] = _as_text(" | ".join(dict.fromkeys(causes)))
    return row


def write_csv(zips: list[MarkedZip], path: Path) -> None:
    figures = [f"filter{n}_{figure}" for n in FILTERS for figure in ("verdict", "ms", "speedup")]
    columns = [prefix + column for prefix in ("", "cuda_") for column in ("marks", *figures)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "zip", *columns, "message"])
        writer.writeheader()
        writer.writerows(map(_csv_row, zips))


def draw_chart(zips: list[MarkedZip], path: Path) -> None:
    """The assignment's chart of OpenCL against CUDA, with a panel for each zip."""
    from matplotlib.figure import Figure

    across, down = min(len(zips), PANELS_ACROSS), math.ceil(len(zips) / PANELS_ACROSS)
    figure = Figure(figsize=(6 * across, 4 * down), constrained_layout=True)
    for place, marked in enumerate(zips, 1):
        axes = figure.add_subplot(down, across, place)
        for offset, (api, name) in zip((-0.2, 0.2), API_NAMES.items(), strict=True):
            places, times = zip(
                *((p.filter + offset, p.ms) for p in marked.passes(api)), strict=True
            )
            axes.bar_label(
                axes.bar(places, times, 0.38, label=name, color=COLOURS[api]), fmt="%.3f"
            )
        axes.set_xticks(FILTERS, [f"filter {number}" for number in FILTERS])
        axes.set_title(marked.student.replace("$", r"\$"))  # a $ would start a formula
        axes.set_ylabel("ms for a call; shorter is better")
        axes.margins(y=0.25)
        axes.legend(ncol=2)
    figure.savefig(path)
