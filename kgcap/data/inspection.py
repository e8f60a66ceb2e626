"""Finding broken photos, and copies, before any long work starts."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from kgcap.data.thumbnails import read_thumbnail
from kgcap.errors import KgcapError
from kgcap.runtime.prefetch import prefetch

_MOST_AT_ONCE = 8  # A large PNG is decoded whole.


class Inspection(NamedTuple):
    digests: dict[str, str]
    """Of the bytes of each photo that can be read."""
    thumbnails: dict[str, bytes]
    """Of the same photos."""
    faults: dict[str, str]
    """What is wrong with each of the others."""


def inspect_photos(folder: Path, names: Collection[str]) -> Inspection:
    found, ahead = Inspection({}, {}, {}), min(os.cpu_count() or 1, _MOST_AT_ONCE)
    results = prefetch(_inspect, (folder / name for name in names), ahead)
    shown = tqdm(results, "checking", len(names), leave=False, unit="photo")
    for name, result in zip(names, shown, strict=True):
        if isinstance(result, KgcapError):
            found.faults[name] = str(result)
        else:
            found.digests[name], found.thumbnails[name] = result
    return found


def _inspect(path: Path) -> tuple[str, bytes] | KgcapError:
    if not path.is_file():
        return KgcapError(f"{path} is missing.")
    try:
        thumbnail = read_thumbnail(path)  # Only decoding tells that a file is cut short.
    except KgcapError as error:
        return error
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest(), thumbnail
