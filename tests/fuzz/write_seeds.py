"""Writes small valid inputs for each fuzzer into FOLDER/NAME/. Needs tests/ on PYTHONPATH."""

import io
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import tifffile
from image_files import bmp_bytes, png_chunks, png_from_chunks, pnm_bytes
from PIL import Image
from support import noise


def saved(mode, format_name, **options):
    file = io.BytesIO()
    Image.fromarray(noise((3, 5, 4), np.uint8)).convert(mode).save(file, format_name, **options)
    return file.getvalue()


def tiff(shape, dtype, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, np.ones(shape, dtype), **options)
    return file.getvalue()


def npy(*arrays):
    file = io.BytesIO()
    for array in arrays:
        np.save(file, array)
    return file.getvalue()


def exif_bytes():
    exif = Image.Exif()
    exif.update({0x010F: "maker", 0x0112: 6, 0x011A: 300.0, 0x011B: 200.0, 0x0128: 3})
    exif.update({0x8769: {0xA002: 5, 0xA003: 3}, 0x8825: {1: "N"}})
    return exif.tobytes().removeprefix(b"Exif\0\0")


XMP = (
    b'<rdf:RDF><rdf:Description tiff:Orientation="6" exif:PixelXDimension="5" '
    b'xmpNote:HasExtendedXMP="' + 32 * b"A" + b'"><exif:PixelYDimension>3</exif:PixelYDimension>'
    b"<!-- note --><xmp:Thumbnails><a/></xmp:Thumbnails></rdf:Description></rdf:RDF>"
)
IPTC = b"\x1c\x02\x19\0\x01k\x1c\x02\xca\x80\x01\x02ab"
RESOURCES = b"8BIM\x04\x04\0\0" + struct.pack(">I", len(IPTC)) + IPTC


def jpeg_with_markers():
    pictures = b"II*\0" + struct.pack("<IHHHIII", 8, 1, 0xB002, 7, 32, 26, 0) + bytes(32)
    extension = 32 * b"A" + struct.pack(">II", len(XMP), 0) + XMP
    markers = [
        (0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP),
        (0xE1, b"http://ns.adobe.com/xmp/extension/\0" + extension),
        (0xE2, b"MPF\0" + pictures),
        (0xED, b"Photoshop 3.0\0" + RESOURCES),
        (0xFE, b"comment"),
    ]
    extra = b"".join(struct.pack(">BBH", 255, code, len(body) + 2) + body for code, body in markers)
    return saved("L", "JPEG", extra=extra, icc_profile=b"profile")


def png_with_chunks():
    header, *rest = png_chunks(saved("P", "PNG", exif=exif_bytes()))
    chunks = [
        (b"gAMA", struct.pack(">I", 45455)),
        (b"tEXt", b"Raw profile type iptc\0\niptc\n 26\n" + RESOURCES.hex().encode()),
        (b"zTXt", b"Comment\0\0" + zlib.compress(b"text")),
        (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP),
    ]
    return png_from_chunks([header, *chunks, *rest])


def masked_tiff():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(np.ones((3, 5), np.uint8))
        writer.write(np.ones((3, 5), bool), subfiletype=4, photometric="mask")
    return file.getvalue()


