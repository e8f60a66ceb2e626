"""Divide the user's data into splits, and list each one's photos apart from its captions.

`features` reads only the lists of photos, so no change to the captions reruns it.
"""

import hashlib
import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kgcap.captions.formats import read_captions, write_captions
from kgcap.captions.locations import with_file_names
from kgcap.captions.photo import Photo
from kgcap.captions.splits import splits_from_lists, splits_without_lists
from kgcap.errors import KgcapError, some
from kgcap.files import write_json

from .. import paths
from ..params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    data = params.data
    photos = _read(data.captions, data.images)
    given = {"val": data.val_captions, "test": data.test_captions}
    apart = {split: _read(path, data.images) for split, path in given.items() if path}
    if data.splits:
        sources = dict.fromkeys(paths.SPLITS, photos) | apart
        split_of = splits_from_lists(sources, dict(data.splits))
    else:
        split_of = splits_without_lists(photos, apart, data.holdout)
    if missing := [name for name in split_of if not (data.images / name).is_file()]:
        raise KgcapError(
            f"{data.images} lacks {len(missing)} of {len(split_of)} photos: {some(missing, 50)}. "
            "Check data.images, or take them out of the captions or the split lists."
        )
    if empty := [split for split in paths.SPLITS if split not in split_of.values()]:
        raise KgcapError(
            f"No photo of {data.captions} is in the split {some(empty)}. "
            "Add photos, raise data.holdout, or give lists in data.splits."
        )

    for split in paths.SPLITS:
        members = [p for p in apart.get(split, photos) if split_of.get(p.name) == split]
        names = [photo.name for photo in members]
        with ThreadPoolExecutor() as pool:
            digests = pool.map(_digest, [data.images / name for name in names])
        write_json(paths.photos(split), dict(zip(names, digests, strict=True)), indent=0)
        write_captions(paths.captions(split), members)
        captions = sum(len(photo.captions) for photo in members)
        log.info("%s: %d photos, %d captions", split, len(members), captions)
    if unused := sum(photo.name not in split_of for photo in photos):
        log.info("%d captioned photos are in no split", unused)


def _read(captions: Path, images: Path) -> list[Photo]:
    photos = sorted(with_file_names(read_captions(captions), images), key=lambda photo: photo.name)
    if repeated := [name for name, count in Counter(p.name for p in photos).items() if count > 1]:
        raise KgcapError(f"{captions} has several records of {some(repeated)}. Merge them.")
    return photos


def _digest(path: Path) -> str:
    """Listed beside each name, so that a changed photo reruns its own split's features."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
