"""Parquet, including Hugging Face's files with the photos inside."""

import hashlib
import io
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from kgcap.data.listing import is_photo_name, photo_formats
from kgcap.data.photo import SPLIT_NAMES
from kgcap.data.readers.table import Table, stacked, table_of
from kgcap.errors import KgcapError
from kgcap.storage.files import replacing

_ROWS_AT_ONCE = 256


def parquet_table(files: list[Path]) -> Table:
    """Files named as in train-00000-of-00002.parquet give their rows that split."""
    tables = []
    for file in files:
        records = [{k: _without_pixels(v) for k, v in row.items()} for row in _rows(file)]
        prefix = f"{file.name}, " if len(files) > 1 else ""
        places = [f"{prefix}row {number}" for number in range(len(records))]
        split = next((w for w in re.split(r"[\W_]", file.stem.lower()) if w in SPLIT_NAMES), None)
        tables.append((split, table_of(records, places)))
    return stacked(tables)


def unpack_photos(files: list[Path], folder: Path) -> int:
    """Write the photos inside to files, under the names that the table gives. Count them."""
    names = set()
    for cell in (cell for file in files for row in _rows(file) for cell in row.values()):
        if content := _pixels(cell):
            names.add(name := _without_pixels(cell))
            if not (folder / name).exists():  # Its name holds its digest, so it is the same.
                with replacing(folder / name) as draft:
                    draft.write_bytes(content)
    return len(names)


def _rows(file: Path) -> Iterator[dict[str, Any]]:
    try:
        with pq.ParquetFile(file) as stored:
            for batch in stored.iter_batches(_ROWS_AT_ONCE):
                yield from batch.to_pylist()
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise KgcapError(f"{file} cannot be read as Parquet ({error}). Get it again.") from error


def _pixels(cell: object) -> bytes | None:
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) else None


def _without_pixels(cell: Any) -> Any:
    """A photo becomes its name. Different photos may come with one path, or with none."""
    path = cell.get("path") if isinstance(cell, dict) and "bytes" in cell else None
    if not (content := _pixels(cell)):
        return path or cell
    digest, own = hashlib.sha256(content).hexdigest()[:16], PureWindowsPath(path or "").name
    if is_photo_name(own):
        return f"{digest}/{own}"
    try:
        with Image.open(io.BytesIO(content), formats=photo_formats()) as photo:
            return f"{digest}.{photo.format}".lower()
    except (OSError, Image.DecompressionBombError):
        return f"{digest}.bin"  # If it is meant as a photo, `prepare` says that it is not one.
