"""Picking out of ConceptNet the things that a photo can show, with their edges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from spacy.lookups import load_lookups

from kgcap.knowledge.concepts import Concept
from kgcap.knowledge.dump import dump_edges
from kgcap.knowledge.lexicon import SAME_IN_PLURAL
from kgcap.knowledge.retrieval import is_content_word, lemma
from kgcap.text.scripts import has_chinese, simplified

# WordNet's classes, which ConceptNet keeps in a sense's URI.
_CONCRETE = ("animal", "artifact", "food", "plant", "object")
_NEARBY = ("AtLocation", "LocatedNear")
_NAMED_OR_HUMAN = {"city", "country", "state", "continent", "island", "place_name", "person"}
_MOST_KINDS, _MOST_NEARBY = 4, 12
_Weights = defaultdict[str, float]


def things_in(dump: Path) -> list[Concept]:
    """In order of name. Each has all its Chinese synonyms, of whatever sense."""
    graph = _Graph(dump)
    refused = set(listed("not-things"))
    words = {term for term in graph.edges if "_" not in term and graph.is_thing(term)}
    terms = words | {term for term in graph.edges if graph.is_compound(term, words)}
    terms = {term for term in terms if refused.isdisjoint([f"={term}", term, *term.split("_")])}
    terms |= graph.edges.keys() & listed("also-things")
    terms -= {graph.plural(term) for term in terms}

    def strongest(weights: _Weights, most: int) -> tuple[str, ...]:
        ranked = sorted(weights.keys() & terms, key=lambda term: (-weights[term], term))
        return tuple(map(_spaced, ranked[:most]))

    return [
        Concept(
            name=_spaced(term),
            plural=_spaced(graph.plural(term)),
            kinds=strongest(graph.kinds_of(term), _MOST_KINDS),
            nearby=strongest(graph.nearby[term], _MOST_NEARBY),
            chinese=tuple(sorted(set(simplified(sorted(graph.chinese[term]))))),
            edges=graph.edges[term],
        )
        for term in sorted(terms)
    ]


def listed(name: str) -> list[str]:
    """The words of one of the lists in assets/."""
    text = (Path(__file__).parent / f"assets/{name}.txt").read_text("utf-8")
    return re.sub("#.*", "", text).split()


class _Graph:
    def __init__(self, dump: Path) -> None:
        self.edges = Counter[str]()
        self.classes = defaultdict[str, Counter[str]](Counter)
        self.kinds = defaultdict[str, _Weights](lambda: defaultdict(float))
        self.nearby = defaultdict[str, _Weights](lambda: defaultdict(float))
        self.chinese = defaultdict[str, set[str]](set)
        for block in dump_edges(dump):
            for start, relation, end, weight in zip(*(c.to_pylist() for c in block), strict=True):
                self._add(start.split("/")[2:], relation, end.split("/")[2:], weight)
        tables = load_lookups("en", ["lemma_index", "lemma_exc"])
        self._nouns = set(tables.get_table("lemma_index")["noun"])
        self._adjectives = set(tables.get_table("lemma_index")["adj"])
        irregular = tables.get_table("lemma_exc")["noun"]
        self._irregular = {singulars[0]: plural for plural, singulars in irregular.items()}
        self._with_ing = {
            f"{lemma(first)}_{rest}"
            for first, _, rest in (term.partition("_") for term in self.edges)
            if rest and first.endswith(("ing", "ed")) and lemma(first) != first
        }

    def _add(self, start: list[str], relation: str, end: list[str], weight: float) -> None:
        """An end is its language, its term, then perhaps n, wn and a WordNet class."""
        terms = {start[0]: start[1], end[0]: end[1]}
        if relation == "Synonym" and len(terms) == 2 and has_chinese(terms["zh"]):
            self.chinese[terms["en"]].add(terms["zh"].replace("_", ""))
        if "zh" in terms or start[1] == end[1]:
            return
        for (_, term, *sense), other in ((start, end[1]), (end, start[1])):
            self.edges[term] += 1
            if sense[:-1] == ["n", "wn"]:
                self.classes[term][sense[2]] += 1
            if relation in _NEARBY:
                self.nearby[term][other] += weight
        if relation == "IsA":
            self.kinds[start[1]][end[1]] += weight

    def is_thing(self, word: str) -> bool:
        """By its WordNet senses, and by how many people have said where it is found."""
        if len(word) < 3 or word not in self._nouns or not is_content_word(word):
            return False
        classes, places, edges = self.classes[word], len(self.nearby[word]), self.edges[word]
        if not classes:
            is_named = not _NAMED_OR_HUMAN.isdisjoint(self.kinds[word])
            return places >= 2 and edges >= 10 and not is_named and word not in self._adjectives
        concrete = sum(classes[name] for name in _CONCRETE) / (total := classes.total())
        if concrete >= 0.5 and (places >= 3 or word not in self._adjectives):
            return edges >= (10 if places else 20)
        return places >= (4 if concrete >= 0.2 else 25) and classes["person"] <= concrete * total

    def is_compound(self, term: str, things: set[str]) -> bool:
        """ConceptNet 4 has live_room beside living_room, and phrases such as cook_food."""
        first, _, head = term.partition("_")
        if head not in self._nouns or not is_content_word(first) or term in self._with_ing:
            return False
        places = len(self.nearby[term])
        if head not in things:
            return self.edges[term] >= 12 and places >= 4 and bool(self.chinese[term])
        is_noun = first in self._nouns and first not in self._adjectives
        return self.edges[term] >= 6 and places >= (1 if is_noun or self.chinese[term] else 5)

    def kinds_of(self, term: str) -> _Weights:
        """A phrase counts for its last word too: a dangerous_animal is an animal."""
        weights: _Weights = defaultdict(float)
        for kind, weight in self.kinds[term].items():
            for name in {kind, kind.rpartition("_")[2]} - {term}:
                weights[name] += weight
        return weights

    def plural(self, term: str) -> str:
        """Empty if it has none that is attested, as with sheep and furniture."""
        front, _, head = term.rpartition("_")
        forms = [f for f in self._plurals(head) if self.edges[f] > 2 or lemma(f) == head != f]
        best = max(forms, key=self.edges.__getitem__, default="")
        return f"{front}_{best}".lstrip("_") if best else ""

    def _plurals(self, word: str) -> Iterator[str]:
        if word in SAME_IN_PLURAL:
            return
        if word in self._irregular:
            yield self._irregular[word]
        if word.endswith(("s", "x", "ch", "sh")):
            yield f"{word}es"
        elif word.endswith("y") and word[-2] not in "aeiou":
            yield f"{word[:-1]}ies"
        else:
            yield f"{word}s"


def _spaced(term: str) -> str:
    return term.replace("_", " ")
