import pytest

from kgcap.data.photo import Photo
from kgcap.data.splits import splits_from_lists, splits_without_lists, without_leaks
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


def test_references_given_apart_are_their_whole_split():
    photos = [Photo("a", 0), Photo("b", 1), Photo("c", 2, split="test"), Photo("d", 3, split="val")]
    found = splits_without_lists(photos, {"test": [photos[0], Photo("new", "new")]})
    assert found == {"a": "test", "b": None, "d": "val", "new": "test"}
    with pytest.raises(KgcapError, match=r"both have b\."):
        splits_without_lists(photos, {"val": photos[:2], "test": photos[1:3]})


def test_copies_stay_only_in_the_most_held_out_split(caplog):
    splits = {"a": "test", "b": "train", "c": "val", "d": "train", "e": "train", "f": "val"}
    assert list(without_leaks(splits, ["abc", "de", "f"])) == ["a", "d", "e", "f"]
    assert "Left b out of train: it is a copy of a in test" in caplog.text
