import random

import pytest

from kgcap.metrics.bootstrap import intervals
from kgcap.metrics.meteor_limits import too_costly
from kgcap.metrics.scores import Scorer
from support import needs_java

REPEATS, SHORT = "dog " * 990, "a dog runs on the grass"


def prose(length):
    """Its words are as unevenly common as those of English."""
    ranks = range(1, 2000)
    words = random.Random(0).choices(ranks, [1 / rank for rank in ranks], k=length)
    return " ".join(f"w{word}" for word in words)


@pytest.mark.parametrize(
    ("candidate", "reference", "fault"),
    [
        (REPEATS, "dogs " * 990, "too long"),
        ("dog " * 6000, "dog", "too long"),
        ("dog," * 200, "Dog " * 200, "repeat their words"),
        ("is " * 400, "are " * 400, "repeat their words"),
    ],
    ids=["stems", "one side", "unspaced", "synonyms"],
)
def test_what_would_take_too_long_is_named(candidate, reference, fault):
    found = too_costly([SHORT, candidate], [[SHORT], [SHORT, reference]])
    assert "photo 2" in found and fault in found


@needs_java
def test_a_pathological_caption_costs_only_meteor_and_long_ones_are_scored():
    with Scorer([[REPEATS], [SHORT], [prose(400)]], "none") as scorer:
        scored = scorer.measure([SHORT, REPEATS, prose(400)])
        spoilt = scorer.measure([REPEATS, SHORT, SHORT])
        assert scored["METEOR"].score > 0 and "note" not in scorer.signed(scored)
        assert spoilt.keys() == scored.keys() - {"METEOR"}
        assert "METEOR is missing because the caption of photo 1" in scorer.signed(spoilt)["note"]
        found = intervals({"xe": scored, "scst": spoilt})
    assert all(system.keys() == spoilt.keys() for system in found.values())
