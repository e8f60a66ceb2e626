"""Decoding photos into square batches of pixels."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from kgcap.errors import KgcapError
from kgcap.prefetch import prefetch
from kgcap.vision.listing import FORMATS

Source = Path | Image.Image
Squares = dict[int, np.ndarray]
"""A photo at each size: uint8 [size, size, 3]."""


def load_photo(source: Source, size: int) -> Image.Image:
    """The photo as a viewer shows it, in RGB. A large JPEG is shrunk, to at least twice `size`."""
    try:
        if isinstance(source, Image.Image):
            photo = ImageOps.exif_transpose(source)
        else:
            with Image.open(source, formats=FORMATS) as stored:
                stored.draft(None, (2 * size, 2 * size))
                photo = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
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


def load_squares(source: Source, sizes: Sequence[int]) -> Squares:
    """Squashed, never padded, so that no photo depends on the shapes of others in its batch."""
    photo = load_photo(source, max(sizes))
    return {s: np.asarray(photo.resize((s, s), Image.Resampling.BICUBIC)) for s in set(sizes)}


def as_batch(photos: Sequence[Squares]) -> dict[int, Tensor]:
    """At each size, uint8 [photos, 3, size, size] in channels-last order."""
    return {
        size: torch.from_numpy(np.stack([photo[size] for photo in photos])).permute(0, 3, 1, 2)
        for size in photos[0]
    }


def load_batches(
    batches: Sequence[Sequence[Path]], sizes: Sequence[int]
) -> Iterator[dict[int, Tensor]]:
    """Threads decode the next batch while the caller works on this one."""
    load, ahead = partial(load_squares, sizes=sizes), max(map(len, batches), default=0)
    photos = prefetch(load, chain.from_iterable(batches), ahead)
    return (as_batch(list(islice(photos, len(batch)))) for batch in batches)
