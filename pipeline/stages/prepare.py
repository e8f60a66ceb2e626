"""Divide the user's data into splits, and list each one's photos apart from its captions.

`features` reads only the lists of photos, so no change to the captions reruns it.
"""

import logging
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import compress
from pathlib import Path

import numpy as np

from kgcap.data.formats import read_captions
from kgcap.data.holdout import FEWEST_DRAWN, TooFewPhotos, draw_splits
from kgcap.data.inspection import Inspection, inspect_photos
from kgcap.data.locations import with_file_names
from kgcap.data.photo import Photo
from kgcap.data.readers.coco import write_coco
from kgcap.data.seen import SEEN, are_among, seen_by
from kgcap.data.splits import splits_from_lists, splits_without_lists, without_leaks
from kgcap.data.thumbnails import is_nearly_black
from kgcap.data.twins import group_twins, perceptual_hashes
from kgcap.errors import KgcapError, some
from kgcap.storage.arrays import write_arrays
from kgcap.storage.files import write_json

from ..config import paths
from ..config.params import Data, Params

log = logging.getLogger(__name__)
# Flickr8k's token file has captions for this name, but the data set has no such photo.
_NEVER_PUBLISHED = "2258277193_586949ec62.jpg.1"
_FEWEST_TO_SCORE = 2  # On one photo CIDEr is always 0, and so is the reward of SCST.


def run(params: Params) -> None:
    data = params.data.with_paths(paths.located)
    photos = _read(data.captions, data)
    references = {"val": data.val_captions, "test": data.test_captions}
    apart = {split: _read(path, data) for split, path in references.items() if path}
    given: dict[str, str | None]
    if data.splits:
        sources = dict.fromkeys(paths.SPLITS, photos) | apart
        given = dict(splits_from_lists(sources, dict(data.splits)))
    else:
        given = splits_without_lists(photos, apart)
    given.pop(_NEVER_PUBLISHED, None)
    if unused := sum(photo.name not in given for photo in photos):
        log.info("%d captioned photos are in no split", unused)
    closed = {*apart, *filter(None, given.values())} - {"train"}
    digests, thumbnails, _ = _usable_photos(data, list(given))
    hashes, earlier = perceptual_hashes(thumbnails.values()), params.model.start_from
    seen = seen_by(paths.located(earlier)) if earlier else hashes[:0]
    trained_on = set(compress(thumbnails, are_among(hashes, seen)))
    twins = _never_held_out(trained_on, group_twins(thumbnails), given)
    split_of = _divide(data, given, twins, closed)
    _check_sizes(data, given, split_of)

    training = hashes[[split_of.get(name) == "train" for name in thumbnails]]
    write_arrays(paths.SEEN, {SEEN: np.unique(np.concatenate([seen, training]), axis=0)})
    for split in paths.SPLITS:
        members = [p for p in apart.get(split, photos) if split_of.get(p.name) == split]
        # With its digest, a changed photo reruns its own split's features.
        write_json(paths.photos(split), {p.name: digests[p.name] for p in members}, indent=0)
        write_coco(paths.captions(split), members)
        captions = sum(len(photo.captions) for photo in members)
        log.info("%s: %d photos, %d captions", split, len(members), captions)


def _read(captions: Path, data: Data) -> list[Photo]:
    photos = with_file_names(read_captions(captions, data.columns), data.images)
    photos.sort(key=lambda photo: photo.name)
    if repeated := [name for name, count in Counter(p.name for p in photos).items() if count > 1]:
        raise KgcapError(f"{captions} has several records of {some(repeated)}. Merge them.")
    return photos


def _usable_photos(data: Data, names: list[str]) -> Inspection:
    digests, thumbnails, faults = inspection = inspect_photos(data.images, names)
    if not digests:
        raise KgcapError(
            f"{data.images} holds none of the photos: {some(names, 3)}. Check data.images."
        )
    if faults:
        listing = "\n".join(f"  {fault}" for fault in sorted(faults.values()))
        count = f"{len(faults)} of {len(names)} photos"
        if not data.skip_bad_photos:
            raise KgcapError(
                f"{listing}\n{count} cannot be used. Fix them, take them out of the captions "
                f"and the split lists, or set data.skip_bad_photos to true in {paths.PARAMS}."
            )
        log.warning("%s\nSkipped %s", listing, count)
    if dark := [name for name, pixels in thumbnails.items() if is_nearly_black(pixels)]:
        log.warning("%d photos are nearly black. Check them: %s", len(dark), some(dark))
    return inspection


def _never_held_out(
    seen: set[str], twins: list[list[str]], given: dict[str, str | None]
) -> list[list[str]]:
    """Put the photos that the earlier model trained on in train, unless they are listed elsewhere.

    Those are left out of the groups that it returns.
    """
    trained_on = [name for group in twins if seen.intersection(group) for name in group]
    listed = {name for name in trained_on if given[name] not in (None, "train")}
    given.update({name: "train" for name in trained_on if name not in listed})
    if trained_on:
        log.info("The earlier model trained on %d of these photos", len(trained_on))
    if listed:
        log.warning("So these are left out of val and test: %s", some(sorted(listed)))
    return [kept for group in twins if (kept := [name for name in group if name not in listed])]


def _divide(
    data: Data, given: Mapping[str, str | None], twins: list[list[str]], closed: Collection[str]
) -> dict[str, str]:
    if copied := [" = ".join(group[:2]) for group in twins if len(group) > 1]:
        log.info("Photos with copies: %d (%s)", len(copied), some(copied, 3))
    try:
        split_of = draw_splits(given, twins, data.holdout, data.holdout_seed, closed)
    except TooFewPhotos as few:
        total = sum(few.needed.values())
        shares = ", ".join(f"{count} for {split}" for split, count in few.needed.items())
        raise KgcapError(
            f"{data.captions} has {few.found} distinct photos to draw splits from, and at least "
            f"{total} are needed: {shares}. Add {total - few.found} more captioned photos (copies "
            f"count once), or choose the splits yourself with data.splits in {paths.PARAMS}."
        ) from few
    return without_leaks(split_of, twins)


def _check_sizes(data: Data, given: Mapping[str, str | None], split_of: Mapping[str, str]) -> None:
    sizes = Counter(split_of.values())
    for split in paths.SPLITS:
        if sizes[split] >= _FEWEST_TO_SCORE:
            continue
        references = {"val": data.val_captions, "test": data.test_captions}.get(split)
        source = dict(data.splits)[split] if data.splits else references or data.captions
        is_drawn = split == "train" and None in given.values()
        raise KgcapError(
            f"The {split} split of {source} has {'one' if sizes[split] else 'no'} usable photo, "
            f"and needs at least {_FEWEST_TO_SCORE}, because CIDEr is always 0 on one. "
            + ("Add photos, or lower data.holdout." if is_drawn else f"Put more photos in {split}.")
        )
    if sizes["val"] < FEWEST_DRAWN["val"]:
        log.warning(
            "With only %d photos in val, chance picks the best epoch. Give it %d or more.",
            sizes["val"],
            FEWEST_DRAWN["val"],
        )
