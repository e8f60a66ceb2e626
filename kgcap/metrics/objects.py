"""Whether captions name the things that their references do, and no others.

It is in the manner of CHAIR (Rohrbach et al., 2018), but with kgcap's concepts in place of COCO's
classes, and with the references as the only evidence. So the absent share is an upper bound.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kgcap.knowledge.concepts import BUILT_IN, Concept, read_concepts


class ObjectScores(NamedTuple):
    absent: float
    """Things named in a caption and in none of its references, for each caption."""
    named: float
    """The share of main things, those in most of a photo's references, that its caption names."""


def object_scores(captions: Sequence[str], references: Sequence[Sequence[str]]) -> ObjectScores:
    """All are tokenised, in English or Chinese. A thing's kind counts for it, and it for that."""
    concepts = read_concepts(BUILT_IN)
    by_form = {form: c for c in concepts for form in (*c.chinese, c.plural)}
    by_form |= {concept.name: concept for concept in concepts}
    absent = named = main = 0
    for caption, texts in zip(captions, references, strict=True):
        said = _things(caption, by_form)
        votes = Counter(thing for text in texts for thing in _things(text, by_form))
        agreed = [thing for thing in votes if 2 * votes[thing] > len(texts)]
        absent += sum(not any(_are_akin(thing, other) for other in votes) for thing in said)
        named += sum(any(_head(thing) == _head(other) for other in said) for thing in agreed)
        main += len(agreed)
    return ObjectScores(absent / len(captions), named / max(1, main))


def _things(text: str, by_form: dict[str, Concept]) -> set[Concept]:
    """A name of two words goes before either of them."""
    words, found = text.split(), set()
    while words:
        length = 2 if " ".join(words[:2]) in by_form else 1
        if thing := by_form.get(" ".join(words[:length])):
            found.add(thing)
        del words[:length]
    return found


def _are_akin(one: Concept, other: Concept) -> bool:
    return _head(one) == _head(other) or one.name in other.kinds or other.name in one.kinds


def _head(thing: Concept) -> str:
    return thing.name.split()[-1]
