"""Dividing photos into the training, validation and test splits."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from kgcap.captions.formats import Photo
from kgcap.captions.lookup import PhotoLookup
from kgcap.errors import KgcapError, some
from kgcap.files import read_lines


def splits_from_lists(photos: Sequence[Photo], lists: Mapping[str, Path]) -> dict[str, str]:
    """Map photos' names to splits, from files that list one photo a line."""
    lookup = PhotoLookup(photos)
    splits: dict[str, str] = {}
    for split, path in lists.items():
        unknown = []
        for number, key in read_lines(path):
            photo = lookup.find(key)
            if photo is None:
                unknown.append(f"{key} (line {number})")
            elif splits.setdefault(photo.name, split) != split:
                raise KgcapError(
                    f"{path}, line {number}: {key} is in {lists[splits[photo.name]]} too. "
                    "Keep each photo in one split."
                )
        if unknown:
            raise KgcapError(
                f"{path} lists what is not the name or id of one captioned photo: "
                f"{some(unknown)}. Mend or remove those lines, or caption the photos."
            )
    return splits


def split_by_name(name: str, holdout: float) -> str:
    """Draw a split from the name alone, so that no photo moves when others are added."""
    draw = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) / 2**64
    if draw < holdout:
        return "test"
    return "val" if draw >= 1 - holdout else "train"
