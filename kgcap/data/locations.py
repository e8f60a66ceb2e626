"""Finding the file of each photo that a captions file names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kgcap.data.listing import is_photo_name, visible_files
from kgcap.data.lookup import PhotoLookup
from kgcap.data.photo import Photo


def with_file_names(photos: Sequence[Photo], folder: Path) -> list[Photo]:
    """Give its path to each photo whose name is not a file, but fits just one."""
    absent = {photo.name for photo in photos if not (folder / photo.name).is_file()}
    if not absent:
        return list(photos)
    names = (path.relative_to(folder).as_posix() for path in visible_files(folder))
    lookup = PhotoLookup([Photo(name, name) for name in names if is_photo_name(name)])
    found = {name: file.name for name in absent if (file := lookup.find(name))}
    return [replace(photo, name=found.get(photo.name, photo.name)) for photo in photos]