def seeds():
    labels = {"axes": "ZYX", "Labels": ["a", "b", "c"], "xorigin": 1}
    ome = tiff((3, 2, 3, 5), np.uint8, ome=True, metadata={"axes": "ZCYX"})
    runs = bytes([2, 1, 0, 3, 1, 0, 1, 0, 0, 0, 0, 2, 1, 1, 1, 1, 0, 1])
    v5_fields = struct.pack("<4I4s52xII4x", 0xFF00, 0xFF0000, 0xFF000000, 0xFF, b"DEBM", 128, 4)
    v5 = bytearray(bmp_bytes(1, 1, 32, bytes(8), 3, palette=v5_fields))
    v5[14] = 124
    return {
        "bmp": [saved(mode, "BMP") for mode in ("1", "L", "RGB", "RGBA")]
        + [
            bmp_bytes(8, 3, 8, runs, 1, palette=bytes(range(8))),
            bmp_bytes(8, 3, 4, runs, 2, palette=bytes(range(8))),
            bmp_bytes(2, -2, 16, bytes(8), 3, masks=(0xF800, 0x7E0, 0x1F)),
            struct.pack("<2s8xIIHHHH10x", b"BM", 32, 12, 1, 1, 1, 1),
            v5,
            saved("P", "DIB"),
            2 * saved("RGB", "BMP"),
        ],
        "pnm": [
            pnm_bytes(noise(shape, dtype))
            for shape in ((2, 3), (2, 3, 3))
            for dtype in (np.uint8, np.uint16, np.float32)
        ]
        + [b"P1 2 2 0110", b"P2\r\n# note\r\n2 1 9 3 4", b"P3 1 1 999 1 2 3", b"P4 9 1 ab"],
        "tiff": [saved(mode, "TIFF") for mode in ("1", "P", "LA", "RGB")]
        + [
            saved("L", "TIFF", compression="tiff_lzw", tiffinfo={0x010F: "maker", 0x0112: 6}),
            tiff((2, 3, 5), np.uint16, imagej=True, truncate=True),
            tiff((3, 3, 5), np.uint8, imagej=True, metadata=labels),
            tiff((4, 6, 3), np.uint8, photometric="ycbcr", subsampling=(1, 1)),
            masked_tiff(),
            ome,
            tiff((3, 3, 5), np.int16, photometric="rgb", planarconfig="separate", bigtiff=True),
            tiff((17, 18), np.float16, tile=(16, 16), compression="zlib", byteorder=">"),
        ],
        "npy": [
            npy(np.ones((2, 3, 5), ">f2", order="F")),
            npy(np.ones((2, 2, 3), np.longdouble, order="F")),
            npy(np.ones((2, 1, 2, 5), "<i2")),
            npy(np.ones(3, bool), np.ones((1, 2), ">u8")),
        ],
        "webp": [saved("RGB", "WEBP", exif=exif_bytes()), saved("RGBA", "WEBP", lossless=True)],
        "png": [png_with_chunks(), 2 * saved("LA", "PNG")],
        "jpeg": [jpeg_with_markers(), 2 * saved("CMYK", "JPEG")],
        "metadata": [
            XMP,
            IPTC,
            RESOURCES,
            b"ImageJ=1\ncf=0\nc0=-1024\nc1=2\nmin=0\n",
            b'<OME UUID="a"><TiffData><UUID FileName="b">c</UUID></TiffData><TiffData/></OME>',
            ome[ome.index(b"<?xml") :],
            b"CRPIX1  = 1.5 / note".ljust(80) + b"CTYPE1  = 'RA---TAN'".ljust(80),
        ],
        "exif": [exif_bytes()],
        "formula": [
            b"m = box(x, n); 255 * (x > m * (0.8 + deviation(x, 25) / 640))",
            b"a, b = hessian(x, 0.2um)\nmax(-b, 0) ** 1.5, structure(x, 1, 2)",
            b"mean(ssim(x, -x, 255, 1.5)), mean(convolve(x, k) != atan2(x, 1e-3))",
            b"unsharp(x, fwhm=2, 3, 0.8, threshold=n) \xe2\x88\x92 clip(sobel_x(x), 0, pi)",
        ],
        "filter_text": [
            b"3\n0 0 1\n0 1 0\n0 0 1\n",
            b"\xef\xbb\xbfa;b\r\n0,25;-1,5\r\n1e-3;2\r\n",
            b"# note\n[[1/16, -2.5],\n [3, +4]]\n",
            b'"1","2"\n"3","4"\n',
            "dog:fwhm=0.3 µm,1/4um,1px,b=2,2,0.5um".encode(),
            b"gabor:0.2um,wavelength=8,30deg,phase=90",
            b"gaussian-xz:1,1,1",
            b"motion:1um,30",
            b"moffat:3,2.5",
            b"widefield:na=1.4 wavelength=520nm immersion=oil sample=1.33 depth=2um",
            b"confocal:1.2,520nm,water,excitation=488nm,pinhole=1AU",
            b"65x65x200nm",
            b'0.4", 0.4 arcsec',
            b"1 2 1; 2 4 2; 1\t2\t\xe2\x88\x921",
        ],
    }


for name, inputs in seeds().items():
    folder = Path(sys.argv[1]) / name
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / str(number)).write_bytes(data)
