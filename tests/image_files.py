"""Image files read and written without conv's code, for judging it. Arrays are height by width,
then channels if there are several."""

import ctypes.util
import functools
import io
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import conv

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
# Each pass's first column and row, and its steps.
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


@functools.cache
def _built_formats():
    return re.search("formats: (.*)", conv("--version").stdout)[1].split()


def require_format(*names):
    """Takes extensions, or the names of files."""
    for name in names:
        extension = str(name).rpartition(".")[2]
        if extension in ("png", "jpg", "tif", "webp", "fits") and extension not in _built_formats():
            pytest.skip(f"conv was built without {extension}")


@functools.cache
def gdal_library():
    """The file name of GDAL's library, or None."""
    return ctypes.util.find_library("gdal")


def require_gdal():
    require_format("tif")
    if not gdal_library():
        pytest.skip("GDAL is not installed")


def run_filter(source, output, *options, weights="identity", **how):
    require_format(source, output)
    return conv("apply", "-f", weights, *options, source, "-o", output, **how)


def filtered(source, output, *options, **how):
    run_filter(source, output, *options, **how)
    return read_image(output)


def refusal(source, *options, output="out.pnm", status=1, **how):
    """The one-line message of a run that must fail and write nothing."""
    message = run_filter(source, output, *options, status=status, **how).stderr
    assert re.fullmatch("conv: .*\n", message)
    assert not Path(output).exists()
    return message


def assert_same(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(actual, expected)


def _squeezed(pixels):
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def pnm_bytes(pixels, maxval=None):
    is_gray, (height, width) = pixels.ndim == 2, pixels.shape[:2]
    if pixels.dtype == np.float32:
        header = f"P{'f' if is_gray else 'F'}\n{width} {height}\n-1.0\n"
        return header.encode() + pixels[::-1].astype("<f4").tobytes()
    header = f"P{5 if is_gray else 6}\n{width} {height}\n{maxval or np.iinfo(pixels.dtype).max}\n"
    return header.encode() + pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()


def pnm_pixels(data):
    header = re.match(rb"P(.)\s+(\d+)\s+(\d+)\s+(\S+)\s", data)
    kind, width, height, limit = header[1], int(header[2]), int(header[3]), float(header[4])
    is_float = kind in b"fF"
    stored = ("<f4" if limit < 0 else ">f4") if is_float else "u1" if limit < 256 else ">u2"
    pixels = np.frombuffer(data[header.end() :], stored).astype(stored[-2:])
    pixels = _squeezed(pixels.reshape(height, width, 1 if kind in b"5f" else 3))
    return pixels[::-1] if is_float else pixels


def png_chunks(data):
    position = len(PNG_SIGNATURE)
    while position < len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        yield kind, data[position + 8 : position + 8 + size]
        position += size + 12


def png_from_chunks(chunks):
    return PNG_SIGNATURE + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks
    )


def png_bytes(pixels, interlaced=False):
    """Pillow writes neither 16-bit colour nor interlacing."""
    pixels = np.atleast_3d(pixels).astype(pixels.dtype.newbyteorder(">"))
    height, width, channels = pixels.shape
    colour_type = [0, 4, 2, 6][channels - 1]
    header = struct.pack(">IIBBxxB", width, height, 8 * pixels.itemsize, colour_type, interlaced)
    passes = [pixels[y::down, x::right] for x, y, right, down in ADAM7] if interlaced else [pixels]
    lines = b"".join(b"\0" + row.tobytes() for part in passes if part.size for row in part)
    return png_from_chunks([(b"IHDR", header), (b"IDAT", zlib.compress(lines)), (b"IEND", b"")])


