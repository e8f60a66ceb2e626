"""Laws of every reader, on seeded random captions."""

import csv
import io
import json
import random

import pytest

from kgcap.data.formats import read_captions
from kgcap.errors import KgcapError
from support import any_script, awkward_text


def table(captions, delimiter):
    rows = [(name, text) for name in captions for text in captions[name]]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("image", "text"), *rows])
    return text.getvalue()


def coco(captions):
    images = [{"id": n, "file_name": name} for n, name in enumerate(captions)]
    notes = [{"image_id": i["id"], "caption": c} for i in images for c in captions[i["file_name"]]]
    return json.dumps({"images": images, "annotations": notes}, ensure_ascii=False)


def karpathy(captions):
    images = [
        {"filename": name, "split": "val", "sentences": [{"raw": text} for text in texts]}
        for name, texts in captions.items()
    ]
    return json.dumps({"images": images})


def json_lines(captions):
    rows = ({"file_name": name, "text": texts} for name, texts in captions.items())
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)


def tokens(captions):
    return "".join(f"{k}#{n}\t{text}\n" for k in captions for n, text in enumerate(captions[k]))


# Each file's writer, and the characters that its format cannot hold.
FORMATS = {
    "comma.csv": (lambda captions: table(captions, ","), "\r"),
    "semicolon.csv": (lambda captions: table(captions, ";"), "\r"),
    "tab.tsv": (lambda captions: table(captions, "\t"), "\r"),
    "pipe.csv": (lambda captions: table(captions, "|"), "\r"),
    "coco.json": (coco, ""),
    "karpathy.json": (karpathy, ""),
    "plain.json": (json.dumps, ""),
    "lists.csv": (lambda captions: table({k: [repr(v)] for k, v in captions.items()}, ","), ""),
    "metadata.jsonl": (json_lines, ""),
    "flickr.token": (tokens, "\t\r\n"),
}
formats = pytest.mark.parametrize("name", FORMATS)


def random_captions(rng, without):
    return {
        f"狗 {photo}.jpg": [
            f"a{awkward_text(rng, without)}{any_script(rng)}z" for _ in range(rng.randint(1, 7))
        ]
        for photo in range(20)
    }


@formats
def test_every_caption_comes_back_with_its_own_photo(tmp_path, name):
    write, without = FORMATS[name]
    for seed in range(10):
        captions = random_captions(random.Random(seed), without)
        (tmp_path / name).write_bytes(write(captions).encode("utf-8-sig" if seed % 2 else "utf-8"))
        assert {p.name: p.captions for p in read_captions(tmp_path / name)} == captions


@formats
def test_a_damaged_file_is_read_or_refused_by_name_and_never_crashes(tmp_path, name):
    write, without = FORMATS[name]
    rng, refused = random.Random(0), 0
    whole = write(random_captions(rng, without)).encode()
    for _ in range(200):
        start = rng.randrange(len(whole))
        junk = rng.choice([b"", b'"', b"\n", b"\0", b"\xff", b"[", b"null", b","])
        (tmp_path / name).write_bytes(whole[:start] + junk + whole[start + rng.randrange(40) :])
        try:
            assert all(photo.name and photo.captions for photo in read_captions(tmp_path / name))
        except KgcapError as error:
            assert name in str(error)
            refused += 1
    assert refused
