"""Karpathy's JSON, which holds the usual splits of COCO and Flickr."""

from pathlib import PurePosixPath
from typing import Any

from kgcap.data.photo import SPLIT_NAMES, Photo
from kgcap.data.readers.reading import Reading, as_caption


def read_karpathy(images: list[Any], reading: Reading) -> list[Photo]:
    photos = []
    for number, image in enumerate(images):
        with reading.at(f"images[{number}]"):
            name = str(PurePosixPath(image.get("filepath", ""), image["filename"]))
            captions = [as_caption(sentence["raw"]) for sentence in image["sentences"]]
            if image["split"] not in SPLIT_NAMES:
                raise ValueError("its split is not train, restval, val or test")
            split = SPLIT_NAMES[image["split"]]
            photos.append(Photo(name, image.get("cocoid", name), captions, split))
    return photos
