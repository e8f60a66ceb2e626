"""Files of predicted captions, and pairing them with references."""

from collections.abc import Sequence
from pathlib import Path

from kgcap.data.formats import read_captions
from kgcap.data.lookup import PhotoLookup
from kgcap.data.photo import Photo
from kgcap.data.readers.reading import Reading, as_caption
from kgcap.errors import KgcapError, some
from kgcap.storage.files import read_json, write_json


def write_predictions(path: Path, photos: Sequence[Photo], captions: Sequence[str]) -> None:
    pairs = zip(photos, captions, strict=True)
    write_json(path, [{"image_id": photo.id, "caption": text} for photo, text in pairs], indent=1)


def pair_with_references(
    predictions: Path, photos: list[Photo], references: Path, subset: bool = False
) -> tuple[list[Photo], list[str]]:
    """The photos to score and the predicted caption of each. Only `subset` lets any be left out."""
    lookup = PhotoLookup(photos)
    captions: dict[int | str, str] = {}
    unknown, repeated = [], []
    for key, caption in _read_predictions(predictions):
        photo = lookup.find(key)
        if photo is None:
            unknown.append(key)
        elif photo.id in captions:
            repeated.append(key)
        else:
            captions[photo.id] = caption
    if unknown:
        raise KgcapError(
            f"In {predictions}, {len(unknown)} image_id values match no photo of {references}: "
            f"{some(unknown)}. Use its ids or file names, such as {photos[0].id}."
        )
    if repeated:
        raise KgcapError(f"{predictions} has several captions for {some(repeated)}. Keep one each.")
    if (missing := [photo.id for photo in photos if photo.id not in captions]) and not subset:
        raise KgcapError(
            f"{predictions} has no caption for {len(missing)} of the {len(photos)} photos in "
            f"{references}: {some(missing)}. Add them, or give --subset to score the rest."
        )
    photos = [photo for photo in photos if photo.id in captions]
    return photos, [captions[photo.id] for photo in photos]


def _read_predictions(path: Path) -> list[tuple[object, str]]:
    if not path.name.lower().endswith((".json", ".json.gz")):
        return [(photo.id, text) for photo in read_captions(path) for text in photo.captions]
    records, reading, pairs = read_json(path), Reading(path), []
    if not isinstance(records, list) or not records:
        raise KgcapError(f'{path} must hold a list of {{"image_id": ..., "caption": ...}} records.')
    for number, record in enumerate(records):
        with reading.at(f"record {number}"):
            caption = reading.without_markers(as_caption(record["caption"]))
            pairs.append((record["image_id"], caption))
    reading.finish()
    return pairs
