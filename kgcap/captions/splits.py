"""Dividing photos into the training, validation and test splits."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from kgcap.captions.lookup import PhotoLookup
from kgcap.captions.photo import Photo
from kgcap.errors import KgcapError, some
from kgcap.files import read_lines

log = logging.getLogger(__name__)


def splits_from_lists(
    photos: Mapping[str, Sequence[Photo]], lists: Mapping[str, Path]
) -> dict[str, str]:
    """Map names to splits, from each split's file of one photo a line, and its captioned photos."""
    splits: dict[str, str] = {}
    for split, path in lists.items():
        lookup, unknown = PhotoLookup(photos[split]), []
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


def splits_without_lists(
    photos: Sequence[Photo], apart: Mapping[str, Sequence[Photo]], holdout: float, seed: int = 0
) -> dict[str, str]:
    """A split whose references are given `apart` is just their photos."""
    splits = {}
    for photo in photos:
        split = photo.split or split_by_name(photo.name, holdout, seed)
        if split not in apart:
            splits[photo.name] = split
        elif not photo.split:
            splits[photo.name] = "train"
    listed = Counter(photo.name for members in apart.values() for photo in members)
    if both := [name for name, count in listed.items() if count > 1]:
        raise KgcapError(
            f"The validation and the test references both have {some(both)}. "
            "Keep each photo in one of them, or give lists of the splits."
        )
    return splits | {photo.name: split for split, members in apart.items() for photo in members}


def split_by_name(name: str, holdout: float, seed: int = 0) -> str:
    """Draw a split from the name alone, so that no photo moves when others are added."""
    salted = f"{seed}/{name}" if seed else name
    draw = int.from_bytes(hashlib.sha256(salted.encode()).digest()[:8]) / 2**64
    if draw < holdout:
        return "test"
    return "val" if draw >= 1 - holdout else "train"


def without_leaks(splits: Mapping[str, str], digests: Mapping[str, str]) -> dict[str, str]:
    """Of a photo's copies in several splits, keep those in test, or else those in val."""
    in_order = sorted(splits, key=lambda name: ("train", "val", "test").index(splits[name]))
    last_copy, kept = {digests[name]: name for name in in_order}, {}
    for name, split in splits.items():
        copy = last_copy[digests[name]]
        if (held := splits[copy]) == split:
            kept[name] = split
        else:
            log.warning("Left %s out of %s: it is a copy of %s in %s", name, split, copy, held)
    return kept
