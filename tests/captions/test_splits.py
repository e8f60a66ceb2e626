from collections import Counter

import pytest

from kgcap.captions.photo import Photo
from kgcap.captions.splits import (
    split_by_name,
    splits_from_lists,
    splits_without_lists,
    without_leaks,
)
from kgcap.errors import KgcapError

PHOTOS = [Photo(name, n) for n, name in enumerate(["x/a.jpg", "b.jpg", "x/c.jpg", "y/c.jpg"])]


def split(folder, **lists):
    for name, text in lists.items():
        (folder / name).write_text(text)
    return splits_from_lists(dict.fromkeys(lists, PHOTOS), {name: folder / name for name in lists})


def test_lists_take_paths_file_names_stems_and_ids(tmp_path):
    found = split(tmp_path, train="a.jpg\nb\n", val="2\n", test="y/c.jpg")
    assert found == {"x/a.jpg": "train", "b.jpg": "train", "x/c.jpg": "val", "y/c.jpg": "test"}


def test_a_photo_in_two_splits_is_refused(tmp_path):
    with pytest.raises(KgcapError, match=r"test, line 1: b is in .*train too"):
        split(tmp_path, train="b.jpg", test="b")


def test_unknown_and_ambiguous_entries_are_all_named(tmp_path):
    with pytest.raises(KgcapError, match=r"z\.jpg \(line 1\), c\.jpg \(line 3\)"):
        split(tmp_path, train="z.jpg\nb.jpg\nc.jpg")


def test_drawn_splits_have_the_asked_shares():
    counts = Counter(split_by_name(f"{n}.jpg", 0.1) for n in range(20_000))
    assert counts == pytest.approx({"train": 16_000, "val": 2000, "test": 2000}, rel=0.05)


def test_references_given_apart_are_their_whole_split_and_never_train():
    photos = [Photo(f"{n}.jpg", n) for n in range(200)]
    found = splits_without_lists(photos, {"test": [photos[0], Photo("new.jpg", "new")]}, 0.1)
    assert [name for name, split in found.items() if split == "test"] == ["0.jpg", "new.jpg"]
    assert len(found) == 201 and 10 < Counter(found.values())["val"] < 30
    with pytest.raises(KgcapError, match=r"both have 1\.jpg"):
        splits_without_lists(photos, {"val": photos[:2], "test": photos[1:3]}, 0.1)


def test_a_seed_draws_its_own_splits_and_added_photos_move_none():
    photos = [Photo(f"{n}.jpg", n) for n in range(300)]
    draws = [splits_without_lists(photos, {}, 0.1, seed) for seed in (0, 1)]
    assert draws[0] != draws[1]
    assert splits_without_lists(photos[::3], {}, 0.1, 1).items() <= draws[1].items()


def test_copies_stay_only_in_the_most_held_out_split(caplog):
    splits = {"a": "test", "b": "train", "c": "val", "d": "train", "e": "train", "f": "val"}
    digests = dict(zip(splits, "xxxyyz", strict=True))
    assert list(without_leaks(splits, digests)) == ["a", "d", "e", "f"]
    assert "Left b out of train: it is a copy of a in test" in caplog.text
