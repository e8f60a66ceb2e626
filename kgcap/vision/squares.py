"""Photos as square batches of pixels."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from kgcap.data.pixels import Source, load_photo
from kgcap.errors import KgcapError
from kgcap.runtime.prefetch import prefetch
from kgcap.storage.digests import path_digest


class Square(NamedTuple):
    """How a model wants its photos."""

    size: int
    filter: Image.Resampling = Image.Resampling.BICUBIC


Squares = dict[Square, np.ndarray]
"""A photo as each square: uint8 [size, size, 3]."""


def load_squares(source: Source, squares: Sequence[Square]) -> Squares:
    """Squashed, never padded, so that no photo depends on the shapes of others in its batch."""
    photo = load_photo(source, max(squares).size)
    return {s: np.asarray(photo.resize((s.size, s.size), s.filter)) for s in set(squares)}


def as_batch(photos: Sequence[Squares]) -> dict[Square, Tensor]:
    """As each square, uint8 [photos, 3, size, size] in channels-last order."""
    return {
        square: torch.from_numpy(np.stack([photo[square] for photo in photos])).permute(0, 3, 1, 2)
        for square in photos[0]
    }


def load_batches(
    batches: Sequence[Sequence[Path]],
    squares: Sequence[Square],
    digests: Mapping[Path, str] | None = None,
) -> Iterator[dict[Square, Tensor]]:
    """Threads decode the next batch while the caller works on this one.

    With `digests`, a photo whose bytes do not have its SHA-256 is refused.
    """

    def load(photo: Path) -> Squares:
        loaded = load_squares(photo, squares)
        # After decoding, so that a change at any moment before it is seen.
        if digests is not None and not digests[photo].startswith(path_digest(photo)):
            raise KgcapError(
                f"{photo} has changed since the `prepare` stage listed it. Run `dvc repro` again."
            )
        return loaded

    ahead = max(map(len, batches), default=0)
    photos = prefetch(load, chain.from_iterable(batches), ahead)
    return (as_batch(list(islice(photos, len(batch)))) for batch in batches)
