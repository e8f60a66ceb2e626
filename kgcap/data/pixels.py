"""Decoding a photo."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from kgcap.data.listing import FORMATS
from kgcap.errors import KgcapError

Source = Path | Image.Image


def load_photo(source: Source, size: int) -> Image.Image:
    """The photo as a viewer shows it, in RGB. A large JPEG is shrunk, to at least twice `size`."""
    try:
        if isinstance(source, Image.Image):
            photo = ImageOps.exif_transpose(source)
        else:
            with Image.open(source, formats=FORMATS) as stored:
                stored.draft(None, (2 * size, 2 * size))
                photo = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError as error:  # From the header, before any memory is taken.
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise KgcapError(
            f"{source} is over the limit of {limit} megapixels. Scale it down, or leave it out."
        ) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise KgcapError(
            f"{source} cannot be read as a photo ({error}). Replace it, or leave it out."
        ) from error
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit values, not scale them.
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    elif photo.mode == "F":  # From 0 to 1, by convention.
        photo = photo.point(lambda value: 255 * value + 0.5)
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")
