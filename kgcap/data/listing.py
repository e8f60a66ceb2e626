"""Which files are photos."""

import logging
import os
from collections import Counter
from functools import cache
from pathlib import Path

from PIL import Image

from kgcap.errors import KgcapError, some

log = logging.getLogger(__name__)

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
"""Pillow knows others, but hands some of them, as EPS, to outside programs."""


@cache
def photo_formats() -> tuple[str, ...]:
    from pillow_heif import register_heif_opener  # Here, so that decoding imports without it.

    register_heif_opener()
    return _FORMATS


def is_photo_name(name: str) -> bool:
    return name.lower().endswith(_extensions())


def photos_in(folder: Path) -> list[Path]:
    """It says how many other files it skips."""
    files = visible_files(folder)
    if others := Counter(f.suffix.lower() or f.name for f in files if not is_photo_name(f.name)):
        kinds = some([f"{count} {kind}" for kind, count in others.most_common()])
        log.info("%s: skipped the files that are not photos in a known format: %s", folder, kinds)
    return [file for file in files if is_photo_name(file.name)]


def files_or_photos_in(place: Path) -> list[Path]:
    """A file itself, whatever its name, or the photos in a folder."""
    if not place.is_dir():
        return [place]
    if not (found := photos_in(place)):
        raise KgcapError(f"{place} contains no photos. Name another folder, or the files.")
    return found


def visible_files(folder: Path) -> list[Path]:
    """At any depth and through links, without hidden ones, such as the ._ files of macOS."""
    files, entered = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        if (real := Path(parent).resolve()) in entered:  # A second link to it, or a loop.
            folders.clear()
            continue
        entered.add(real)
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = sorted(visible, key=lambda name: (Path(parent, name).is_symlink(), name))
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def _refuse(error: OSError) -> None:
    raise KgcapError(f"{error.filename} cannot be listed ({error.strerror}). Check that folder.")


@cache
def _extensions() -> tuple[str, ...]:
    formats = photo_formats()
    return tuple(ext for ext, name in Image.registered_extensions().items() if name in formats)
