import gzip
import os

import numpy as np
import pytest
from safetensors.numpy import save_file

from kgcap.arrays import read_arrays
from kgcap.errors import KgcapError
from kgcap.files import read_lines, replacing, write_json


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_nothing_is_written_through_a_link_into_the_cache(tmp_path):
    (tmp_path / "cache").write_text("cached")
    os.link(tmp_path / "cache", tmp_path / "out.json")
    write_json(tmp_path / "out.json", [1])
    assert (tmp_path / "cache").read_text() == "cached"
    assert (tmp_path / "out.json").read_text() == "[1]\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "café".encode("latin-1"), "a.txt is not UTF-8"),
        ("a.gz", gzip.compress(b"words\n" * 99)[:-12], "a.gz is not a whole gzip"),
        ("a.gz", b"plain", "a.gz is not a whole gzip"),
    ],
    ids=["latin-1", "cut short", "not gzip"],
)
def test_an_unreadable_file_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(KgcapError, match=cause):
        list(read_lines(tmp_path / name))


@pytest.mark.parametrize(
    ("metadata", "cause"), [({"format_version": "2"}, "Upgrade kgcap"), (None, "no format version")]
)
def test_an_unknown_format_is_refused(tmp_path, metadata, cause):
    save_file({"a": np.zeros(1)}, tmp_path / "a.safetensors", metadata)
    with pytest.raises(KgcapError, match=cause):
        read_arrays(tmp_path / "a.safetensors")


def test_what_a_killed_write_left_is_cleared(tmp_path):
    (tmp_path / ".draft-out/new/out").mkdir(parents=True)
    (tmp_path / ".draft-out/new/out/half").touch()
    with replacing(tmp_path / "out") as draft:
        draft.mkdir()
    assert list(tmp_path.rglob("*")) == [tmp_path / "out"]
