from collections import Counter

import pytest

from kgcap.captions.formats import Photo
from kgcap.captions.splits import split_by_name, splits_from_lists
from kgcap.errors import KgcapError

PHOTOS = [Photo(name, n) for n, name in enumerate(["x/a.jpg", "b.jpg", "x/c.jpg", "y/c.jpg"])]


def split(folder, **lists):
    for name, text in lists.items():
        (folder / name).write_text(text)
    return splits_from_lists(PHOTOS, {name: folder / name for name in lists})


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
