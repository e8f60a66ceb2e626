"""Workbooks and Parquet files."""

from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.errors import KgcapError
from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json
from projects import write_collection

HEADER = ["Filename", "Alt text"]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "c.xlsx")
    return folder / "c.xlsx"


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    rows = [["My photos"], [], HEADER, [12, "A dog"], [], ["b.jpg", 1920]]
    photos = read_captions(workbook(tmp_path, notes=[["To do"]], photos=rows))
    assert photos == [Photo("12", "12", ["A dog"]), Photo("b.jpg", "b.jpg", ["1920"])]


def test_several_sheets_are_splits_or_are_refused(tmp_path):
    one, two = [HEADER, ["a.jpg", "A dog"]], [HEADER, ["b.jpg", "A cat"]]
    photos = read_captions(workbook(tmp_path, Train=one, Test=two))
    assert [(p.name, p.split) for p in photos] == [("a.jpg", "train"), ("b.jpg", "test")]
    with pytest.raises(KgcapError, match="sheets draft, final"):
        read_captions(workbook(tmp_path, draft=one, final=two))
    with pytest.raises(KgcapError, match="sheet 'only', row 3 has no caption"):
        read_captions(workbook(tmp_path, only=[*one, ["c.jpg"]]))


@pytest.mark.parametrize("name", ["c.xlsx", "c.parquet"])
def test_a_damaged_container_is_named(tmp_path, name):
    (tmp_path / name).write_text("image,caption")
    with pytest.raises(KgcapError, match=f"{name} cannot be read"):
        read_captions(tmp_path / name)


def test_parquet_with_names(tmp_path):
    table = pa.table({"file_name": ["a.jpg"], "captions": [["A dog", "It runs"]]})
    pq.write_table(table, tmp_path / "c.parquet")
    assert read_captions(tmp_path / "c.parquet") == [Photo("a.jpg", "a.jpg", ["A dog", "It runs"])]


@pytest.mark.parametrize("path", [None, "image.png"])
def test_a_project_from_shards_with_the_photos_inside(kgcap, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    write_collection(tmp_path, 40)
    photos = [Path(f"photos/{number}.png").read_bytes() for number in range(40)]
    rows = [
        {"image": {"bytes": content, "path": path}, "text": f"The photo {number}", "filename": "x"}
        for number, content in enumerate(photos)
    ]
    Path("shards").mkdir()
    for name, part in [("train-00000-of-00001", rows[:35]), ("test-00000-of-00001", rows[35:])]:
        pq.write_table(pa.Table.from_pylist(part), f"shards/{name}.parquet")
    assert "Unpacked 40 photos" in kgcap("init", "p", "--captions", "shards").stderr
    monkeypatch.chdir("p")
    kgcap("stage", "prepare")
    assert [len(read_json(paths.photos(split))) for split in paths.SPLITS] == [25, 10, 5]
    for photo in read_captions(paths.captions("test")):
        number = int(photo.captions[0].split()[-1])
        assert number >= 35 and Path("data/images", photo.name).read_bytes() == photos[number]
