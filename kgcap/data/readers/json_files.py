"""JSON and JSON Lines: telling the layouts apart, and reading those that are tables."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from kgcap.data.photo import Photo
from kgcap.data.readers.cells import captions_in
from kgcap.data.readers.coco import read_coco
from kgcap.data.readers.columns import is_header
from kgcap.data.readers.karpathy import read_karpathy
from kgcap.data.readers.label_studio import label_studio_records
from kgcap.data.readers.reading import Reading, as_text
from kgcap.data.readers.table import read_table, table_of
from kgcap.errors import KgcapError
from kgcap.storage.files import read_json, read_lines

_MOST_COLUMNS = 1000


def read_json_captions(reading: Reading) -> list[Photo]:
    match content := read_json(reading.path, _keeping_repeats):
        case {"images": list(images), "annotations": list(annotations)}:
            return read_coco(images, annotations, reading)
        case {"images": [{"sentences": _, "filename": _}, *_] as images}:
            return read_karpathy(images, reading)
        case [{"data": dict(), "annotations": list()}, *_]:
            return _read_records(label_studio_records(content, reading), reading)
        case [dict(), *_]:
            return _read_records(_numbered(content), reading)
        case {"columns": list(names), "data": list(rows)}:  # pandas' orient="split".
            return _read_records(
                _numbered(dict(zip(names, r, strict=False)) for r in rows), reading
            )
        case dict() if len(content) < _MOST_COLUMNS and is_header(list(content), reading.columns):
            return _read_records(_rows_of_columns(content, reading), reading)
        case dict() if len(lists := [v for v in content.values() if _is_table(v, reading)]) == 1:
            return _read_records(_numbered(lists[0]), reading)
        case dict() if any(isinstance(value, dict) for value in content.values()):
            return _read_records(_keyed_records(content, reading), reading)
        case dict():
            return _read_mapping(content, reading)
    raise KgcapError(
        f"{reading.path} is not a captions file that kgcap knows. Give COCO JSON, Karpathy JSON, "
        "a list of records with 'image' and 'caption', or {photo: [captions]}."
    )


def read_json_lines(reading: Reading) -> list[Photo]:
    def records() -> Iterator[tuple[str, Any]]:
        for number, line in read_lines(reading.path):
            with reading.at(place := f"line {number}"):
                yield place, decoder.decode(line)

    decoder = json.JSONDecoder(object_pairs_hook=_keeping_repeats)
    return _read_records(records(), reading)


def _keeping_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that comes again keeps all its values, where `json` would keep only the last."""
    if len(unique := dict(pairs)) == len(pairs):
        return unique
    values: dict[str, list[Any]] = {key: [] for key in unique}
    for key, value in pairs:
        values[key].append(value)
    return {key: own[0] if len(own) == 1 else own for key, own in values.items()}


def _numbered(records: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"record {number}", record) for number, record in enumerate(records))


def _is_table(value: object, reading: Reading) -> bool:
    match value:
        case [dict(first), *_]:
            return is_header(list(first), reading.columns)
    return False


def _rows_of_columns(columns: dict[str, Any], reading: Reading) -> Iterator[tuple[str, Any]]:
    """As pandas and `datasets` write a table: a list or a mapping for each column."""
    with reading.at("its table of columns"):
        cells = {k: v if isinstance(v, dict) else dict(enumerate(v)) for k, v in columns.items()}
        if any(isinstance(column, str) for column in columns.values()):
            yield "its one record", columns
            return
        for row in dict.fromkeys(row for column in cells.values() for row in column):
            yield f"row {row}", {name: column.get(row) for name, column in cells.items()}


def _keyed_records(records: dict[str, Any], reading: Reading) -> Iterator[tuple[str, Any]]:
    """The key is the photo, unless the record names one."""
    for key, record in records.items():
        with reading.at(place := repr(key)):
            has_photo = is_header(list(record.keys()), reading.columns)
            yield place, record if has_photo else {"image": key} | record


def _read_records(records: Iterable[tuple[str, Any]], reading: Reading) -> list[Photo]:
    objects = {}
    for place, record in records:
        if isinstance(record, dict):
            objects[place] = record
        else:
            reading.fault(place, "is not an object. Fix or drop it.")
    return read_table(table_of(list(objects.values()), list(objects)), reading)


def _read_mapping(captions: dict[str, Any], reading: Reading) -> list[Photo]:
    photos = []
    for name, cell in captions.items():
        with reading.at(repr(name)):
            photos.append(Photo(as_text(name), name, captions_in(cell)))
    return photos
