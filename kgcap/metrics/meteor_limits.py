"""Captions that METEOR would take minutes, or all of its memory, to align."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_MOST_WORDS = 5000
_MOST_PAIRS = 500**2  # Any two words may match, by stem, synonym or paraphrase.
_MOST_REPEATS = 120  # Its time grows with the cube of a word's repeats.


def too_costly(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> str | None:
    """What is wrong with the first photo that METEOR should not be given, if there is one."""
    for number, (candidate, texts) in enumerate(zip(candidates, references, strict=True), 1):
        ours = _word_counts(candidate)
        for theirs in map(_word_counts, texts):
            lengths = ours.total(), theirs.total()
            if max(lengths) > _MOST_WORDS or lengths[0] * lengths[1] > _MOST_PAIRS:
                fault = "are too long"
            elif _repeats(ours) * _repeats(theirs) > _MOST_REPEATS**2:
                fault = "repeat their words too often"
            else:
                continue
            return (
                f'the caption of photo {number} ("{candidate[:40]}") and a reference, of '
                f"{lengths[0]} and {lengths[1]} words, {fault} to be aligned"
            )
    return None


def _repeats(counts: Counter[str]) -> float:
    """n for one word said n times, and the square root of n for n different words."""
    return math.hypot(*counts.values())


def _word_counts(caption: str) -> Counter[str]:
    """METEOR lowers the case, and splits off punctuation."""
    return Counter(re.findall(r"\w+|[^\w\s]", caption.lower()))
