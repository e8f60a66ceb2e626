"""Reading any captions file."""

from pathlib import Path

from kgcap.data.listing import is_photo_name, visible_files
from kgcap.data.photo import Photo
from kgcap.data.readers.delimited import delimited_table
from kgcap.data.readers.json_files import read_json_captions, read_json_lines
from kgcap.data.readers.lines import read_caption_lines
from kgcap.data.readers.markers import may_have_markers
from kgcap.data.readers.reading import NamedColumns, Reading
from kgcap.data.readers.sidecars import read_sidecars
from kgcap.data.readers.table import read_table
from kgcap.errors import KgcapError


def read_captions(path: Path, columns: NamedColumns | None = None) -> list[Photo]:
    """The photos that have captions. It raises all the file's faults together."""
    photos = _read(reading := Reading(path, columns))
    for photo in photos:
        if may_have_markers("".join(photo.captions)):
            photo.captions = list(map(reading.without_markers, photo.captions))
        if not photo.captions:
            reading.counts["Photos left out, because they have no caption"] += 1
    reading.finish()
    if not (photos := [photo for photo in photos if photo.captions]):
        raise KgcapError(f"{path} contains no captions. Check the file's path.")
    return photos


def parquet_files(path: Path) -> list[Path]:
    """The file itself, or the shards in a folder that holds nothing but Parquet and notes."""
    files = visible_files(path) if path.is_dir() else [path]
    has_photos = any(is_photo_name(file.name) for file in files)
    return [] if has_photos else [file for file in files if file.suffix.lower() == ".parquet"]


def _read(reading: Reading) -> list[Photo]:
    suffix = Path(reading.path.name.lower().removesuffix(".gz")).suffix
    if shards := parquet_files(reading.path):
        from kgcap.data.readers.parquet import parquet_table

        return read_table(parquet_table(shards), reading)
    if reading.path.is_dir():
        return read_sidecars(reading)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        from kgcap.data.readers.workbook import workbook_table

        return read_table(workbook_table(reading), reading)
    if suffix == ".json":
        return read_json_captions(reading)
    if suffix in (".jsonl", ".ndjson"):
        return read_json_lines(reading)
    table = delimited_table(reading)
    return read_table(table, reading) if table else read_caption_lines(reading)
