from collections import Counter

import pytest

from kgcap.data.holdout import TooFewPhotos, draw_splits, split_by_name

NAMES = [f"{n}.jpg" for n in range(400)]
HELD_OUT = {"train": 0, "val": 1, "test": 2}


def draw(names, seed=0, given=None, **options):
    given = dict.fromkeys(names) | (given or {})
    return draw_splits(given, [[name] for name in given], 0.1, seed, **options)


def test_drawn_splits_have_the_asked_shares():
    counts = Counter(split_by_name(f"{n}.jpg", 0.1) for n in range(20_000))
    assert counts == pytest.approx({"train": 16_000, "val": 2000, "test": 2000}, rel=0.05)


def test_names_draw_the_splits_that_they_always_drew():
    drawn = draw(NAMES)
    assert [n for n in range(40) if drawn[f"{n}.jpg"] == "test"] == [26, 34, 36, 38]
    assert [n for n in range(40) if drawn[f"{n}.jpg"] == "val"] == [13, 15]
    assert drawn == {name: split_by_name(name, 0.1) for name in NAMES}


def test_a_seed_draws_its_own_splits_and_added_photos_move_none():
    assert draw(NAMES) != draw(NAMES, 1)
    assert draw(NAMES[::2], 1).items() <= draw(NAMES, 1).items()


@pytest.mark.parametrize("seed", range(5))
def test_a_small_collection_can_be_scored_and_never_holds_out_what_it_trained_on(seed):
    before = {}
    for count in range(30, 150):
        drawn = draw(NAMES[:count], seed)
        by_name = {name: split_by_name(name, 0.1, seed) for name in drawn}
        sizes, own = Counter(drawn.values()), Counter(by_name.values())
        assert sizes["test"] == max(5, own["test"])
        assert sizes["val"] == max(10, own["val"] - (sizes["test"] - own["test"]))
        assert all(HELD_OUT[drawn[name]] <= HELD_OUT[split] for name, split in before.items())
        from_train = [name for name in drawn if (by_name[name], drawn[name]) == ("train", "test")]
        assert len(from_train) == max(0, 5 - own["test"] - own["val"])
        before = drawn


def test_a_split_that_is_given_asks_for_no_drawn_photos():
    given = {"x": "test", "y": "test"}
    drawn = draw(NAMES[:25], given=given, closed=["test"])
    assert Counter(drawn.values()) == {"train": 15, "val": 10, "test": 2}
    assert given.items() <= drawn.items()
    with pytest.raises(TooFewPhotos):
        draw(NAMES[:24], given=given, closed=["test"])


def test_copies_go_where_their_original_is_and_move_nothing():
    twins = [[f"copy of {name}", name] for name in NAMES]
    drawn = draw_splits(dict.fromkeys(name for pair in twins for name in pair), twins, 0.1)
    assert all(drawn[copy] == drawn[name] for copy, name in twins)
    assert draw(NAMES).items() <= drawn.items()


def test_a_copy_joins_its_twins_given_split_unless_that_is_closed():
    given = {"a": "val", "b": None, "c": "test", "d": None}
    drawn = draw_splits(given, ["ab", "cd"], 0.1, closed=["test"])
    assert drawn == {"a": "val", "b": "val", "c": "test", "d": "train"}
