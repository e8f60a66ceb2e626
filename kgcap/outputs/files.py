"""Many photos' captions as one file, whose extension gives its format."""

import csv
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from kgcap.errors import KgcapError
from kgcap.storage.files import replacing, write_json

_FORMULA_STARTS = ("=", "+", "-", "@")
_COCO_NAME = re.compile(r"(?:COCO_\w+_)?(\d{12})")
_SHOWN_BY_BROWSERS = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".avif", ".bmp")


class Captioned(NamedTuple):
    image: str
    caption: str
    confidence: float


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise KgcapError(f"{path} has no known format. End its name in {', '.join(_WRITERS)}.")
    if path.exists() or path.is_symlink():
        raise KgcapError(f"{path} exists, and may hold your corrections. Name another file.")


def write_output(path: Path, rows: Sequence[Captioned], language: str) -> None:
    check_output(path)
    _WRITERS[path.suffix.lower()](path, rows, language)


def as_cells(image: str, caption: str) -> tuple[str, str]:
    """So that a spreadsheet takes neither for a formula. kgcap reads both back as they were."""
    return (
        "./" * image.lstrip().startswith((*_FORMULA_STARTS, '"')) + image,
        "'" * caption.startswith(_FORMULA_STARTS) + caption,
    )


def _write_csv(path: Path, rows: Sequence[Captioned], _language: str) -> None:
    # Without the byte order mark, Excel would not read it as UTF-8.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(Captioned._fields)
        writer.writerows((*as_cells(row.image, row.caption), row.confidence) for row in rows)


def _write_json_lines(path: Path, rows: Sequence[Captioned], _language: str) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row._asdict(), ensure_ascii=False) + "\n" for row in rows)


def _write_coco_results(path: Path, rows: Sequence[Captioned], _language: str) -> None:
    """COCO's own photos go by the number in their names, as its server wants."""
    numbers = [_COCO_NAME.fullmatch(Path(row.image).stem) for row in rows]
    ids: list[int | str] = [int(number[1]) for number in numbers if number]
    if len(set(ids)) < len(rows):
        ids = [row.image for row in rows]
    pairs = zip(ids, rows, strict=True)
    write_json(path, [{"image_id": key, "caption": row.caption} for key, row in pairs], indent=1)


def _write_gallery(path: Path, rows: Sequence[Captioned], language: str) -> None:
    from kgcap.report.pages import write_page
    from kgcap.report.pictures import thumbnail

    def address(photo: Path) -> str:
        if photo.suffix.lower() not in _SHOWN_BY_BROWSERS:
            return thumbnail(photo).url
        return quote(Path(os.path.relpath(photo, path.parent)).as_posix())

    doubtful_first = sorted(rows, key=lambda row: row.confidence)
    photos = [(address(Path(row.image)), row) for row in doubtful_first]
    write_page(path, "gallery", language, photos=photos)


_WRITERS: dict[str, Callable[[Path, Sequence[Captioned], str], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".json": _write_coco_results,
    ".html": _write_gallery,
}
