"""Which of a table's columns hold its photos, captions, splits and ids."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import PureWindowsPath
from statistics import fmean
from typing import Any, NamedTuple

from kgcap.data.listing import is_photo_name
from kgcap.data.photo import SPLIT_NAMES
from kgcap.data.readers.reading import NamedColumns
from kgcap.errors import KgcapError

_PHOTO = re.compile(r"(image|img|photo|picture)?(file)?(name|path)?(?<=.)|(图片|图像|照片|文件)名?")
_ID = re.compile(r"(image|img|photo|coco)id")
_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+")
# Words that only tell one caption of a photo from another, or add nothing.
_FILLER = re.compile(
    r"\d+|[a-z]|st|nd|rd|th|first|second|third|fourth|fifth|other|extra|additional"
    r"|alternat(e|ive)|alt|image|img|photo|picture"
)
_ABOUT_A_CAPTION = re.compile(r"\b(id|source|author|by|language|lang|type|status|token\w*)\b")
# The likeliest first. A column's kind is its name without the fillers.
_CAPTION_KINDS = [
    re.compile("caption"),
    re.compile(r"(alt ?)?text( \w\w)?|alt|sentence|.*\b(caption|description)\b.*|.*(描述|说明)"),
    re.compile("prompt"),
]
_SAMPLE = 50


class Columns(NamedTuple):
    photo: int
    captions: list[int]
    split: int | None
    id: int | None


def is_header(names: Sequence[str], named: NamedColumns) -> bool:
    """Whether the names alone show a column of photos and one of captions."""
    kinds = [*_CAPTION_KINDS, re.compile("comment")]
    has_photo = any(_PHOTO.fullmatch(n) or _ID.fullmatch(n) for n in map(_plain, names))
    has_caption = any(kind.fullmatch(n) for n in map(_kind, names) for kind in kinds)
    given = {_plain(name) for name in names}
    return (has_photo or (bool(named.photo) and _plain(named.photo or "") in given)) and (
        has_caption or not given.isdisjoint(map(_plain, named.captions))
    )


class ColumnFinder:
    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[Any]], place: str) -> None:
        self._names, self._rows, self._place = names, rows, place
        self._all = range(len(names))

    def find(self, named: NamedColumns) -> Columns:
        photo = self._index(named.photo) if named.photo else self._photo()
        split = self._index(named.split) if named.split else self._split()
        free = [column for column in self._all if column not in (photo, split)]
        captions = list(map(self._index, named.captions)) or self._captions(free)
        return Columns(photo, captions, split, self._id(photo))

    def _photo(self) -> int:
        named, ids = self._called(_PHOTO), self._called(_ID)
        files = self._holding(lambda cell: is_photo_name(str(cell)))
        links = self._holding(lambda cell: str(cell).startswith(("http://", "https://")))
        local = [column for column in files if column not in links]
        found = [c for c in named if c in files] or named or local or ids or files
        names = [[str(row[column]) for column in found] for row in self._rows[:_SAMPLE]]
        if found and all(len({PureWindowsPath(name).stem for name in own}) == 1 for own in names):
            return max(found, key=lambda column: len(str(self._sample(column))))
        if len(found) != 1:
            raise self._unclear("photo", found, "photo_column")
        return found[0]

    def _captions(self, free: Sequence[int]) -> list[int]:
        texts = self._holding(lambda cell: type(cell) is not bool and _has_letters(str(cell)), any)
        kinds: dict[str, list[int]] = defaultdict(list)
        for column in free:
            kind = _kind(self._names[column])
            if kind == "caption" or (column in texts and not _ABOUT_A_CAPTION.search(kind)):
                kinds[kind].append(column)
        tiers = ([kind for kind in kinds if tier.fullmatch(kind)] for tier in _CAPTION_KINDS)
        found = next(filter(None, tiers), list(kinds))
        columns = [column for kind in found for column in kinds[kind]]
        if len(found) != 1 or (len(columns) > 1 and found[0] in ("", "column")):
            raise self._unclear("caption", columns, "caption_columns")
        return columns

    def _split(self) -> int | None:
        """By its values too, since it goes by many names."""
        found = self._called(re.compile("split")) or self._holding(_is_split, _most)
        if len(found) > 1:
            raise self._unclear("split", found, "split_column")
        return found[0] if found else None

    def _id(self, photo: int) -> int | None:
        """A column that gives each photo one id of its own."""
        ids = self._called(_ID)
        for column in sorted(ids, key=lambda c: not _plain(self._names[c]).startswith("coco")):
            pairs = {(str(row[photo]), str(row[column])) for row in self._rows}
            is_whole = all(row[column] not in (None, "") for row in self._rows)
            if is_whole and all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)):
                return None if column == photo else column
        return None

    def _index(self, name: str) -> int:
        for same in (str.strip, _plain):
            if len(found := [c for c in self._all if same(self._names[c]) == same(name)]) == 1:
                return found[0]
        raise KgcapError(
            f"{self._place} does not have one column named {name!r}. "
            f"Name one of these: {self._listed(self._all)}."
        )

    def _called(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column in self._all if pattern.fullmatch(_plain(self._names[column]))]

    def _holding(
        self, test: Callable[[Any], bool], how_many: Callable[[Iterable[bool]], bool] = all
    ) -> list[int]:
        samples = {column: self._sample(column) for column in self._all}
        return [c for c, cells in samples.items() if cells and how_many(map(test, cells))]

    def _sample(self, column: int) -> list[Any]:
        cells = (row[column] for row in self._rows)
        return list(islice((cell for cell in cells if cell not in (None, "")), _SAMPLE))

    def _listed(self, columns: Sequence[int]) -> str:
        return ", ".join(repr(self._names[column]) for column in columns)

    def _unclear(self, what: str, rivals: Sequence[int], key: str) -> KgcapError:
        problem = f"any of {self._listed(rivals)} could be the {what}"
        if not rivals:
            problem = f"none of {self._listed(self._all)} looks like the {what}"
        return KgcapError(
            f"{self._place}: {problem}. Rename a column, or name the right one with "
            f"--{what}-column, or with data.{key} in a project."
        )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _kind(name: str) -> str:
    words = [word.lower() for word in _WORD.findall(name)]
    is_alt_text = not any(word.startswith("caption") for word in words)
    kept = (w for w in words if not _FILLER.fullmatch(w) or (w == "alt" and is_alt_text))
    return " ".join(word.removesuffix("s") if word != "status" else word for word in kept)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text)) and text.lower() not in ("true", "false")


def _most(tests: Iterable[bool]) -> bool:
    return fmean(tests) > 0.5  # So that a mistyped value is reported.


def _is_split(cell: object) -> bool:
    return str(cell).strip().lower() in SPLIT_NAMES
