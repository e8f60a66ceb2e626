"""Reading captions from CSV and its kin: a header, then a photo and its captions on each row."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kgcap.data.photo import Photo
from kgcap.data.records import LONGEST_CAPTION
from kgcap.data.rows import Fields
from kgcap.errors import KgcapError
from kgcap.storage.files import open_text

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20
# One row of Flickr30k's results.csv lacks the pipe between these two.
_NUMBER_AND_CAPTION = re.compile(r"(\d+)\s+(.+)")


class Header(NamedTuple):
    line: int
    delimiter: str
    fields: Fields


def find_header(path: Path) -> Header | None:
    """The first line that names a column of photos and one of captions."""
    with open_text(path) as stream:
        for number, line in enumerate(islice(stream, _LINES_ABOVE_HEADER + 1), 1):
            for delimiter in _DELIMITERS:
                (cells,) = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter)
                if (fields := Fields(cells)).suffice():
                    return Header(number, delimiter, fields)
    return None


def read_table(path: Path, header: Header) -> list[Photo]:
    header.fields.check(f"{path}, line {header.line}")
    photos: dict[str, Photo] = {}
    for number, cells in _rows(path, header):
        header.fields.add(cells, photos, f"{path}, line {number}")
    return list(photos.values())


def _rows(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, as wide as the header, each with its first line's number."""
    names, number = header.fields.names, header.line + 1
    width = max(column for column, name in enumerate(names, 1) if name)
    with open_text(path) as stream:
        lines = islice(stream, header.line, None)
        # Flickr30k pads its pipes, and quotes nothing: some captions just start with a quote.
        reader = csv.reader(
            lines, delimiter=header.delimiter, strict=True, skipinitialspace=header.delimiter != "|"
        )
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if names[len(cells) - 1 :] == ["commentnumber", "comment"] and (
                    run_together := _NUMBER_AND_CAPTION.fullmatch(cells[-1])
                ):
                    cells[-1:] = run_together.groups()
                cells += [""] * (width - len(cells))
                if any(cells[width:]):
                    raise csv.Error("it has more cells than the header")
                if any(cells):
                    yield number, cells
                number = header.line + reader.line_num + 1
        except csv.Error as error:
            raise KgcapError(
                f"{path}, line {number} cannot be read: {error}. Put a caption that holds "
                f'{header.delimiter!r} or " between double quotes, and double each " inside it. '
                f"A caption may have {LONGEST_CAPTION:,} characters."
            ) from error
