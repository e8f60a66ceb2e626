"""Make the built-in concepts: `python -m kgcap.knowledge.deriving DUMP`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import click
import jieba
from jieba import posseg
from torch import Tensor

from kgcap.knowledge.concepts import BUILT_IN, Concept, write_concepts
from kgcap.knowledge.lexicon import OFFENSIVE_CHINESE
from kgcap.knowledge.tag_building import read_meanings
from kgcap.knowledge.tag_set import unpacked
from kgcap.knowledge.tagging import senses
from kgcap.knowledge.things import listed, things_in
from kgcap.runtime.devices import pick_device
from kgcap.vision.matching import Matcher

_SIGLIP = "google/siglip2-base-patch16-224"
_CANDIDATES, _LEAST_LIKENESS, _MARGIN, _FOR_COMMON_WORDS = 4, 0.2, 0.1, 0.02


@click.command()
@click.argument("dump", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(dump: Path) -> None:
    """Rewrite the built-in concepts.csv from ConceptNet's assertions."""
    matcher, things = Matcher(_SIGLIP, pick_device(), role="tagger"), things_in(dump)
    meanings = senses(unpacked(read_meanings(things, matcher)))
    write_concepts(
        BUILT_IN, with_everyday_chinese(_with_fitting_chinese(things, meanings, matcher))
    )


def with_everyday_chinese(things: Iterable[Concept]) -> list[Concept]:
    pairs = (pair.split("=") for pair in listed("chinese-names"))
    given = {name.replace("_", " "): words.replace("/", " ").split() for name, words in pairs}
    return [own._replace(chinese=tuple(given.get(own.name, own.chinese))) for own in things]


def _with_fitting_chinese(
    things: Sequence[Concept], meanings: Tensor, matcher: Matcher
) -> Iterator[Concept]:
    """A bear's synonyms include 'to carry'. SigLIP reads Chinese, and so can tell the sense."""
    jieba.initialize()
    nouns = {word for word, part in posseg.dt.word_tag_tab.items() if part.startswith("n")}

    def commonness(word: str) -> float:
        return math.log1p(jieba.get_FREQ(word, 0))

    def candidates(thing: Concept) -> list[str]:
        words = [word for word in thing.chinese if word not in OFFENSIVE_CHINESE]
        return sorted(words, key=lambda w: (w not in nouns, -commonness(w)))[:_CANDIDATES]

    words = sorted(set(chain(*map(candidates, things))))
    vectors = senses(matcher.read([f"a photo of a {word}" for word in words]).cpu())
    of_word = dict(zip(words, vectors, strict=True))
    for thing, meaning in zip(things, meanings, strict=True):
        likeness = {word: float(of_word[word] @ meaning) for word in candidates(thing)}
        least = max(_LEAST_LIKENESS, max(likeness.values(), default=0) - _MARGIN)
        fitting = [word for word in likeness if likeness[word] >= least]
        fitting.sort(key=lambda word: -likeness[word] - _FOR_COMMON_WORDS * commonness(word))
        yield thing._replace(chinese=tuple(fitting))


if __name__ == "__main__":
    main()
