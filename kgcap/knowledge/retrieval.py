"""The English words that an object calls up, and their p_k (section 3.3)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from spacy.lang.en.stop_words import STOP_WORDS
from spacy.lookups import load_lookups

from kgcap.knowledge.edges import Edge, english_edges
from kgcap.knowledge.lexicon import ALIASES, OFFENSIVE, PLURAL_ONLY, SENSES, UNWANTED_RELATIONS
from kgcap.knowledge.prior import OWN_NAME, RelatedWord


class _Neighbour(NamedTuple):
    concept: str
    relation: str
    weight: float


def related_words(objects: Sequence[str], source: Path) -> dict[str, list[RelatedWord]]:
    """Each object's words, strongest first. A name may hold synonyms, as in 'fridge,icebox'."""
    names = {name: names_of(name) for name in objects}
    concepts = {concept for own in names.values() for concept in own}
    concepts |= {anchor for concept in concepts for anchor in SENSES.get(concept, ())}
    graph = _neighbours(concepts, source)
    return {name: _words_of(own, graph) for name, own in names.items()}


def in_vocabulary(
    related: Mapping[str, Sequence[RelatedWord]], words: Iterable[str]
) -> dict[str, list[RelatedWord]]:
    """Carry each related word over to its inflections among `words`: surf to surfs and surfing."""
    inflections = defaultdict(list)
    for word in filter(is_content_word, words):
        inflections[lemma(word)].append(word)
    return {
        name: strongest(
            entry._replace(word=word)
            for entry in entries
            for word in inflections.get(lemma(entry.word), ())
        )
        for name, entries in related.items()
    }


def as_term(concept: str) -> str:
    """As ConceptNet spells it."""
    return concept.replace(" ", "_").replace("-", "_")


def is_wanted(edge: Edge) -> bool:
    is_negative = edge.relation.startswith("Not") or edge.relation in UNWANTED_RELATIONS
    return edge.weight > 0 and not is_negative


def names_of(class_name: str) -> list[str]:
    names = []
    for synonym in class_name.lower().replace("_", " ").split(","):
        if words := synonym.split():
            names.append(" ".join(words))
            if words[-1].endswith("s") and words[-1] not in PLURAL_ONLY:
                names.append(" ".join([*words[:-1], lemma(words[-1])]))
    return [*names, *(alias for name in names for alias in ALIASES.get(name, ()))]


def _neighbours(concepts: set[str], source: Path) -> dict[str, list[_Neighbour]]:
    graph = defaultdict(list)
    terms = {as_term(concept): concept for concept in sorted(concepts)}
    for edge in filter(is_wanted, english_edges(terms, source)):
        ways = ((edge.start, edge.start_sense, edge.end), (edge.end, edge.end_sense, edge.start))
        for own, sense, other in ways:
            concept = other.replace("_", " ")
            # An object is a noun: a train has nothing to do with training.
            if own in terms and sense in ("", "n") and not _offends(concept):
                graph[terms[own]].append(_Neighbour(concept, edge.relation, edge.weight))
    return graph


def _words_of(names: list[str], graph: dict[str, list[_Neighbour]]) -> list[RelatedWord]:
    own = {word for name in names for word in filter(is_content_word, name.split())}
    weighted = [
        (word, neighbour)
        for name in names
        for neighbour in _of_the_right_sense(name, graph)
        for word in neighbour.concept.split()
        if is_content_word(word) and word not in own
    ]
    heaviest = max((neighbour.weight for _, neighbour in weighted), default=1.0)
    return [
        *(RelatedWord(word, OWN_NAME, 1.0) for word in sorted(own)),
        *strongest(RelatedWord(word, n.relation, n.weight / heaviest) for word, n in weighted),
    ]


def _of_the_right_sense(name: str, graph: dict[str, list[_Neighbour]]) -> Iterator[_Neighbour]:
    anchors = SENSES.get(name, ())
    shared = {*anchors, *(neighbour.concept for anchor in anchors for neighbour in graph[anchor])}
    return (neighbour for neighbour in graph[name] if not anchors or neighbour.concept in shared)


def strongest(entries: Iterable[RelatedWord]) -> list[RelatedWord]:
    """Each word once, with its highest p, in an order that no source's own order can change."""
    best: dict[str, RelatedWord] = {}
    for entry in sorted(entries, key=lambda e: (-e.p, e.relation != OWN_NAME, e.word, e.relation)):
        best.setdefault(entry.word, entry)
    return list(best.values())


def is_content_word(word: str) -> bool:
    is_word = len(word) > 1 and word.replace("-", "").isalpha()
    return is_word and word not in STOP_WORDS and not _offends(word)


def _offends(concept: str) -> bool:
    return any(word in OFFENSIVE or lemma(word) in OFFENSIVE for word in concept.split())


@cache
def lemma(word: str) -> str:
    return _lemmas().get(word, word)


@cache
def _lemmas() -> Any:
    return load_lookups("en", ["lemma_lookup"]).get_table("lemma_lookup")
