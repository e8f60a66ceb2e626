"""A photo in under a kilobyte, and whether two of these show the same picture."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from kgcap.data.pixels import load_photo

SIDE = 24
LENGTH = SIDE**2 * 3 // 2
"""Bytes of Y, then Cb, then Cr. As in a JPEG, colour has half the side that brightness has."""

# In levels of 255. Copies of COCO's photos at 64 pixels, or JPEG quality 10, stay within these.
_MOST_IN_A_PIXEL, _MOST_IN_A_PATCH = 16, 6


def read_thumbnail(path: Path) -> bytes:
    """Of the photo as a viewer shows it, whatever its size and shape."""
    small = _small_jpeg(path) or _square(load_photo(path, SIDE))
    brightness, *colours = small.convert("YCbCr").split()
    return brightness.tobytes() + b"".join(colour.reduce(2).tobytes() for colour in colours)


def is_nearly_black(thumbnail: bytes) -> bool:
    """As 12-bit colour in a 16-bit file is, once Pillow has kept only the top 8 bits."""
    return max(thumbnail[: SIDE**2]) < 16


def look_alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether each pair of thumbnails [pairs, LENGTH] differs no more than a copy would."""
    difference = first.astype(np.float32) - second
    typical, worst = np.sqrt(np.square(difference).mean(1)), np.abs(difference).max(1)
    contrast = np.minimum(_contrast(first), _contrast(second))
    # Faint pictures are all close to each other, so they must be closer still.
    is_close = typical <= np.minimum(1.2 + 0.05 * contrast, 0.5 * contrast)
    is_close &= worst <= np.minimum(3 + 0.3 * contrast, 1.5 * contrast).clip(max=_MOST_IN_A_PIXEL)
    # Resampling errs a little at every edge, while another object or label differs in one place.
    is_even = worst <= 1 + 14 * typical
    # Its errors also cancel out over a patch, and another colour does not.
    has_same_colours = np.abs(patches(difference, 4)).max((1, 2)) <= _MOST_IN_A_PATCH
    return is_close & is_even & has_same_colours


def patches(thumbnails: np.ndarray, across: int) -> np.ndarray:
    """The mean Y, Cb and Cr of each square of a coarser grid: [photos, 3, across * across]."""
    means = []
    for plane in _planes(thumbnails):
        side = math.isqrt(plane.shape[1])
        pool = np.eye(across, dtype=np.float32).repeat(side // across, axis=0) * across / side
        means.append(plane @ np.kron(pool, pool))
    return np.stack(means, axis=1)


def _planes(thumbnails: np.ndarray) -> list[np.ndarray]:
    return np.hsplit(thumbnails.astype(np.float32, copy=False), [SIDE**2, SIDE**2 * 5 // 4])


def _contrast(thumbnails: np.ndarray) -> np.ndarray:
    return np.max([plane.std(1) for plane in _planes(thumbnails)], axis=0)


def _small_jpeg(path: Path) -> Image.Image | None:
    """None unless it is a sound JPEG: `load_photo` reads the rest, or says what is wrong."""
    unreadable = suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError)
    with unreadable, Image.open(path, formats=["JPEG"]) as stored:
        # A JPEG shrunk while decoding is padded to whole pixels, which would shift its thumbnail.
        _, unpadded = stored.draft(None, (2 * SIDE, 2 * SIDE)) or (None, None)
        return load_photo(_square(stored, unpadded), SIDE)
    return None


def _square(
    photo: Image.Image, box: tuple[float, float, float, float] | None = None
) -> Image.Image:
    return photo.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)
