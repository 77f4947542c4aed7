"""Decoding still images, within limits."""

import io
import struct
from typing import IO

from PIL import ExifTags, Image, ImageOps

from roadproof.digests import of_bytes
from roadproof.routes.frames.references import DIGEST_LENGTH, Unreadable

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")
MOST_PIXELS = 64_000_000
MOST_BYTES = 256 * 2**20
TOO_LARGE = f"it has over {MOST_PIXELS:,} pixels, which is the limit"

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, struct.error)

Size = tuple[int, int]


def read(stream: IO[bytes]) -> tuple[bytes, str]:
    """An image file's content, and its digest."""
    content = b""
    while piece := stream.read(2**24):
        if len(content := content + piece) > MOST_BYTES:
            raise Unreadable(f"it is over {MOST_BYTES >> 20} MiB, which is the limit for an image")
    return content, of_bytes(content)[:DIGEST_LENGTH]


def decode(content: bytes, least: Size) -> Image.Image:
    """Upright, in RGB. A JPEG is decoded at a half, quarter or eighth if that leaves `least`."""
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Unreadable(TOO_LARGE)
        image.draft(None, least)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # conversion would clip 16 bits to 8, leaving it white
            image = image.convert("I").point(lambda level: level / 256)
        return image if image.mode == "RGB" else image.convert("RGB")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Unreadable(TOO_LARGE) from None
    except _DAMAGE:
        raise Unreadable("it is not an image, or is damaged or cut short") from None


def taken(image: Image.Image) -> str:
    """EXIF's date and time of capture, with its fraction and offset if any; else empty."""
    tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    moment, fraction, offset = (
        str(tags.get(ExifTags.Base[f"{name}TimeOriginal"], "")).strip("\0 :")
        for name in ("Date", "Subsec", "Offset")
    )
    return moment and f"{moment}.{fraction or 0}{offset}"
