import json

import pytest

from kgcap.knowledge.prior import Knowledge, RelatedWord
from kgcap.knowledge.retrieval import in_vocabulary, related_words
from support import assertion, real_data


@pytest.fixture
def words_of(tmp_path):
    def find(name, *edges):
        (tmp_path / "dump.csv").write_text("".join(assertion(*edge) for edge in edges))
        return {entry.word: entry.p for entry in related_words([name], tmp_path / "dump.csv")[name]}

    return find


def test_both_directions_phrases_and_scaling(words_of):
    assert words_of(
        "surfboard",
        ("surfboard", "UsedFor", "ride_the_waves", 8),
        ("wax", "UsedFor", "surfboard", 2),
        ("surfboard", "RelatedTo", "wax", 4),
        ("wax", "RelatedTo", "candle", 20),
    ) == {"surfboard": 1, "ride": 1, "waves": 1, "wax": 0.5}


def test_unwanted_edges_give_no_word_and_set_no_scale(words_of):
    assert words_of(
        "person",
        ("person", "NotDesires", "pain", 9),
        ("person", "Antonym", "thing", 9),
        ("person", "DistinctFrom", "robot", 9),
        ("slaves", "IsA", "person", 9),
        ("slave_trader", "IsA", "person", 9),
        ("person", "RelatedTo", "someone", 9),
        ("person/v", "RelatedTo", "staff", 9),
        ("person", "RelatedTo", "doubt", -1),
        ("person", "CapableOf", "walk", 2),
    ) == {"person": 1, "walk": 1}


@pytest.mark.parametrize(
    ("name", "concept"),
    [
        ("hair drier", "hair_dryer"),
        ("skis", "ski"),
        ("TV", "television"),
        ("sports ball", "ball"),
        ("refrigerator,fridge", "fridge"),
        ("t-shirt", "t_shirt"),
    ],
)
def test_class_names_find_their_concepts(words_of, name, concept):
    assert words_of(name, (concept, "AtLocation", "shop"))["shop"] == 1


def test_the_wrong_sense_is_left_out(words_of):
    edges = [("mouse", "AtLocation", "attic", 9), ("mouse", "AtLocation", "desk", 2)]
    found = words_of("mouse", *edges, ("computer", "AtLocation", "desk"))
    assert found == {"mouse": 1, "computer": 1, "desk": 1}


def test_inflections_are_matched():
    related = {"x": [RelatedWord("waves", "RelatedTo", 0.5), RelatedWord("surf", "UsedFor", 1)]}
    found = in_vocabulary(related, ["surfing", "surfs", "wave", "surface", "the"])["x"]
    assert found == [("surfing", "UsedFor", 1), ("surfs", "UsedFor", 1), ("wave", "RelatedTo", 0.5)]


def test_top_objects_are_distinct_and_confident():
    knowledge = Knowledge({}, objects=3, min_score=0.5)
    assert knowledge.top_objects(list("abacd"), [0.9, 0.6, 0.8, 0.95, 0.5]) == ["c", "a", "b"]
    assert knowledge.top_objects(list("aab"), [0.9, 0.8, 0.4]) == ["a"]


def test_the_command(kgcap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dump.csv").write_text(assertion("surfboard", "UsedFor", "surf", 3))
    assert json.loads(kgcap("knowledge", "surfboard", "--source", "dump.csv", "--json").stdout) == [
        {"word": "surfboard", "relation": "Self", "p": 1},
        {"word": "surf", "relation": "UsedFor", "p": 1},
    ]
    assert "--source" in kgcap("knowledge", "surfboard", exit_code=1).stderr


def test_real_edges_lead_to_the_detectors_senses():
    wanted_and_not = {
        "surfboard": ("surf", "the"),
        "person": ("human", "slave"),
        "mouse": ("keyboard", "attic"),
        "tie": ("suit", "rope"),
        "orange": ("citrus", "color"),
        "hair drier": ("bathroom", "the"),
        "skis": ("snow", "the"),
        "remote": ("channel", "inaccessible"),
    }
    related = related_words(list(wanted_and_not), real_data("conceptnet/assertions-extract.csv.gz"))
    for name, (wanted, unwanted) in wanted_and_not.items():
        words = {entry.word: entry.p for entry in related[name]}
        assert wanted in words and unwanted not in words, name
        assert 0 < min(words.values()) <= max(words.values()) == 1
