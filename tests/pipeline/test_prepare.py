"""Splitting a user's own photos: few of them, or with copies."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()


def photos(count, suffix=".jpg", size=(160, 120)):
    names = [f"{number}{suffix}" for number in range(count)]
    for seed, name in enumerate(names):
        pixels = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize(size).save(Path("images", name))
    return names


def start(names, settings="", **lists):
    Path("captions.txt").write_text("".join(f"{name}#0\tA dog .\n" for name in names))
    for split, members in lists.items():
        Path(f"{split}.txt").write_text("\n".join(members))
    if lists:
        settings += "splits: {train: train.txt, val: val.txt, test: test.txt}"
    paths.PARAMS.write_text(
        f"lambda: 0\ndata: {{captions: captions.txt, images: images, {settings}}}"
    )


def listed():
    return [list(read_json(paths.photos(split))) for split in paths.SPLITS]


def test_resized_copies_share_their_originals_split(kgcap):
    start(photos(60) + photos(60, "-small.png", (80, 60)))
    assert "Photos with copies: 60" in kgcap("stage", "prepare").stderr
    for names in listed():
        originals = [name for name in names if name.endswith(".jpg")]
        assert set(names) == {*originals, *(n.replace(".jpg", "-small.png") for n in originals)}
    assert sum(map(len, listed())) == 120
    for name, digest in read_json(paths.photos("test")).items():
        assert digest == hashlib.sha256(Path("images", name).read_bytes()).hexdigest()


def test_with_lists_the_training_copy_is_named_and_left_out(kgcap):
    names, [copy] = photos(6), photos(1, "-small.png", (80, 60))
    start([*names, copy], train=[copy, *names[4:]], val=names[2:4], test=names[:2])
    printed = kgcap("stage", "prepare").stderr
    assert "Left 0-small.png out of train: it is a copy of 0.jpg in test" in printed
    assert "only 2 photos in val" in printed
    assert listed() == [names[4:], names[2:4], names[:2]]


@pytest.mark.parametrize(("count", "copies"), [(12, 0), (29, 29)])
def test_too_few_photos_are_refused_with_how_many_to_add(kgcap, count, copies):
    start(photos(count) + photos(copies, "-small.png", (80, 60)))
    printed = kgcap("stage", "prepare", exit_code=1).stderr
    assert f"captions.txt has {count} distinct photos" in printed
    assert f"Add {30 - count} more" in printed and not paths.photos("train").exists()


@pytest.mark.parametrize("count", [30, 50])
def test_a_small_collection_gets_splits_that_can_be_scored(kgcap, count):
    start(photos(count), "holdout: 0.001")
    kgcap("stage", "prepare")
    assert list(map(len, listed())) == [count - 15, 10, 5]


def test_skipped_photos_do_not_count_towards_a_split(kgcap):
    start([*photos(30), *(f"absent-{n}.jpg" for n in range(30))], "skip_bad_photos: true")
    kgcap("stage", "prepare")
    train, val, test = map(len, listed())
    assert train + val + test == 30 and val >= 10 and test >= 5


@pytest.mark.parametrize("split", paths.SPLITS)
def test_a_given_split_of_one_photo_is_refused(kgcap, split):
    names = photos(6)
    lists = {"train": names[:2], "val": names[2:4], "test": names[4:]}
    start(names, **lists | {split: lists[split][:1]})
    printed = kgcap("stage", "prepare", exit_code=1).stderr
    assert f"The {split} split of {split}.txt has one usable photo" in printed


def test_flickr8ks_photo_that_was_never_published_stops_nothing(kgcap):
    start([*photos(30), "2258277193_586949ec62.jpg.1"])
    assert "1 captioned photos are in no split" in kgcap("stage", "prepare").stderr


@pytest.mark.parametrize(("held_out", "sizes"), [("test", [28, 10, 2]), ("train", [25, 10, 5])])
def test_splits_that_a_table_lacks_are_drawn(kgcap, held_out, sizes):
    start(names := photos(40))
    rows = [f"{name},A dog,{held_out if n < 2 else 'train'}" for n, name in enumerate(names)]
    Path("captions.txt").write_text("\n".join(["image,caption,set", *rows]))
    assert "splits from 'set'" in kgcap("stage", "prepare").stderr
    assert list(map(len, listed())) == sizes


def test_a_nearly_black_photo_is_named(kgcap):
    start([*photos(30), "scan.png"])
    Image.new("RGB", (32, 32), (9, 9, 9)).save("images/scan.png")
    assert "nearly black. Check them: scan.png" in kgcap("stage", "prepare").stderr
