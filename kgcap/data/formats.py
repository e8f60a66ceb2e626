"""Reading any captions file, and writing COCO JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from kgcap.data.photo import SPLIT_NAMES, Photo
from kgcap.data.records import as_text, check_length, reading_record
from kgcap.data.rows import Fields, read_objects
from kgcap.data.sidecars import read_sidecars
from kgcap.data.tables import find_header, read_table
from kgcap.errors import KgcapError
from kgcap.storage.files import read_json, read_lines, write_json

_TOKEN_LINE = re.compile(r"(?P<name>[^\t]+?)(?:#[A-Za-z]+)?#\d+\s+(?P<caption>[^\t]+)")
# Flickr30k-CN gives every word its part of speech, as in 警车:n.
_TAGGED_CAPTION, _TAG = re.compile(r"(?:\S+:[a-z]\w*(?: +|$))+"), re.compile(r":[a-z]\w*(?= |$)")


def read_captions(path: Path) -> list[Photo]:
    """Read the photos that have captions, from a file or from a folder's .txt files."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir():
        photos = read_sidecars(path)
    elif suffix == ".json":
        photos = _read_json_captions(path)
    elif suffix in (".jsonl", ".ndjson"):
        photos = read_objects(path, _json_lines(path))
    elif header := find_header(path):
        photos = read_table(path, header)
    else:
        photos = _read_token_file(path)
    photos = [photo for photo in photos if photo.captions]
    if not photos:
        raise KgcapError(f"{path} contains no captions. Check the file's path.")
    for photo in photos:
        check_length(max(photo.captions, key=len), path, photo.name)
    return photos


def write_captions(path: Path, photos: Sequence[Photo]) -> None:
    """Write COCO captions JSON, which other tools read too."""
    pairs = [(photo.id, caption) for photo in photos for caption in photo.captions]
    images = [{"id": photo.id, "file_name": photo.name} for photo in photos]
    annotations = [
        {"id": number, "image_id": photo_id, "caption": caption}
        for number, (photo_id, caption) in enumerate(pairs)
    ]
    write_json(path, {"info": {}, "images": images, "annotations": annotations})


def _json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in read_lines(path):
        with reading_record(path, f"line {number}"):
            row = json.loads(line)
        yield f"line {number}", row


def _read_token_file(path: Path) -> list[Photo]:
    photos: dict[str, Photo] = {}
    for number, line in read_lines(path):
        match = _TOKEN_LINE.fullmatch(line)
        if not match:
            raise KgcapError(
                f"{path}, line {number}: expected 'photo.jpg#0', a tab and a caption, "
                f"but found {line[:80]!r}. Fix or remove the line. "
                "A table needs a header that names its columns image and caption."
            )
        name, caption = match["name"], match["caption"]
        check_length(caption, path, f"{name}, on line {number},")
        if not caption.isascii() and _TAGGED_CAPTION.fullmatch(caption):
            caption = _TAG.sub("", caption)
        photos.setdefault(name, Photo(name, name)).captions.append(caption)
    return list(photos.values())


def _read_json_captions(path: Path) -> list[Photo]:
    match read_json(path):
        case {"images": list(images), "annotations": list(annotations)}:
            return _read_coco(path, images, annotations)
        case {"images": list(images)}:
            return _read_karpathy(path, images)
        case dict(captions) if all(isinstance(texts, list) for texts in captions.values()):
            return _read_mapping(path, captions)
        case [dict(first), *_] as rows if Fields(first).suffice():
            return read_objects(path, ((f"record {n}", row) for n, row in enumerate(rows)))
    raise KgcapError(
        f"{path} is not a captions file that kgcap knows. Give COCO JSON ('images' and "
        "'annotations'), Karpathy JSON ('images' with 'sentences'), a list of records with "
        "'image' and 'caption', or {photo: [captions]}."
    )


def _read_coco(path: Path, images: list[Any], annotations: list[Any]) -> list[Photo]:
    photos: dict[str, Photo] = {}
    for number, image in enumerate(images):
        with reading_record(path, f"images[{number}]"):
            key = str(image["id"])
            if key in photos:
                raise ValueError(f"an earlier image has the id {key} too")
            photos[key] = Photo(as_text(image.get("file_name", key)), image["id"])
    for number, annotation in enumerate(annotations):
        with reading_record(path, f"annotations[{number}]"):
            key = str(annotation["image_id"])
            if key not in photos:
                raise ValueError(f"no image has the id {key}")
            photos[key].captions.append(as_text(annotation["caption"]))
    return list(photos.values())


def _read_karpathy(path: Path, images: list[Any]) -> list[Photo]:
    photos = []
    for number, image in enumerate(images):
        with reading_record(path, f"images[{number}]"):
            name = str(PurePosixPath(image.get("filepath", ""), image["filename"]))
            captions = [as_text(sentence["raw"]) for sentence in image["sentences"]]
            if image["split"] not in SPLIT_NAMES:
                raise ValueError(f"its split is not one of {', '.join(SPLIT_NAMES)}")
            split = SPLIT_NAMES[image["split"]]
            photos.append(Photo(name, image.get("cocoid", name), captions, split))
    return photos


def _read_mapping(path: Path, captions: dict[str, list[Any]]) -> list[Photo]:
    photos = []
    for name, texts in captions.items():
        with reading_record(path, repr(name)):
            photos.append(Photo(name, name, [as_text(text) for text in texts]))
    return photos
