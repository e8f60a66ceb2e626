"""Decoding photos into square batches of pixels."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from kgcap.errors import KgcapError
from kgcap.prefetch import prefetch


def load_photo(path: Path, smallest: int) -> Image.Image:
    """The photo as a viewer shows it, in RGB. A JPEG may be shrunk, though not below `smallest`."""
    try:
        with Image.open(path) as stored:
            stored.draft(None, (smallest, smallest))
            photo = ImageOps.exif_transpose(stored)
    except (OSError, Image.DecompressionBombError) as error:
        raise KgcapError(
            f"{path} cannot be read as a photo ({error}). Replace it, or take it out of the data."
        ) from error
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit values, not scale them.
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")


def load_batches(
    batches: Sequence[Sequence[Path]], sizes: Sequence[int]
) -> Iterator[dict[int, Tensor]]:
    """Yield each batch at every size, as uint8 [photos, 3, size, size] in channels-last order.

    Photos are squashed, never padded, so that none depends on its neighbours' shapes.
    Threads decode the next batch while the caller works on this one.
    """

    def decode(path: Path) -> dict[int, np.ndarray]:
        photo = load_photo(path, max(sizes))
        return {s: np.asarray(photo.resize((s, s), Image.Resampling.BICUBIC)) for s in set(sizes)}

    photos = prefetch(decode, chain.from_iterable(batches), ahead=max(map(len, batches), default=0))
    for batch in batches:
        decoded = list(islice(photos, len(batch)))
        yield {
            size: torch.from_numpy(np.stack([d[size] for d in decoded])).permute(0, 3, 1, 2)
            for size in sizes
        }
