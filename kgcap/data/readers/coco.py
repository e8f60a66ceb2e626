"""COCO's captions JSON, which kgcap also writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgcap.data.photo import Photo
from kgcap.data.readers.reading import Reading, as_caption, as_text
from kgcap.storage.files import write_json


def read_coco(images: list[Any], annotations: list[Any], reading: Reading) -> list[Photo]:
    photos: dict[str, Photo] = {}
    for number, image in enumerate(images):
        with reading.at(f"images[{number}]"):
            key = str(image["id"])
            if key in photos:
                raise ValueError(f"an earlier image has the id {key} too")
            photos[key] = Photo(as_text(image.get("file_name", key)), image["id"])
    for number, annotation in enumerate(annotations):
        with reading.at(f"annotations[{number}]"):
            key = str(annotation["image_id"])
            if key not in photos:
                raise ValueError(f"no image has the id {key}")
            if not reading.is_flagged(annotation):
                photos[key].captions.append(as_caption(annotation["caption"]))
    return list(photos.values())


def write_coco(path: Path, photos: Sequence[Photo]) -> None:
    pairs = [(photo.id, caption) for photo in photos for caption in photo.captions]
    images = [{"id": photo.id, "file_name": photo.name} for photo in photos]
    annotations = [
        {"id": number, "image_id": photo_id, "caption": caption}
        for number, (photo_id, caption) in enumerate(pairs)
    ]
    write_json(path, {"info": {}, "images": images, "annotations": annotations})
