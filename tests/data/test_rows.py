"""JSON Lines, lists of records, and folders of .txt files."""

import json

import pytest

from kgcap.data.formats import read_captions
from kgcap.errors import KgcapError

CAPTIONS = {"a.jpg": ["A dog", "It runs"], "in/b.c.PNG": ["一只猫"]}


def read(folder, files, name=""):
    for file, text in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_bytes(text.encode())
    return {photo.name: photo.captions for photo in read_captions(folder / name)}


@pytest.mark.parametrize(
    "rows",
    [
        [{"file_name": name, "text": text} for name in CAPTIONS for text in CAPTIONS[name]],
        [{"Captions": texts, "id": 1, "Image": name} for name, texts in CAPTIONS.items()],
        [
            {"image": "a.jpg", "image_id": 7, "caption_1": "A dog", "caption_2": "It runs"},
            {"image": "in/b.c.PNG", "caption_1": "一只猫", "caption_2": None},
        ],
    ],
)
def test_records_as_lines_and_as_a_list(tmp_path, rows):
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))
    assert read(tmp_path, {"metadata.jsonl": lines}, "metadata.jsonl") == CAPTIONS
    assert read(tmp_path, {"list.json": json.dumps(rows)}, "list.json") == CAPTIONS


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"image": "b", "caption": "cut', "line 2 is malformed"),
        ('["b", "A cat"]', "line 2 .*not an object"),
        ('{"image": "b"}', "line 2 needs a field named image and one named caption"),
        ('{"image": "b", "caption": null}', "line 2 has no caption"),
        ('{"image": "b", "caption": 5}', "line 2 .*expected text"),
        ('{"image": "b", "caption": "half \\ud83d"}', "line 2 .*surrogates"),
        ('{"image": "b", "caption": "x", "text": "y"}', "caption, text could be"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(KgcapError, match=message):
        read(tmp_path, {"c.jsonl": '{"image": "a", "caption": "A dog"}\n' + line}, "c.jsonl")


def test_a_txt_file_beside_each_photo(tmp_path, caplog):
    files = dict.fromkeys([*CAPTIONS, "bare.jpg", "blank.jpg", "._a.jpg", "._a.txt"], "")
    files |= {"a.TXT": "\ufeffA dog\r\n\r\nIt runs", "in/b.c.PNG.txt": "一只猫\n", "blank.txt": " "}
    assert read(tmp_path, files | {"README.txt": "Mine"}) == CAPTIONS
    assert "2 photos with no captions: bare.jpg, blank.jpg" in caplog.text
    assert "1 .txt files with no photo" in caplog.text and "README.txt" in caplog.text


def test_a_txt_file_that_two_photos_could_own_is_refused(tmp_path):
    with pytest.raises(KgcapError, match=r"a\.txt could belong to a\.jpg or a\.png"):
        read(tmp_path, {"a.jpg": "", "a.png": "", "a.txt": "A dog"})
