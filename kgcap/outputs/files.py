"""Many photos' captions as one file, whose extension gives its format."""

import csv
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile

from kgcap.errors import KgcapError, some
from kgcap.storage.files import replacing, write_json
from kgcap.text.spreadsheets import FORMULA_STARTS, as_text_cell

_COCO_NAME = re.compile(r"(?:COCO_(?P<set>\w+)_)?(?P<id>\d{12})")
_COCO_SETS = ("val2014", "test2014")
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


def check_photos(path: Path, photos: Sequence[Path]) -> None:
    """That the format has a place for each, before hours go into captioning them."""
    if path.suffix.lower() != ".zip":
        return
    advice = f"{path} is for the COCO server. Give the photos of {' and '.join(_COCO_SETS)} alone."
    if foreign := [photo for photo in photos if _coco_set(photo) not in _COCO_SETS]:
        raise KgcapError(f"{advice} These are not named as theirs are: {some(foreign, 3)}")
    if missing := set(_COCO_SETS) - set(map(_coco_set, photos)):
        raise KgcapError(f"{advice} There are none of {some(sorted(missing))}.")


def write_output(path: Path, rows: Sequence[Captioned], language: str) -> None:
    check_output(path)
    _WRITERS[path.suffix.lower()](path, rows, language)


def as_cells(image: str, caption: str) -> tuple[str, str]:
    """So that a spreadsheet takes neither for a formula. kgcap reads both back as they were."""
    return (
        "./" * image.lstrip().startswith((*FORMULA_STARTS, '"')) + image,
        as_text_cell(caption),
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
    write_json(path, _coco_results(rows), indent=1)


def _write_coco_submission(path: Path, rows: Sequence[Captioned], _language: str) -> None:
    with replacing(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        for name in _COCO_SETS:
            results = _coco_results([row for row in rows if _coco_set(row.image) == name])
            archive.writestr(f"captions_{name}_kgcap_results.json", json.dumps(results))


def _coco_set(photo: str | Path) -> str | None:
    named = _COCO_NAME.fullmatch(Path(photo).stem)
    return named["set"] if named else None


def _coco_results(rows: Sequence[Captioned]) -> list[dict[str, int | str]]:
    """COCO's own photos go by the number in their names, as its server wants."""
    numbers = [_COCO_NAME.fullmatch(Path(row.image).stem) for row in rows]
    ids: list[int | str] = [int(number["id"]) for number in numbers if number]
    if len(set(ids)) < len(rows):
        ids = [row.image for row in rows]
    return [{"image_id": key, "caption": row.caption} for key, row in zip(ids, rows, strict=True)]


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
    ".zip": _write_coco_submission,
    ".html": _write_gallery,
}
