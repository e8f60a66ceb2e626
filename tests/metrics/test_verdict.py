from dataclasses import replace

import pytest

from kgcap.metrics.bootstrap import Gain
from kgcap.metrics.verdict import Evidence, Rival

BEATEN, CLOSE, AHEAD = (Rival(0.5, Gain(g, g - 0.1, g + 0.1)) for g in (0.3, 0.05, -0.05))
GOOD = Evidence(100, 0.8, BEATEN, BEATEN, AHEAD, repeating=0, references_repeating=0, unfinished=0)


@pytest.mark.parametrize(
    ("changes", "headline", "advice"),
    [
        ({}, "clearly better than copying", ""),
        ({"nearest": CLOSE}, "could be chance", "Add captioned photos"),
        ({"nearest": AHEAD}, "no better than copying", "belongs to its photo"),
        ({"nearest": AHEAD, "untuned": None}, "no better than copying", "--preset best"),
        ({"untuned": AHEAD}, "no better than its base model", "add captioned photos"),
        ({"repeating": 0.3}, "repeat themselves", "repeat_penalty"),
        ({"repeating": 0.3, "references_repeating": 0.25}, "clearly better", ""),
        ({"unfinished": 0.1}, "are unfinished", "length limit"),
    ],
)
def test_the_verdict_says_how_the_model_stands_and_what_to_do(changes, headline, advice):
    verdict = replace(GOOD, **changes).verdict()
    assert headline in verdict.headline
    assert advice in " ".join(verdict.advice) and bool(verdict.advice) == bool(advice)
