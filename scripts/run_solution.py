"""run_solution.py API DEVICE FOLDER: the work of `conv --solution`.

Standard input holds harness.c's job.bin. Standard output gets the milliseconds as a double, the
result's floats, and the device's name. Messages go to standard error.
"""

import shutil
import struct
import sys
import tempfile
from pathlib import Path

from hw6 import confinement, process
from hw6.faults import CannotTest, Fault, printable, quoted
from hw6.harness import Harness, Program
from hw6.solution import from_folder

SIZES, FLOAT_BYTES = struct.Struct("3i"), 4
# A solution hangs if it needs longer than this, which is many times what serialConv() does.
START_SECONDS, SECONDS_PER_TAP = 20, 2e-7


def run_job(program: Program) -> None:
    sizes = sys.stdin.buffer.read(SIZES.size)
    with (program.folder / "job.bin").open("wb") as job:
        job.write(sizes)
        shutil.copyfileobj(sys.stdin.buffer, job)
    filter_width, height, width = SIZES.unpack(sizes)
    seconds = START_SECONDS + SECONDS_PER_TAP * filter_width**2 * height * width
    report, printed = program.run(["run"], seconds, height * width * FLOAT_BYTES)
    if printed:
        note = "conv: note: a hand-in must print nothing, and this one said"
        print(note, *quoted(printed), sep="\n", file=sys.stderr)
    sys.stdout.buffer.write(struct.pack("d", float(report["ms"])))
    with (program.folder / "result.bin").open("rb") as result:
        shutil.copyfileobj(result, sys.stdout.buffer)
    sys.stdout.buffer.write(report["device"].encode())


def main(api: str, device: str, folder: str) -> None:
    process.exit_on_signals()
    try:
        if Path(folder).is_file():
            raise CannotTest(
                f"{printable(folder)} is a file; --solution takes the folder that holds a "
                "solution's files, and test_hw6 takes a zip"
            )
        sources = from_folder(Path(folder)).sources_for(api)
        confined = confinement.is_available("conv: note:", sys.stderr)
        with (
            tempfile.TemporaryDirectory(prefix="conv.") as workspace,
            Harness(api, int(device), confined, Path(workspace)).build(sources) as program,
        ):
            run_job(program)
    except (Fault, CannotTest) as error:
        sys.exit(f"conv: {error}")
    except OSError as error:
        sys.exit(f"conv: {printable(str(error.filename or folder))}: {error.strerror or error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
