"""The splits that the user's files give, and keeping copies of a photo from crossing them."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from kgcap.data.lookup import PhotoLookup
from kgcap.data.photo import Photo
from kgcap.errors import KgcapError, some
from kgcap.storage.files import read_lines

log = logging.getLogger(__name__)
_LEAST_HELD_OUT_FIRST = ("train", "val", "test")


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
                f"{path} has entries that do not match exactly one captioned photo: "
                f"{some(unknown)}. Fix or remove those lines, or caption the photos."
            )
    return splits


def splits_without_lists(
    photos: Sequence[Photo], apart: Mapping[str, Sequence[Photo]]
) -> dict[str, str | None]:
    """None where a split is yet to be drawn. One with references `apart` is just their photos."""
    listed = Counter(photo.name for members in apart.values() for photo in members)
    if both := [name for name, count in listed.items() if count > 1]:
        raise KgcapError(
            f"The validation and the test references both have {some(both)}. "
            "Keep each photo in one of them, or give lists of the splits."
        )
    # Splits that the file lacks are drawn from train, or from its only split, whichever that is.
    stated = {photo.split for photo in photos}
    is_complete = stated | apart.keys() >= {"val", "test"}
    free = () if is_complete else stated if len(stated) == 1 else ["train"]
    splits = {p.name: None if p.split in free else p.split for p in photos if p.split not in apart}
    return splits | {photo.name: split for split, members in apart.items() for photo in members}


def most_held_out(splits: Iterable[str]) -> str:
    return max(splits, key=_LEAST_HELD_OUT_FIRST.index)


def without_leaks(splits: Mapping[str, str], twins: Iterable[Sequence[str]]) -> dict[str, str]:
    """Of a photo's copies in several splits, keep those in test, or else those in val."""
    kept = dict(splits)
    for group in twins:
        held = most_held_out(splits[name] for name in group)
        copy = next(name for name in group if splits[name] == held)
        for name in group:
            if (split := splits[name]) != held:
                log.warning("Left %s out of %s: it is a copy of %s in %s", name, split, copy, held)
                del kept[name]
    return kept
