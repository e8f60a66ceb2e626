"""Decoding a photo."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from kgcap.data.listing import photo_formats
from kgcap.errors import KgcapError

Source = Path | Image.Image | bytes


def load_photo(source: Source, size: int) -> Image.Image:
    """The photo as a viewer shows it, in RGB. A large JPEG is shrunk, to at least twice `size`."""
    name = f"A photo of {len(source)} bytes" if isinstance(source, bytes) else source
    try:
        if isinstance(source, Image.Image):
            photo = ImageOps.exif_transpose(source)
        else:
            file = BytesIO(source) if isinstance(source, bytes) else source
            with Image.open(file, formats=photo_formats()) as stored:
                stored.draft(None, (2 * size, 2 * size))
                photo = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError as error:  # From the header, before any memory is taken.
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise KgcapError(
            f"{name} is over the limit of {limit} megapixels. Scale it down, or leave it out."
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise KgcapError(
            f"{name} cannot be read as a photo ({error}). Replace it, or leave it out."
        ) from error
    if photo.mode.startswith("I") or photo.mode == "F":  # Pillow would clip these, not scale them.
        photo = Image.fromarray(_in_8_bits(np.asarray(photo)))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")


def _in_8_bits(values: np.ndarray) -> np.ndarray:
    """Files seldom say how much of their range they use, so the values tell."""
    values = np.nan_to_num(values, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind != "f" and low >= 0:  # Such as 12 bits in 16.
        needed = int(high).bit_length()
        depth = next((bits for bits in (8, 10, 12, 14, 16) if bits >= needed), needed)
        return (values >> (depth - 8)).astype(np.uint8)
    white = 1 if low >= 0 and high <= 1 else 255 if low >= 0 and high <= 255 else None
    scaled = values / white if white else (values - low) / (high - low or 1)
    return (255 * scaled + 0.5).astype(np.uint8)
