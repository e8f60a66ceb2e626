"""CSV and its kin, with or without a header."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from kgcap.data.listing import is_photo_name
from kgcap.data.readers.reading import LONGEST_CAPTION, Reading
from kgcap.data.readers.table import (
    ROWS_ABOVE_HEADER,
    Table,
    Top,
    named_top,
    table_below,
    unnamed_top,
)
from kgcap.storage.files import open_text

_DELIMITERS = "\t|,;"
# One row of Flickr30k's results.csv lacks the pipe between these two.
_NUMBER_AND_CAPTION = re.compile(r"(\d+)\s+(.+)")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_Rows = Iterator[tuple[str, list[str]]]


def delimited_table(reading: Reading) -> Table | None:
    """None if the file is not a table."""
    with open_text(reading.path) as stream:
        head = [line[: csv.field_size_limit()] for line in islice(stream, ROWS_ABOVE_HEADER + 2)]
    grids = {d: [_cells(next(_reader([line], d))) for line in head] for d in _DELIMITERS}
    tops = {d: top for d in grids if (top := named_top(grids[d], reading.columns))}
    tops = tops or {d: top for d in grids if (top := unnamed_top(grids[d]))}
    if not tops:
        return None
    delimiter = min(tops, key=lambda d: tops[d].first_row)
    top = tops[delimiter]
    with open_text(reading.path) as stream:
        lines = list(islice(stream, top.first_row, None))
    # Programs often write tabs and pipes with no quoting, and then a quote is just a character.
    is_bare = delimiter in "\t|" and all(
        line.count(delimiter) == len(top.names) - 1 for line in lines if line.strip()
    )
    rows = _bare_rows(lines, top, delimiter) if is_bare else _rows(lines, top, delimiter, reading)
    return table_below(top, rows, reading)


def _bare_rows(lines: list[str], top: Top, delimiter: str) -> _Rows:
    for number, line in enumerate(lines, top.first_row + 1):
        cells = _cells(line.split(delimiter))
        if '"' in line:
            cells = [q[1].replace('""', '"') if (q := _QUOTED.fullmatch(c)) else c for c in cells]
        yield f"line {number}", cells


def _rows(lines: list[str], top: Top, delimiter: str, reading: Reading) -> _Rows:
    reader, start = _reader(lines, delimiter, strict=True), 0
    short = len(top.names) - 1 if top.names[-2:] == ["comment_number", "comment"] else None
    while start < len(lines):
        place = f"line {top.first_row + start + 1}"
        try:
            cells = _cells(next(reader))
            if reader.line_num > start + 1 and any(_holds_a_row(cell, delimiter) for cell in cells):
                raise csv.Error("a quote is left open, and takes in the next rows")
        except csv.Error as error:
            reading.fault(
                place,
                f'cannot be read: {error}. Put a caption that holds {delimiter!r} or " between '
                f'double quotes, and double each " inside it. A caption may have '
                f"{LONGEST_CAPTION:,} characters.",
            )
        else:
            if len(cells) == short and (run_together := _NUMBER_AND_CAPTION.fullmatch(cells[-1])):
                cells[-1:] = run_together.groups()
            yield place, cells
        start = reader.line_num


def _holds_a_row(cell: str, delimiter: str) -> bool:
    _, _, later = cell.partition("\n")
    parts = (line.split(delimiter) for line in later.split("\n") if delimiter in line)
    return any(is_photo_name(part.strip()) for own in parts for part in own)


def _reader(lines: list[str], delimiter: str, strict: bool = False) -> Any:
    # Flickr30k pads its pipes, and quotes nothing: some captions just start with a quote.
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=delimiter != "|")


def _cells(row: list[str]) -> list[str]:
    return list(map(str.strip, row))