def _unfilter(line, above, pixel_bytes):
    kind, row = line[0], list(line[1:])
    for i, up in enumerate(above):
        left, corner = (
            (row[i - pixel_bytes], above[i - pixel_bytes]) if i >= pixel_bytes else (0, 0)
        )
        guess = [0, left, up, (left + up) // 2, left + up - corner][kind]
        if kind == 4:
            guess = min((left, up, corner), key=lambda near, guess=guess: abs(near - guess))
        row[i] = (row[i] + guess) % 256
    return row


def _png_samples(chunks):
    width, height, bits, colour_type, interlaced = struct.unpack(">IIBBxxB", dict(chunks)[b"IHDR"])
    lines = io.BytesIO(zlib.decompress(b"".join(body for kind, body in chunks if kind == b"IDAT")))
    channels = PNG_CHANNELS[colour_type]
    samples = np.zeros((height, width, channels), np.uint16 if bits == 16 else np.uint8)
    for x, y, right, down in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        part = samples[y::down, x::right]
        row = [0] * -(-part.shape[1] * channels * bits // 8)
        for target in part if part.size else []:
            row = _unfilter(lines.read(len(row) + 1), row, max(channels * bits // 8, 1))
            digits = np.unpackbits(np.uint8(row))[: target.size * bits].reshape(-1, channels, bits)
            target[:] = digits @ (1 << np.arange(bits)[::-1])
    return samples, bits, colour_type


def png_pixels(data):
    """Pillow drops colour to 8 bits, so this follows the specification itself."""
    chunks = list(png_chunks(data))
    samples, bits, colour_type = _png_samples(chunks)
    transparent = dict(chunks).get(b"tRNS")
    if colour_type == 3:
        palette = np.frombuffer(dict(chunks)[b"PLTE"], np.uint8).reshape(-1, 3)
        if (palette == palette[:, :1]).all():
            palette = palette[:, :1]
        if transparent:
            alphas = np.frombuffer(transparent.ljust(len(palette), b"\xff"), np.uint8)
            palette = np.column_stack([palette, alphas])
        return _squeezed(palette[samples[..., 0]])
    opaque = np.iinfo(samples.dtype).max
    pixels = samples * (opaque // (2**bits - 1))
    if transparent:
        is_visible = (samples != np.frombuffer(transparent, ">u2")).any(axis=2)
        pixels = np.dstack([pixels, is_visible * opaque])
    return _squeezed(pixels.astype(samples.dtype))


def bmp_bytes(width, height, bits, pixels, compression=0, palette=b"", masks=()):
    """A BMP with a 40-byte header, whose fields need not be true."""
    tables = struct.pack(f"<{len(masks)}I", *masks) + palette
    start = 54 + len(tables)
    fields = (40, width, height, 1, bits, compression, 0, 0, 0, len(palette) // 4, 0)
    header = struct.pack("<2sI4xI", b"BM", start + len(pixels), start)
    return header + struct.pack("<IiiHHIIIIII", *fields) + tables + pixels


def read_image(path):
    path = Path(path)
    if path.suffix in (".pgm", ".ppm", ".pnm", ".pfm"):
        return pnm_pixels(path.read_bytes())
    if path.suffix == ".png":
        return png_pixels(path.read_bytes())
    if path.suffix == ".tif":
        return tifffile.imread(path)
    if path.suffix == ".npy":
        return np.load(path)
    with Image.open(path) as image:
        return np.asarray(image)


def write_image(path, pixels, **options):
    """Returns the path. The options are tifffile's for TIFF, and Pillow's for the rest."""
    path = Path(path)
    channels = np.atleast_3d(pixels).shape[2]
    if path.suffix in (".pgm", ".ppm", ".pnm", ".pfm"):
        path.write_bytes(pnm_bytes(pixels, **options))
    elif path.suffix == ".png" and options.keys() <= {"interlaced"}:
        path.write_bytes(png_bytes(pixels, **options))
    elif path.suffix == ".tif":
        options.setdefault("photometric", "rgb" if channels > 2 else "minisblack")
        if channels in (2, 4):
            options.setdefault("extrasamples", ["unassalpha"])
        tifffile.imwrite(path, pixels, **options)
    elif path.suffix == ".npy":
        np.save(path, pixels)
    else:
        Image.fromarray(pixels).save(path, **options)
    return path
