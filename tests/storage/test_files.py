import gzip
import hashlib
import os
import time

import numpy as np
import pytest
from safetensors.numpy import save_file

from kgcap.errors import KgcapError
from kgcap.storage import file_digests
from kgcap.storage.arrays import read_arrays
from kgcap.storage.file_digests import FileDigests
from kgcap.storage.files import read_lines, replacing, write_json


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
        ("a.gz", gzip.compress(b"words\n" * 99)[:-12], "a.gz is not a complete gzip"),
        ("a.gz", b"plain", "a.gz is not a complete gzip"),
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


def test_a_folder_that_is_written_again_keeps_its_other_files(tmp_path):
    write_json(tmp_path / "out/mine.json", "mine")
    with replacing(tmp_path / "out") as draft:
        write_json(draft / "inner/new.json", "new")
    assert sorted(path.name for path in tmp_path.rglob("*.json")) == ["mine.json", "new.json"]


def test_a_file_is_read_again_only_once_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(file_digests, "_SETTLING_NANOSECONDS", 0)
    read, sha256 = [], file_digests._sha256
    monkeypatch.setattr(file_digests, "_sha256", lambda path: read.append(path) or sha256(path))
    (file := tmp_path / "file").write_bytes(b"old")
    times = file.stat().st_atime_ns, file.stat().st_mtime_ns

    def digests():
        return FileDigests(tmp_path / "memory").of_files([file, tmp_path / "absent"])

    assert digests() == digests() == [hashlib.sha256(b"old").hexdigest(), None]
    assert read == [file]
    time.sleep(0.02)  # The kernel's clock for files ticks that slowly.
    file.write_bytes(b"new")
    os.utime(file, ns=times)  # As `cp -p` and rsync do.
    assert digests()[0] == hashlib.sha256(b"new").hexdigest()
