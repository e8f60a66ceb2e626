import json

import pytest

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.data.readers.coco import write_coco
from kgcap.errors import KgcapError
from support import real_data

TOKENS = "a.jpg#0\tA dog runs .\nb c.jpg#0\tShirt #1 is red\na.jpg#1\tA café\n"
PHOTOS = [
    Photo("a.jpg", "a.jpg", ["A dog runs .", "A café"]),
    Photo("b c.jpg", "b c.jpg", ["Shirt #1 is red"]),
]


def read(folder, name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    (folder / name).write_bytes(text.encode())
    return read_captions(folder / name)


@pytest.mark.parametrize(
    "text",
    [
        TOKENS,
        "\ufeff" + TOKENS,
        TOKENS.replace("\n", "\r\n"),
        TOKENS.replace("\n", "\n\n"),
        TOKENS.replace("\t", " "),
        TOKENS.strip(),
    ],
)
def test_token_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, "captions.token", text) == PHOTOS


def test_karpathy_restval_trains(tmp_path):
    image = {"filepath": "val2014", "filename": "a.jpg", "cocoid": 7, "split": "restval"}
    content = {"images": [image | {"sentences": [{"raw": "A dog.", "tokens": ["a", "dog"]}]}]}
    assert read(tmp_path, "k.json", content) == [Photo("val2014/a.jpg", 7, ["A dog."], "train")]


def test_coco_json_round_trip(tmp_path):
    photos = [Photo("a.jpg", 3, ["one\ntwo", "狗\u2028"]), *PHOTOS[1:]]
    write_coco(tmp_path / "c.json", photos)
    assert read_captions(tmp_path / "c.json") == photos


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", "a.jpg#0\tfine\na.jpg wrong\n", r"c\.txt, line 2"),
        ("c.txt", "a.jpg#0\t\n", "line 1"),
        ("c.txt", "a.jpg#0\tA dog\ta third column\n", "line 1"),
        ("c.txt", "A dog runs.\nA cat sleeps.\n", "line 1 .* add a header"),
        ("c.txt", "\n", "contains no captions"),
        ("c.json", '{"images": [', "not valid JSON.*line 1"),
        ("c.json", [1], "not a captions file"),
        (
            "c.json",
            [{"image_id": "a", "caption": ["x"]}, {"image_id": "b"}],
            "record 1 has no caption",
        ),
        ("c.json", {"images": [{"filename": "a", "sentences": []}]}, r"images\[0\] has no 'split'"),
        ("c.json", {"images": [{"filename": "a", "sentences": [], "split": "x"}]}, "its split"),
        ("c.json", {"images": [{"id": 1}, {"id": 1}], "annotations": []}, r"images\[1\].*id 1"),
        ("c.json", {"images": [], "annotations": [{"image_id": 4}]}, "no image has the id 4"),
        (
            "c.json",
            {"images": [{"id": 1}], "annotations": [{"image_id": 1, "caption": None}]},
            r"annotations\[0\].*expected text",
        ),
    ],
)
def test_a_bad_record_is_named(tmp_path, name, content, message):
    with pytest.raises(KgcapError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "photos", "captions"),
    [
        ("flickr8k/Flickr8k.token.txt", 8092, 40460),
        ("flickr30k-text/results_20130124.token.gz", 31014, 155070),
        ("coco/captions_val2017.json", 5000, 25014),
        ("flickr8k-cn/flickr8kzhc.caption.txt", 8091, 40455),
        ("flickr8k-cn/flickr8kzhmtest.captions.txt", 1000, 5000),
    ],
)
def test_real_files_are_read_whole(name, photos, captions):
    found = read_captions(real_data(name))
    assert (len(found), sum(len(photo.captions) for photo in found)) == (photos, captions)


def test_real_karpathy_json():
    first = read_captions(real_data("formats/karpathy_dataset_coco.json"))[0]
    assert (first.name, first.id) == ("val2014/COCO_val2014_000000391895.jpg", 391895)
    assert (first.split, len(first.captions)) == ("test", 5)


@pytest.mark.parametrize(
    ("line", "name", "caption"),
    [
        ("a.jpg#zhc#0 一只狗在跑。", "a.jpg", "一只狗在跑。"),
        ("12#zhb#4 一只:m 狗:n 在:p 12:30:t 跑:v", "12", "一只 狗 在 12:30 跑"),
        ("a.jpg#0 牌子上写着 stop:go", "a.jpg", "牌子上写着 stop:go"),
    ],
)
def test_flickr8k_cn_and_flickr30k_cn_lines(tmp_path, line, name, caption):
    assert read(tmp_path, "c.txt", line) == [Photo(name, name, [caption])]


def test_real_ai_challenger_json():
    first = read_captions(real_data("formats/ai_challenger_annotations.json"))[0]
    assert first.name == first.id == "8f00f3d0f1008e085ab660e70dffced16a8259f6.jpg"
    assert len(first.captions) == 5 and first.captions[0] == "两个衣着休闲的人在平整的道路上交谈"
