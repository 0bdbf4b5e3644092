"""Writes the course's hand-in for `make submission`, which passes its variables in the
environment so that no shell ever reads them."""

import io
import os
import re
import sys
import zipfile
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent


def refuse(cause: str) -> NoReturn:
    usage = "make submission ID=1234567 [URL=ADDRESS] [NAMES=2025] [CUDA=1]"
    sys.exit(f"submission: {cause}\nusage: {usage}")


def contents(url: str, names: str, with_cuda: bool) -> dict[str, bytes]:
    function = "host_fe" if names == "2025" else "hostFE"
    sources = {f"{function}.c": "src/course/hostFE.c", "kernel.cl": "kernels/convolution.cl"}
    if with_cuda:
        sources[f"{function}.cu"] = "cuda/hostFE.cu"
    files = {
        name: re.sub(rb"\bhostFE\b", function.encode(), (ROOT / source).read_bytes())
        for name, source in sources.items()
    }
    if url:
        files["url.txt"] = f"{url}\n".encode()
    return files


def zipped(files: dict[str, bytes]) -> bytes:
    """Every entry has the format's earliest date, so the same sources give the same zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def main() -> None:
    variables = "ID", "URL", "NAMES", "CUDA"
    student, url, names, cuda = (os.environ.get(key, "").strip() for key in variables)
    if not student:
        refuse("your student ID is missing")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", student):
        refuse(f"an ID is up to 64 letters, digits, - and _, which {student!r} is not")
    if not url.isprintable():
        refuse(f"the URL must be one line of text, which {url!r} is not")
    if names not in ("", "2024", "2025"):
        refuse(f"NAMES is 2024 (hostFE.c) or 2025 (host_fe.c), not {names!r}")
    if cuda not in ("", "0", "1"):
        refuse(f"CUDA is 1 (add hostFE.cu) or 0, not {cuda!r}")

    files = contents(url, names, cuda == "1")
    target = ROOT / f"HW6_{student}.zip"
    draft = target.with_name(f".{target.name}")
    try:
        draft.write_bytes(zipped(files))
        draft.replace(target)
    except OSError as error:
        draft.unlink(missing_ok=True)
        sys.exit(f"submission: cannot write {target.name}: {error.strerror}")
    print(f"Wrote {target.name} with {', '.join(files)}. Check it with scripts/test_hw6.")


if __name__ == "__main__":
    main()
