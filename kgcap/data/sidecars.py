"""Reading a folder in which each photo has a .txt file beside it, with one caption a line."""

import logging
from collections import defaultdict
from pathlib import Path

from kgcap.data.listing import photos_in, visible_files
from kgcap.data.photo import Photo
from kgcap.errors import KgcapError, some
from kgcap.storage.files import read_lines

log = logging.getLogger(__name__)


def read_sidecars(folder: Path) -> list[Photo]:
    """dog.jpg takes dog.jpg.txt, or else dog.txt."""
    texts = {p.with_suffix(""): p for p in visible_files(folder) if p.suffix.lower() == ".txt"}
    owners: dict[Path | None, list[str]] = defaultdict(list)
    for photo in photos_in(folder):
        text = texts.get(photo) or texts.get(photo.with_suffix(""))
        owners[text].append(photo.relative_to(folder).as_posix())
    uncaptioned, photos = owners.pop(None, []), []
    for text in filter(None, owners):
        name, *others = owners[text]
        if others:
            raise KgcapError(
                f"{text} could belong to {name} or {some(others)}. Name it like {name}.txt."
            )
        if captions := [line for _, line in read_lines(text)]:
            photos.append(Photo(name, name, captions))
        else:
            uncaptioned.append(name)
    if photos and uncaptioned:
        log.warning("Left out %d photos with no captions: %s", len(uncaptioned), some(uncaptioned))
    if photos and (unused := [text for text in texts.values() if text not in owners]):
        log.warning("Left out %d .txt files with no photo: %s", len(unused), some(unused))
    return photos
