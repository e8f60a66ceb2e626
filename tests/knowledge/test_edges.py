import gzip
import shutil
import sqlite3

import pytest
from conceptnet_lite.db import load_dump_to_db

from kgcap.errors import KgcapError
from kgcap.knowledge.edges import Edge, as_edges, english_edges, read_blocks, write_index
from kgcap.knowledge.retrieval import related_words
from support import assertion, real_data

DUMP = [
    assertion("surfboard/n/wn/artifact", "IsA", "board/n", 2.0),
    assertion("surf/v", "HasPrerequisite", "surfboard", 5.657),
    assertion("surfboard", "ExternalURL", "http://example.org/surfboard"),
    assertion("/c/zh/冲浪板", "Synonym", "surfboard"),
    assertion("/c/fr/dog", "Synonym", "/c/fr/chien"),
    assertion("dog", "dbpedia/genus", "canis", "5e-1"),
    assertion("dog", "NotCapableOf", "fly"),
]
EDGES = [
    Edge("en", "dog", "", "DbpediaGenus", "en", "canis", "", 0.5),
    Edge("en", "dog", "", "NotCapableOf", "en", "fly", "", 1.0),
    Edge("en", "surf", "v", "HasPrerequisite", "en", "surfboard", "", 5.657),
    Edge("en", "surfboard", "n", "IsA", "en", "board", "n", 2.0),
]


def every_kind_of_source(folder):
    """From dump.csv: itself, gzipped, conceptnet-lite's own database, and kgcap's index."""
    dump = folder / "dump.csv"
    (folder / "dump.csv.gz").write_bytes(gzip.compress(dump.read_bytes()))
    load_dump_to_db(dump, folder / "lite #1.db", delete_dump=False)
    write_index(folder / "index", read_blocks(dump))
    return [folder / name for name in ("dump.csv", "dump.csv.gz", "lite #1.db", "index")]


def test_every_source_gives_the_same_edges(tmp_path):
    (tmp_path / "dump.csv").write_text("".join(DUMP), "utf-8")
    for source in every_kind_of_source(tmp_path):
        assert sorted(english_edges({edge.start for edge in EDGES}, source)) == EDGES
        assert sorted(english_edges({"surfboard", "it's"}, source)) == EDGES[2:]
        every = [edge for block in read_blocks(source) for edge in as_edges(block)]
        assert sorted(every) == [
            *EDGES,
            Edge("zh", "冲浪板", "", "Synonym", "en", "surfboard", "", 1),
        ]


def test_every_source_gives_the_same_words_on_conceptnets_own_lines(tmp_path):
    shutil.copyfile(real_data("conceptnet/official-format-sample.csv"), tmp_path / "dump.csv")
    first, *others = (related_words(["test", "quiz"], s) for s in every_kind_of_source(tmp_path))
    assert len(first["test"]) > 50
    assert others == [first] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DUMP[0] + "dog,IsA,animal\n", "line 2: .* five columns"),
        (DUMP[0] + DUMP[1][:-5], 'line 2: .* "weight"'),
        pytest.param(DUMP[0] * 9000 + "\n" + DUMP[3][:9], "line 9002: .* five", id="far down"),
        (DUMP[4], "no English or Chinese edge"),
    ],
)
def test_a_bad_dump_is_named_and_leaves_no_index(tmp_path, text, message):
    (tmp_path / "dump.csv").write_text(text)
    with pytest.raises(KgcapError, match=message):
        write_index(tmp_path / "index", read_blocks(tmp_path / "dump.csv"))
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize("name", ["dump.csv.gz", "index"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    (tmp_path / "dump.csv").write_text("".join(DUMP), "utf-8")
    every_kind_of_source(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-4])
    with pytest.raises(KgcapError, match=rf"{name} is (not a complete gzip|damaged)"):
        list(read_blocks(tmp_path / name))


def test_a_dump_saved_on_windows_gives_the_same_edges(tmp_path):
    (tmp_path / "dump.csv").write_text("".join(DUMP) + "\n", "utf-8-sig", newline="\r\n")
    assert sorted(english_edges({edge.start for edge in EDGES}, tmp_path / "dump.csv")) == EDGES


def test_another_database_is_refused(tmp_path):
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE t (a)").connection.close()
    with pytest.raises(KgcapError, match=r"other\.db is not a complete conceptnet-lite database"):
        list(read_blocks(tmp_path / "other.db"))
