"""Rows with named fields, as tables and JSON Lines have: which fields matter, and their photos."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kgcap.data.photo import SPLIT_NAMES, Photo
from kgcap.data.records import as_text, reading_record
from kgcap.errors import KgcapError

_PHOTO_FIELD = re.compile(r"(image|img|photo|picture)?(file)?(name|path)?(?<=.)")
_CAPTION_FIELD = re.compile(r"(caption|text|comment|sentence|description)s?\d*")


class Fields:
    """Which of a row's fields hold its photo, its captions and its split."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = [re.sub(r"[\W_]", "", name.lower()) for name in names]
        self._captions = self._matching(_CAPTION_FIELD)
        self._photos = self._matching(_PHOTO_FIELD) or self._matching(re.compile("imageid"))
        self._split = self.names.index("split") if "split" in self.names else None

    def suffice(self) -> bool:
        return bool(self._photos and self._captions)

    def check(self, place: str) -> None:
        if not self.suffice():
            raise KgcapError(f"{place} needs a field named image and one named caption. Add them.")
        kinds = {self.names[field].rstrip("s0123456789") for field in self._captions}
        if len(self._photos) > 1 or len(kinds) > 1:
            rivals = self._photos if len(self._photos) > 1 else self._captions
            raise KgcapError(
                f"{place}: any of {', '.join(self.names[field] for field in rivals)} could be the "
                "one to read. Rename the others."
            )

    def add(self, row: Sequence[Any], photos: dict[str, Photo], place: str) -> None:
        """Give the row's captions to its photo. A field may hold a list of them."""
        key = row[self._photos[0]]
        name = str(key) if isinstance(key, int) else as_text(key or "")
        cells = [row[field] for field in self._captions if row[field] not in (None, "")]
        captions = [as_text(c) for cell in cells for c in (cell if type(cell) is list else [cell])]
        if not (name and cells):
            lacking = "caption" if name else "photo"
            raise KgcapError(f"{place} has no {lacking}. Fill it in, or remove it.")
        split = None if self._split is None else as_text(row[self._split]).lower()
        photo = photos.setdefault(name, Photo(name, key, split=SPLIT_NAMES.get(split or "")))
        if split is not None and SPLIT_NAMES.get(split, split) != photo.split:
            raise KgcapError(
                f"{place}: the split of {name} is {split!r}. "
                "Make it train, val or test, the same on all of that photo's rows."
            )
        photo.captions += captions

    def _matching(self, kind: re.Pattern[str]) -> list[int]:
        return [field for field, name in enumerate(self.names) if kind.fullmatch(name)]


def read_objects(path: Path, rows: Iterable[tuple[str, Mapping[str, Any]]]) -> list[Photo]:
    """From JSON objects, each given with its place in the file."""
    photos: dict[str, Photo] = {}
    known: dict[tuple[str, ...], Fields] = {}
    for place, row in rows:
        with reading_record(path, place):
            if not isinstance(row, dict):
                raise TypeError("it is not an object")
            if (keys := tuple(row)) not in known:
                known[keys] = Fields(keys)
                known[keys].check(f"{path}, {place}")
            known[keys].add(list(row.values()), photos, f"{path}, {place}")
    return list(photos.values())
