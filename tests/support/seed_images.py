"""Tiny pictures of every kind, for the fuzz target `image`."""

import io
import struct
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

from support.paths import TARGET
from support.profiles import DISPLAY_P3, SRGB, grey_profile, ink_profile, rgb_profile
from support.tools import run_tool

SAMPLES = np.arange(480).reshape(10, 12, 4)
PICTURE = Image.fromarray(SAMPLES.astype(np.uint8))
WIDE_GAMUT = rgb_profile(DISPLAY_P3, 2.2)


def _exif():
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation
    exif.get_ifd(0x8769)[0x9003] = "2024:05:06 07:08:09"
    return exif


def _saved(kind, mode="RGB", **options):
    stream = io.BytesIO()
    PICTURE.convert(mode).save(stream, kind, **options)
    return stream.getvalue()


def _box(kind, body):
    return struct.pack(">I", 8 + len(body)) + kind + body


def _plain():
    kinds = {
        "PNG": ["1", "P", "LA", "RGBA", "I;16"],
        "JPEG": ["L", "RGB", "CMYK"],
        "BMP": ["1", "P", "RGB", "RGBA"],
        "PPM": ["1", "L", "RGB", "I;16"],
        "WEBP": ["RGBA"],
    }
    files = {
        f"{kind}-{mode}": _saved(kind, mode, exif=_exif())
        for kind, modes in kinds.items()
        for mode in modes
    }
    runs = bytes([3, 1, 0, 0, 0, 3, 0, 1, 0, 0, 0, 1])
    header = struct.pack("<2sI4xIIiiHHI12xI4x", b"BM", 74, 62, 40, 3, 2, 1, 8, 1, 2)
    return files | {
        "ascii": b"P3\n# two pixels\n2 1\n15\n1 2 3 4 5 6\n",
        "run-lengths": header + bytes(4) + b"\xff" * 4 + runs,
    }


def _with_trailers():
    jpeg = _saved("JPEG", optimize=True)
    part = struct.pack("<HHI", 0, 0xA01, 4) + b"Data" + jpeg
    index = b"SEFH" + struct.pack("<IIHHII", 107, 1, 0, 0xA01, len(part), len(part))
    clip = _box(b"ftyp", b"mp42" + bytes(8)) + _box(b"mdat", jpeg) + _box(b"moov", bytes(9))
    views = _saved("MPO", save_all=True, append_images=[PICTURE.convert("L")])
    return {
        "progressive": _saved("JPEG", progressive=True),
        "restarts": _saved("JPEG", optimize=True, restart_marker_blocks=1)[:-2] + b"Camera 12\n",
        "samsung": jpeg + part + index + struct.pack("<I", len(index)) + b"SEFT",
        "motion": jpeg + clip + jpeg,
        "stream": views + _saved("PNG") + _saved("PPM", "L"),
    }


def _with_colours():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 55000))
    chunks.add(b"cHRM", struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000))
    named = PngImagePlugin.PngInfo()
    named.add(b"cICP", bytes([9, 16, 0, 1]))
    return {
        "profile": _saved("JPEG", optimize=True, icc_profile=WIDE_GAMUT),
        "profile-srgb": _saved("JPEG", optimize=True, icc_profile=rgb_profile(SRGB)),
        "profile-grey": _saved("JPEG", "L", optimize=True, icc_profile=grey_profile(1.8)),
        "profile-inks": _saved("JPEG", "CMYK", optimize=True, icc_profile=ink_profile()),
        "profile-png": _saved("PNG", "RGBA", icc_profile=WIDE_GAMUT),
        "profile-webp": _saved("WEBP", lossless=True, icc_profile=WIDE_GAMUT),
        "chromaticities": _saved("PNG", pnginfo=chunks),
        "code-points": _saved("PNG", pnginfo=named),
    }


def _tiff(samples, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, samples, metadata=None, **options)
    return stream.getvalue()


def _tiffs():
    few = SAMPLES[:3, :4]
    planes = np.moveaxis(few.astype("u2"), -1, 0)
    pages = {"save_all": True, "append_images": [PICTURE.convert("P"), PICTURE.convert("1")]}
    return {
        "tiff-pages": _saved("TIFF", "L", **pages),
        "tiff-exif": _saved("TIFF", exif=_exif(), icc_profile=WIDE_GAMUT),
        "tiff-fax": _saved("TIFF", "1", compression="group4"),
        "tiff-jpeg": _saved("TIFF", "YCbCr", compression="jpeg"),
        "tiff-inks": _saved("TIFF", "CMYK", icc_profile=ink_profile()),
        "tiff-tiles": _tiff(SAMPLES.astype("u1"), tile=(16, 16), compression="zlib"),
        "tiff-planes": _tiff(planes, photometric="rgb", planarconfig="separate", rowsperstrip=2),
        "tiff-bands": _tiff(few.astype("i2"), photometric="minisblack", planarconfig="contig"),
        "tiff-floats": _tiff(
            few.astype("f4") / 999, photometric="rgb", bigtiff=True, byteorder=">"
        ),
        "tiff-premultiplied": _tiff(few.astype("u1"), photometric="rgb", extrasamples=[1]),
        "tiff-twelve-bits": _tiff(few[..., 0].astype("u2"), bitspersample=12),
    }


def _encoded(tool, extension, source, *options):
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "given.png"), Path(folder, f"made.{extension}")
        source.save(given, exif=_exif())
        run_tool(tool, *options, given, "-o", made)
        return made.read_bytes()


def _phone_formats():
    deep = SAMPLES[:4, :4].astype(np.uint16)
    flat = Image.new("RGB", (128, 64), "teal")
    turned = "--irot", 1, "--imir", 0, "--crop", "2,2,6,4", "--cicp", "9/18/9"
    frames = {"save_all": True, "append_images": [PICTURE.rotate(90)]}
    return {
        "avif": _saved("AVIF", "RGBA", exif=_exif(), icc_profile=WIDE_GAMUT),
        "avif-grey": _saved("AVIF", "L", range="limited"),
        "avif-turned": _encoded("avifenc", "avif", PICTURE, "--depth", 10, *turned),
        "avif-tiles": _encoded("avifenc", "avif", flat, "--speed", 10, "--grid", "2x1"),
        "heic": _encoded("heif-enc", "heic", PICTURE, "-q", 10),
        "jxl": bytes(imagecodecs.jpegxl_encode(np.array(PICTURE)[:4, :4].copy(), lossless=True)),
        "jxl-deep": bytes(imagecodecs.jpegxl_encode(deep, lossless=True, bitspersample=12)),
        "jxl-exif": bytes(imagecodecs.jpegxl_encode_jpeg(_saved("JPEG", exif=_exif()))),
        "gif": _saved("GIF", "RGBA", **frames),
        "gif-grey": _saved("GIF", "1", interlace=True, transparency=0, comment="note"),
    }


def images():
    files = _plain() | _with_trailers() | _with_colours() | _tiffs()
    # The cross build lacks these decoders.
    return files if TARGET == "aarch64" else files | _phone_formats()


def video_starts():
    """They are no pictures, but the target also asks whether a video is cut off."""
    return {
        "avi": b"RIFF\x08\0\0\0AVI LISTRIFF\x04\0\0\0AVIX",
        "matroska": b"\x1a\x45\xdf\xa3\x81\0\x18\x53\x80\x67\x40\x08" + bytes(8),
        "mp4": _box(b"ftyp", b"isom") + struct.pack(">I4sQ", 1, b"mdat", 20) + bytes(4),
        "transport": (b"\x47" + bytes(187)) * 3,
    }
