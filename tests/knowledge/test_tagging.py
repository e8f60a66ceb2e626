"""Tags, in a small world whose vectors are known; and with the real SigLIP 2."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import normalize

from kgcap.knowledge import tag_building
from kgcap.knowledge.concepts import BUILT_IN, Concept, read_concepts
from kgcap.knowledge.examples import Recogniser
from kgcap.knowledge.habits import absence, find_habits
from kgcap.knowledge.names import name_table
from kgcap.knowledge.tag_building import build_tag_set, with_concepts
from kgcap.knowledge.tag_set import Entry, TagSet, TagSettings, packed
from kgcap.knowledge.tagging import Tagger, photo_vectors
from kgcap.models.tokenizer import WordTokenizer
from kgcap.text.vocabulary import Vocabulary
from kgcap.vision.matching import Matcher
from support import CHECKOUT

SIGLIP = "google/siglip2-base-patch16-224"
# Each concept's uses in the training captions, edges in ConceptNet, and kinds.
WORLD = {
    "dog": (5000, 900, "animal"),
    "car": (100, 900),
    "horse": (0, 900, "animal"),
    "stallion": (0, 20, "horse"),
    "grass": (0, 900),
    "animal": (0, 900),
}
AXES = dict(zip([*WORLD, "rest"], torch.eye(len(WORLD) + 1), strict=True))


def photo(**cosines):
    vector = sum(cosine * AXES[name] for name, cosine in cosines.items())
    return (vector + (1 - vector.square().sum()).sqrt() * AXES["rest"])[None]


def world(**settings):
    entries = [
        Entry(Concept(name, f"{name}s", tuple(kinds), edges=edges), (name, f"{name}s"), uses)
        for name, (uses, edges, *kinds) in WORLD.items()
    ]
    meanings = AXES | {"stallion": normalize(AXES["stallion"] + 3 * AXES["horse"], dim=0)}
    vectors = packed(torch.stack([meanings[name] for name in WORLD]))
    background = packed(torch.cat([photo(grass=0.2), photo(dog=0.01)]))
    chosen = TagSettings("siglip", {"revision": None, "digest": "0"}, 3, **settings)
    return TagSet(chosen, entries, vectors, background, {})


def tags_of(vector, tag_set):
    (tags,) = Tagger(tag_set)(vector)
    return {tag_set.entries[tag.entry].forms[0]: tag for tag in tags}


def test_p_k_favours_what_the_model_would_not_say():
    def p(name, **settings):
        tags = tags_of(photo(**{name: 0.15}), world(**settings))
        return tags[name].p if tags else 0

    assert (p("horse"), p("dog")) == (1, 0) and p("car") == pytest.approx(0.492, abs=1e-3)
    assert p("grass") == 0  # No caption names it, but training photos fit it as well.
    assert p("horse", doubt=12) == 0
    assert p("dog", weighting=False) == p("grass", weighting=False) > 0.7


def test_a_thing_gets_one_name_and_the_everyday_one_unless_another_fits_far_better():
    unsure, sure = photo(horse=0.15, stallion=0.05), photo(horse=0.15, stallion=0.4)
    assert list(tags_of(unsure, world())) == ["horse"]
    assert list(tags_of(sure, world())) == ["stallion"]
    assert list(tags_of(unsure, world(reasoning=False))) == ["stallion"]


def test_a_new_word_borrows_from_its_relatives_and_a_known_one_from_itself():
    vocabulary = Vocabulary(["car", "cars", "dog", "dogs"])
    table = name_table(world(), WordTokenizer(vocabulary))

    def shares(name):
        found = torch.zeros(len(vocabulary)).index_add(
            0, table.stand_ins[name], table.shares[name].exp()
        )
        return {word: found[vocabulary.ids[word]].item() for word in vocabulary.words}

    car, horses = shares(2), shares(5)
    assert car == pytest.approx({"car": 1, "cars": 0, "dog": 0, "dogs": 0})
    assert horses["dogs"] > 2 * horses["cars"] and horses["dogs"] + horses["cars"] == pytest.approx(
        1
    )


def habits_of_dog_photos():
    """Most show a dog, and a few a car. All show grass, which no caption names."""
    dogs = [photo(dog=cosine, grass=0.1) for cosine in torch.linspace(0.1, 0.2, 30)]
    photos = torch.cat(dogs + [photo(car=0.2, grass=0.1)] * 5)
    captions = [[["two", "dogs"], ["a", "pet"]]] * 30 + [[["a", "car"]]] * 5
    things = [(entry.forms, AXES[entry.concept.name][None]) for entry in world().entries]
    return list(find_habits(things, photos, captions))


def test_a_word_that_training_always_used_is_lowered_only_where_the_thing_is_absent():
    (habit,) = habits_of_dog_photos()
    photos = torch.cat([photo(dog=0.3), photo(dog=0.11, car=0.5), photo(dog=0.02, horse=0.2)])
    assert habit.words == ("dog", "dogs") and absence(habit, photos).tolist() == [0, 0, 1]


def test_a_tag_set_is_stored_whole():
    examples = {"dog": packed(photo(dog=0.3))}
    stored = replace(world(), examples=examples, habits=habits_of_dog_photos())
    again = TagSet.from_arrays(stored.as_arrays())
    assert (again.settings, again.entries) == (stored.settings, stored.entries)
    assert (again.examples["dog"] == stored.examples["dog"]).all()
    np.testing.assert_equal(again.habits, stored.habits)


def test_a_tag_set_of_format_3():
    settings = {"tagger": "a/b", "files": {"revision": None, "digest": "0"}, "tags": 3}
    entry = [
        ["horse", "horses", ["animal"], [], ["马"], 900, "", []],
        ["horse", "horses"],
        0,
        False,
    ]
    text = json.dumps({"settings": settings, "entries": [entry], "examples": []}).encode()
    vectors = {"meanings": np.int8([[127, 0]]), "background": np.int8([[0, 127]])}
    stored = TagSet.from_arrays({"description": np.frombuffer(text, np.uint8), **vectors})
    assert (stored.settings.doubt, stored.habits) == (2, [])
    assert list(tags_of(torch.tensor([[1.0, 0]]), stored)) == ["horse"]


def test_examples_are_recognised_whatever_their_setting():
    torch.manual_seed(0)
    settings, things = 3 * torch.randn(4, 256), torch.randn(2, 256)

    def photos(count, thing=0, setting=slice(None)):
        own = settings[setting]
        return normalize(own[torch.randint(len(own), (count,))] + thing + torch.randn(count, 256))

    recognise = Recogniser([photos(3, thing, slice(1)) for thing in things], photos(256))
    assert list(recognise(photos(20, things[1]))).count([1]) >= 18
    assert sum(map(bool, recognise(photos(200, setting=slice(1))))) <= 4


def test_the_real_siglip(tmp_path, monkeypatch):
    every = read_concepts(BUILT_IN)  # Encoding them all would take minutes.
    some = every[::100] + [c for c in every if c.name in ("giraffe", "zebra", "horse", "cow")]
    monkeypatch.setattr(tag_building, "read_concepts", lambda _: some)
    monkeypatch.setattr(tag_building, "cached", tmp_path.joinpath)
    matcher = Matcher(SIGLIP, torch.device("cpu"))
    glyphs = CHECKOUT / "kgcap/demo/assets"
    others = [glyphs / f"{name}.png" for name in ("car", "clock", "kite", "cow")]
    background = photo_vectors(matcher.see(others))
    giraffe = photo_vectors(matcher.see([Image.open(glyphs / "giraffe.png")]))
    settings = TagSettings(SIGLIP, matcher.weights, 1)
    idle = build_tag_set(replace(settings, tags=0), matcher, [], "en", background)
    idle = TagSet.from_arrays(idle.as_arrays())
    assert idle.is_idle and not list(tmp_path.iterdir())
    for language, name in (("zh", "长颈鹿"), ("en", "giraffe")):
        tag_set = build_tag_set(settings, matcher, [], language, background)
        assert list(tags_of(giraffe, tag_set)) == [name]

    own = [Concept("Gigi", description="a cartoon giraffe"), Concept("Bo", description="a red bus")]
    assert list(tags_of(giraffe, with_concepts(tag_set, own, matcher)))[:1] == ["Gigi"]
    assert list(tags_of(giraffe, with_concepts(idle, own, matcher))) == ["Gigi"]
    assert len(list(tmp_path.iterdir())) == 2  # One for each language.
