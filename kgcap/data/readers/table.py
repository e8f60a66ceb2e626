"""From rows with named columns, whatever held them, to photos."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kgcap.data.listing import is_photo_name
from kgcap.data.photo import SPLIT_NAMES, Photo
from kgcap.data.readers.cells import captions_in
from kgcap.data.readers.columns import ColumnFinder, Columns, is_header
from kgcap.data.readers.reading import Fault, NamedColumns, Reading, as_text

log = logging.getLogger(__name__)
ROWS_ABOVE_HEADER = 20
_FILE_NAME = re.compile(r"\S+\.[A-Za-z]\w\w")


class Table(NamedTuple):
    names: Sequence[str]
    rows: Sequence[Sequence[Any]]
    places: Sequence[str]
    """What messages call each row."""


class Top(NamedTuple):
    """Where the table starts in a grid of cells."""

    names: list[str]
    first_row: int


def named_top(grid: Sequence[Sequence[str]], named: NamedColumns) -> Top | None:
    """The first row that names a column of photos and one of captions."""
    for number, cells in enumerate(grid[: ROWS_ABOVE_HEADER + 1]):
        if any(map(is_photo_name, cells)):
            break
        if is_header(cells, named):
            return _top(cells, number + 1)
    return None


def unnamed_top(grid: Sequence[Sequence[str]]) -> Top | None:
    """The first row with a photo's name. The row above is its header, if it can be one."""
    above: Sequence[str] = []
    for number, cells in enumerate(grid[: ROWS_ABOVE_HEADER + 2]):
        if any(map(is_photo_name, cells)) and sum(map(bool, cells)) > 1:
            if any(map(_FILE_NAME.fullmatch, above)):  # No header, but a file of another kind.
                return None
            has_header = sum(map(bool, above)) > 1
            return _top(above if has_header else [""] * len(cells), number, not has_header)
        above = cells if any(cells) else above
    return None


def _top(cells: Sequence[str], first_row: int, keep_blanks: bool = False) -> Top:
    width = max(column for column, name in enumerate(cells, 1) if name or keep_blanks)
    return Top([name or f"column {n}" for n, name in enumerate(cells[:width], 1)], first_row)


def table_below(top: Top, rows: Iterable[tuple[str, list[str]]], reading: Reading) -> Table:
    """The rows that hold anything, each as wide as the header."""
    width, table, places = len(top.names), [], []
    for place, cells in rows:
        if len(cells) != width and not any(cells[width:]):
            cells = cells[:width] + [""] * (width - len(cells))
        if len(cells) > width:
            advice = "Name that column, or put a caption that holds the separator between quotes."
            reading.fault(place, f"has more cells than the header. {advice}")
        elif any(cells) and cells != top.names:  # Joined files repeat their header.
            table.append(tuple(cells))
            places.append(place)
    return Table(top.names, table, places)


def read_table(table: Table, reading: Reading) -> list[Photo]:
    if not table.rows:
        return []
    columns = ColumnFinder(table.names, table.rows, str(reading.path)).find(reading.columns)
    flags = {name: n for n, name in enumerate(table.names) if name in Reading.FLAGS}
    _say_what_is_read(table.names, columns, flags, reading)
    photos: dict[str, Photo] = {}
    for place, row in zip(table.places, table.rows, strict=True):
        with reading.at(place):
            if not (flags and reading.is_flagged({name: row[n] for name, n in flags.items()})):
                _add(row, columns, photos, reading)
    return list(photos.values())


def _add(row: Sequence[Any], columns: Columns, photos: dict[str, Photo], reading: Reading) -> None:
    key = row[columns.photo]
    name = str(key) if isinstance(key, int) else as_text(key or "").strip()
    captions = []
    for column in columns.captions:
        captions += captions_in(row[column])
    if not (name and captions):
        raise Fault(f"has no {'caption' if name else 'photo'}. Fill it in, or remove it.")
    split = None if columns.split is None else as_text(row[columns.split] or "").strip().lower()
    if not (photo := photos.get(name)):
        own_id = key if columns.id is None else row[columns.id]
        own_id = own_id if isinstance(own_id, int) else as_text(own_id)
        photo = photos[name] = Photo(name, own_id, split=SPLIT_NAMES.get(split or ""))
    if split is not None and SPLIT_NAMES.get(split, split) != photo.split:
        raise Fault(
            f"gives {name} the split {split!r}. "
            "Make it train, val or test, the same on all of that photo's rows."
        )
    for caption in captions:
        if "\n" in caption:
            reading.counts["Cells with line breaks, each read as one caption"] += 1
    photo.captions += captions


def _say_what_is_read(
    names: Sequence[str], columns: Columns, flags: Iterable[str], reading: Reading
) -> None:
    roles = {"photos": [columns.photo], "captions": columns.captions}
    roles |= {
        role: [c] for role, c in [("splits", columns.split), ("ids", columns.id)] if c is not None
    }
    said = [f"{role} from {', '.join(repr(names[c]) for c in own)}" for role, own in roles.items()]
    read = {column for own in roles.values() for column in own}
    left = [repr(name) for n, name in enumerate(names) if n not in read and name not in flags]
    log.info(
        "%s: %s.%s", reading.path, "; ".join(said), f" Not read: {', '.join(left)}." * bool(left)
    )


def stacked(parts: Iterable[tuple[str | None, Table]]) -> Table:
    """One table from several, each with the split that its sheet's or file's name gives."""
    parts, records, places = list(parts), [], list[str]()
    has_splits = len(parts) > 1 and all(split for split, _ in parts)
    for split, table in parts:
        given = {"split": split} if has_splits else {}
        records += [given | dict(zip(table.names, row, strict=False)) for row in table.rows]
        places += table.places
    return table_of(records, places)


def table_of(records: Sequence[Mapping[str, Any]], places: Sequence[str]) -> Table:
    names = list(dict.fromkeys(key for record in records for key in record))
    return Table(list(map(str, names)), [list(map(own.get, names)) for own in records], places)
