"""A split's captions as token ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from kgcap.storage.arrays import Origin, read_arrays, write_arrays
from kgcap.storage.digests import digest
from kgcap.text.vocabulary import END, PAD, Vocabulary


@dataclass(frozen=True)
class Corpus:
    """Whole captions, each closed by the end token, laid end to end and grouped by photo.

    A word outside the vocabulary has an id of its own, past the vocabulary's. The model takes
    them all for <unk>, while the reward and the validation scores still tell them apart.
    """

    ids: np.ndarray
    caption_starts: np.ndarray
    """[captions + 1], into `ids`."""
    photo_starts: np.ndarray
    """[photos + 1], into `caption_starts`."""
    text: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint8))
    """The captions as they were written, a line each, in UTF-8."""

    @classmethod
    def encode(
        cls,
        photos: Sequence[Sequence[Sequence[str]]],
        vocabulary: Vocabulary,
        lines: Sequence[str] = (),
    ) -> Self:
        """Encode each photo's tokenised captions."""
        id_of = cache(vocabulary.id_of)
        ids: list[int] = []
        caption_starts, photo_starts = [0], [0]
        for captions in photos:
            for caption in captions:
                ids += map(id_of, caption)
                ids.append(END)
                caption_starts.append(len(ids))
            photo_starts.append(len(caption_starts) - 1)
        text = np.frombuffer("\n".join(lines).encode(), np.uint8)
        return cls(np.array(ids, np.int32), np.array(caption_starts), np.array(photo_starts), text)

    def __len__(self) -> int:
        return len(self.photo_starts) - 1

    def captions(self, photo: int) -> list[np.ndarray]:
        bounds = self.caption_starts[self.photo_starts[photo] : self.photo_starts[photo + 1] + 1]
        return [self.ids[start:end] for start, end in pairwise(bounds)]

    def sentences(self) -> Iterator[list[int]]:
        """Every caption, with its end token."""
        return (self.ids[start:end].tolist() for start, end in pairwise(self.caption_starts))

    def as_written(self) -> list[str]:
        return self.text.tobytes().decode().split("\n")

    def padded(self, photos: Sequence[int], pad: int = PAD) -> np.ndarray:
        """[photos, most captions, longest caption]"""
        captions, is_caption = _spans(self.photo_starts, np.asarray(photos))
        places, is_token = _spans(self.caption_starts, captions)
        return np.where(is_caption[..., None] & is_token, self.ids[places], pad).astype(np.int64)

    def save(self, path: Path, origin: Origin) -> None:
        write_arrays(path, vars(self), origin)

    @classmethod
    def load(cls, path: Path, origin: Origin) -> Self:
        return cls(**read_arrays(path, origin))


def tokens_origin(vocabulary: Vocabulary, photos: Sequence[str]) -> Origin:
    return vocabulary.origin | {"list of photos": digest(photos)}


def _spans(starts: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices in each chosen span, filled out with its last, and which of them are its own."""
    first, last = starts[chosen][..., None], starts[chosen + 1][..., None] - 1
    indices = first + np.arange((last - first).max() + 1)
    return np.minimum(indices, last), indices <= last
