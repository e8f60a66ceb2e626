"""A split's captions as token ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from kgcap.arrays import read_arrays, write_arrays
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

    @classmethod
    def encode(cls, photos: Sequence[Sequence[Sequence[str]]], vocabulary: Vocabulary) -> Self:
        """Encode each photo's tokenised captions."""
        known = dict(vocabulary.ids)
        ids: list[int] = []
        caption_starts, photo_starts = [0], [0]
        for captions in photos:
            for caption in captions:
                ids += [known.setdefault(word, len(known)) for word in caption]
                ids.append(END)
                caption_starts.append(len(ids))
            photo_starts.append(len(caption_starts) - 1)
        return cls(np.array(ids, np.int32), np.array(caption_starts), np.array(photo_starts))

    def __len__(self) -> int:
        return len(self.photo_starts) - 1

    def captions(self, photo: int) -> list[np.ndarray]:
        bounds = self.caption_starts[self.photo_starts[photo] : self.photo_starts[photo + 1] + 1]
        return [self.ids[start:end] for start, end in pairwise(bounds)]

    def sentences(self) -> Iterator[list[int]]:
        """Every caption, with its end token."""
        return (self.ids[start:end].tolist() for start, end in pairwise(self.caption_starts))

    def padded(self, photos: Sequence[int]) -> np.ndarray:
        """[photos, most captions, longest caption]"""
        groups = [self.captions(photo) for photo in photos]
        longest = max(len(caption) for group in groups for caption in group)
        block = np.full((len(groups), max(map(len, groups)), longest), PAD, np.int64)
        for rows, group in zip(block, groups, strict=True):
            for row, caption in zip(rows, group, strict=False):
                row[: len(caption)] = caption
        return block

    def save(self, path: Path) -> None:
        write_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_arrays(path))
