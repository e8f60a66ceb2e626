"""Reading captions from CSV and its kin: a header, then a photo and its captions on each row."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kgcap.captions.photo import SPLIT_NAMES, Photo
from kgcap.errors import KgcapError
from kgcap.files import open_text

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20
_PHOTO_COLUMN = re.compile(r"(image|img|photo|picture)?(file)?(name|path)?(?<=.)")
_CAPTION_COLUMN = re.compile(r"(caption|text|comment|sentence|description)s?\d*")
# One row of Flickr30k's results.csv lacks the pipe between these two.
_NUMBER_AND_CAPTION = re.compile(r"(\d+)\s+(.+)")


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    """In lower case, with only their letters and digits."""

    def columns(self, kind: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(self.names) if kind.fullmatch(name)]


def find_header(path: Path) -> Header | None:
    """The first line that names a column of photos and one of captions."""
    with open_text(path) as stream:
        for number, line in enumerate(islice(stream, _LINES_ABOVE_HEADER + 1), 1):
            for delimiter in _DELIMITERS:
                (cells,) = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter)
                header = Header(number, delimiter, [re.sub(r"[\W_]", "", c.lower()) for c in cells])
                if header.columns(_PHOTO_COLUMN) and header.columns(_CAPTION_COLUMN):
                    return header
    return None


def read_table(path: Path, header: Header) -> list[Photo]:
    photo_columns, caption_columns = map(header.columns, (_PHOTO_COLUMN, _CAPTION_COLUMN))
    kinds = {header.names[column].rstrip("s0123456789") for column in caption_columns}
    if len(photo_columns) > 1 or len(kinds) > 1:
        columns = photo_columns if len(photo_columns) > 1 else caption_columns
        raise KgcapError(
            f"{path}, line {header.line}: any of the columns "
            f"{', '.join(header.names[column] for column in columns)} could be the one to read. "
            "Rename the others."
        )
    photos: dict[str, Photo] = {}
    for number, cells in _rows(path, header):
        name, captions = cells[photo_columns[0]], [cells[c] for c in caption_columns if cells[c]]
        if not (name and captions):
            raise KgcapError(
                f"{path}, line {number} has no {'caption' if name else 'photo'}. "
                "Fill it in, or remove the row."
            )
        split = cells[header.names.index("split")].lower() if "split" in header.names else None
        photo = photos.setdefault(name, Photo(name, name, split=SPLIT_NAMES.get(split or "")))
        if split is not None and SPLIT_NAMES.get(split, split) != photo.split:
            raise KgcapError(
                f"{path}, line {number}: the split of {name} is {split!r}. "
                "Make it train, val or test, the same on all of that photo's rows."
            )
        photo.captions += captions
    return list(photos.values())


def _rows(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, as wide as the header, each with its first line's number."""
    width = max(column for column, name in enumerate(header.names, 1) if name)
    number = header.line + 1
    with open_text(path) as stream:
        lines = islice(stream, header.line, None)
        # Flickr30k pads its pipes, and quotes nothing: some captions just start with a quote.
        reader = csv.reader(
            lines, delimiter=header.delimiter, strict=True, skipinitialspace=header.delimiter != "|"
        )
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if header.names[len(cells) - 1 :] == ["commentnumber", "comment"] and (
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
                f'{header.delimiter!r} or " between double quotes, and double each " inside it.'
            ) from error
