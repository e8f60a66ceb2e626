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
        ('["b", "A cat"]', "line 2 is not an object"),
        ('{"image": "b"}', "line 2 has no caption"),
        ('{"image": "b", "caption": null}', "line 2 has no caption"),
        ('{"image": "b", "caption": 5}', "line 2 .*expected text"),
        ('{"image": "b", "caption": "half \\ud83d"}', "line 2 .*surrogates"),
        ('{"image": "b", "image": "c", "caption": "x"}', "line 2 .*expected text"),
        ('{"image": "b", "caption": {"en": "x", "de": "y"}}', "line 2 .*just the caption"),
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
    assert "1 caption files that no photo takes" in caplog.text and "README.txt" in caplog.text


def test_a_txt_file_that_two_photos_could_own_is_refused(tmp_path):
    with pytest.raises(KgcapError, match=r"a\.txt could belong to a\.jpg or a\.png"):
        read(tmp_path, {"a.jpg": "", "a.png": "", "a.txt": "A dog"})


@pytest.mark.parametrize(
    ("text", "captions"),
    [
        ("**Subject:**\nA red kettle.\n\n**Setting:**\nA stove.", ["A red kettle. A stove."]),
        ("# Photo\n- **Subject:** A **red** kettle.\n- It boils.", ["A red kettle. It boils."]),
        (
            "A red kettle. It boils.\n\nBehind is a wall.",
            ["A red kettle. It boils. Behind is a wall."],
        ),
        ("A red kettle stands on\na stove.", ["A red kettle stands on a stove."]),
        ("A red kettle. It boils.\nA stove.", ["A red kettle. It boils.", "A stove."]),
        ("Subject: a kettle\na stove", ["Subject: a kettle", "a stove"]),
    ],
)
def test_a_long_description_is_one_caption(tmp_path, text, captions):
    assert read(tmp_path, {"a.heic": "", "a.caption": text}) == {"a.heic": captions}


def test_other_files_beside_the_photos_are_counted(tmp_path, caplog):
    read(tmp_path, {"a.jpg": "", "a.txt": "A dog", "b.CR2": ""})
    assert "1 files that are neither photos nor captions: b.CR2" in caplog.text


ROWS = [{"image": "a.jpg", "caption": "A dog"}, {"image": "b.jpg", "caption": "A cat"}]


def task(name, text, **annotation):
    result = {"type": "textarea", "from_name": "words", "value": {"text": [text]}}
    return {"data": {"captioning": name}, "annotations": [{"result": [result], **annotation}]}


@pytest.mark.parametrize(
    "content",
    [
        {"a.jpg": "A dog", "b.jpg": "['A cat']"},
        {"a.jpg": {"caption": "A dog", "tags": "x, y"}, "b.jpg": {"caption": "A cat"}},
        {"a.jpg": [{"caption": "A dog"}], "b.jpg": [{"caption": "A cat"}]},
        {"7": ROWS[0], "8": ROWS[1]},
        {"version": 1, "annotations": ROWS},
        {"images": ROWS},
        {"image": ["a.jpg", "b.jpg"], "caption": ["A dog", "A cat"]},
        {"image": {"0": "a.jpg", "1": "b.jpg"}, "caption": {"1": "A cat", "0": "A dog"}},
        {"columns": ["image", "caption"], "data": [["a.jpg", "A dog"], ["b.jpg", "A cat"]]},
        [{"file_name": r["image"], "prompt": r["caption"]} for r in ROWS],
        [task("a.jpg", "A dog"), task("c.jpg", "No", was_cancelled=True), task("b.jpg", "A cat")],
        [*ROWS, {"image": "a.jpg", "caption": "Too blurred", "is_precanned": True}],
    ],
)
def test_json_layouts(tmp_path, content):
    found = read(tmp_path, {"c.json": json.dumps(content)}, "c.json")
    assert found == {"a.jpg": ["A dog"], "b.jpg": ["A cat"]}


def test_a_repeated_key_keeps_both_captions(tmp_path):
    text = '{"a.jpg": ["A dog"], "b.jpg": ["A cat"], "a.jpg": "A hound"}'
    assert read(tmp_path, {"c.json": text}, "c.json")["a.jpg"] == ["A dog", "A hound"]


def test_textcaps(tmp_path):
    record = {"image_id": "p1", "image_name": "p1", "image_path": "train/p1.jpg", "caption_id": 3}
    record |= {"caption_tokens": ["<s>", "a"], "caption_str": "A sign", "reference_strs": ["x"]}
    found = read(tmp_path, {"c.json": json.dumps({"data": [record]})}, "c.json")
    assert found == {"train/p1.jpg": ["A sign"]}
