import pytest

from kgcap.errors import KgcapError
from kgcap.knowledge.concepts import BUILT_IN, Concept, read_concepts, write_concepts
from kgcap.knowledge.deriving import with_everyday_chinese
from kgcap.knowledge.lexicon import OFFENSIVE, OFFENSIVE_CHINESE
from kgcap.knowledge.things import things_in
from kgcap.metrics.objects import object_scores
from support import assertion


@pytest.mark.parametrize(
    "text",
    [
        'name,kind,description,examples\nRex,dog,"brown, small",rex; a.png\n\nBlue Mug\n',
        '\ufeffName;Kind;Description;Examples;\r\nRex;dog;brown, small;"rex;a.png";\r\nBlue  Mug;',
        "examples\tdescription\tkind\tname\nrex;a.png\tbrown, small\tdog\tRex\n\t\t\tBlue Mug\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    photos = (tmp_path / "rex/1.jpg", tmp_path / "a.png")
    (tmp_path / "rex").mkdir()
    for photo in photos:
        photo.touch()
    (tmp_path / "c.csv").write_bytes(text.encode())
    rex = Concept("Rex", kinds=("dog",), description="brown, small", examples=photos)
    assert read_concepts(tmp_path / "c.csv") == [rex, Concept("Blue Mug")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must have name"),
        ("Rex,dog\n", "must have name"),
        ("name,name\nRex,Mug", "must have name"),
        ("name\n", "has no concepts"),
        ("name,kind\n,dog", "line 2 has no name"),
        ("name\nRex\nRex", "line 3: Rex is there twice"),
        ("name,description\nRex,brown, small", "line 2 has more cells"),
        ('name,description\nRex,"brown\nMug,blue', "Check its double quotes"),
        ("name,examples\nRex,gone.png", "line 2: found no photo at .*gone.png"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(KgcapError, match=f"c.csv.*{message}"):
        read_concepts(tmp_path / "c.csv")


def test_other_columns_are_named(tmp_path, caplog):
    (tmp_path / "c.csv").write_text("sku,name\n12,Mug")
    assert read_concepts(tmp_path / "c.csv") == [Concept("Mug")]
    assert "not read: sku" in caplog.text


def test_things_are_concrete_and_come_with_their_edges(tmp_path):
    senses = {"pony": "animal", "horse": "animal", "barn": "artifact", "rider": "person"}
    senses |= {"idea": "cognition", "dildo": "artifact"}
    lines = [assertion(f"{word}/n/wn/{kind}", "IsA", "x") for word, kind in senses.items()]
    for term in [*senses, "ponies", "horse_barn"]:
        lines += [assertion(term, "RelatedTo", f"word{n}") for n in range(10)]
        lines += [assertion(term, "AtLocation", "barn")]
    lines += [assertion("pony", "IsA", "small_horse"), assertion("/c/zh/小馬", "Synonym", "pony")]
    (tmp_path / "dump.csv").write_text("".join(lines), "utf-8")

    things = things_in(tmp_path / "dump.csv")
    assert [thing.name for thing in things] == ["barn", "horse", "horse barn", "pony"]
    assert things[-1] == Concept("pony", "ponies", ("horse",), ("barn",), ("小马",), 13)
    write_concepts(tmp_path / "c.csv", things)
    assert read_concepts(tmp_path / "c.csv") == things


def test_the_built_in_concepts():
    concepts = {concept.name: concept for concept in read_concepts(BUILT_IN)}
    assert len(concepts) > 2500 and not {"woman", "paris", "love", "pepsi"} & concepts.keys()
    assert not {word for name in concepts for word in name.split()} & OFFENSIVE
    assert not {word for c in concepts.values() for word in c.chinese} & OFFENSIVE_CHINESE
    assert all({*c.kinds, *c.nearby} <= concepts.keys() for c in concepts.values())
    plurals = {"bus": "buses", "leaf": "leaves", "sheep": "", "fire truck": "fire trucks"}
    assert {name: concepts[name].plural for name in plurals} == plurals
    chinese = {"bear": "熊", "giraffe": "长颈鹿", "bird": "鸟", "bed": "床", "couch": "沙发"}
    assert {name: concepts[name].chinese[0] for name in chinese} == chinese
    assert with_everyday_chinese(concepts.values()) == list(concepts.values())


def test_absent_and_named_things():
    references = [["a pony by a barn", "two ponies", "a pony and a fence"], ["a hot dog"]]
    # A horse is a pony's kind, so it is neither absent nor the main thing's name.
    assert object_scores(["a horse and a cat in a barn", "hot dogs"], references) == (0.5, 0.5)
    assert object_scores(["ponies", "a man"], references) == (0, 0.5)
