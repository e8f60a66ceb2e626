"""Divide the user's data into splits, and list each one's photos apart from its captions.

`features` reads only the lists of photos, so no change to the captions reruns it.
"""

import logging
from collections import Counter
from pathlib import Path

from kgcap.captions.formats import read_captions, write_captions
from kgcap.captions.locations import with_file_names
from kgcap.captions.photo import Photo
from kgcap.captions.splits import splits_from_lists, splits_without_lists, without_leaks
from kgcap.errors import KgcapError, some
from kgcap.files import write_json
from kgcap.vision.inspection import inspect_photos

from .. import paths
from ..params import Data, Params

log = logging.getLogger(__name__)
# Flickr8k's token file has captions for this name, but the data set has no such photo.
_NEVER_PUBLISHED = "2258277193_586949ec62.jpg.1"


def run(params: Params) -> None:
    data = params.data
    photos = _read(data.captions, data.images)
    given = {"val": data.val_captions, "test": data.test_captions}
    apart = {split: _read(path, data.images) for split, path in given.items() if path}
    if data.splits:
        sources = dict.fromkeys(paths.SPLITS, photos) | apart
        split_of = splits_from_lists(sources, dict(data.splits))
    else:
        split_of = splits_without_lists(photos, apart, data.holdout, data.holdout_seed)
    split_of.pop(_NEVER_PUBLISHED, None)
    if unused := sum(photo.name not in split_of for photo in photos):
        log.info("%d captioned photos are in no split", unused)
    digests = _usable_photos(data, list(split_of))
    split_of = without_leaks({name: split_of[name] for name in digests}, digests)
    if empty := [split for split in paths.SPLITS if split not in split_of.values()]:
        raise KgcapError(
            f"No photo of {data.captions} is in the split {some(empty)}. "
            "Add photos, raise data.holdout, or give lists in data.splits."
        )

    for split in paths.SPLITS:
        members = [p for p in apart.get(split, photos) if split_of.get(p.name) == split]
        # With its digest, a changed photo reruns its own split's features.
        write_json(paths.photos(split), {p.name: digests[p.name] for p in members}, indent=0)
        write_captions(paths.captions(split), members)
        captions = sum(len(photo.captions) for photo in members)
        log.info("%s: %d photos, %d captions", split, len(members), captions)


def _read(captions: Path, images: Path) -> list[Photo]:
    photos = sorted(with_file_names(read_captions(captions), images), key=lambda photo: photo.name)
    if repeated := [name for name, count in Counter(p.name for p in photos).items() if count > 1]:
        raise KgcapError(f"{captions} has several records of {some(repeated)}. Merge them.")
    return photos


def _usable_photos(data: Data, names: list[str]) -> dict[str, str]:
    """Their digests."""
    digests, faults = inspect_photos(data.images, names)
    if not digests:
        raise KgcapError(
            f"{data.images} holds none of the photos: {some(names, 3)}. Check data.images."
        )
    if faults:
        listing = "\n".join(f"  {fault}" for fault in sorted(faults.values()))
        count = f"{len(faults)} of {len(names)} photos"
        if not data.skip_bad_photos:
            raise KgcapError(
                f"{listing}\n{count} cannot be used. Mend them, take them out of the captions "
                f"and the split lists, or set data.skip_bad_photos to true in {paths.PARAMS}."
            )
        log.warning("%s\nSkipped %s", listing, count)
    return digests
