"""The Chinese words that an object calls up. Detectors name objects in English."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from spacy.lang.zh.stop_words import STOP_WORDS

from kgcap.knowledge.edges import IS_ENGLISH, SCHEMA, as_edges, read_blocks, touching
from kgcap.knowledge.lexicon import CHINESE_NAMES, OFFENSIVE, OFFENSIVE_CHINESE
from kgcap.knowledge.prior import OWN_NAME, RelatedWord
from kgcap.knowledge.retrieval import (
    as_term,
    is_wanted,
    lemma,
    names_of,
    related_words,
    strongest,
)
from kgcap.text import chinese
from kgcap.text.scripts import has_chinese, simplified

Related = dict[str, list[RelatedWord]]


def chinese_words(objects: Sequence[str], source: Path) -> Related:
    """Each object's Simplified words, strongest first.

    They are the synonyms of its English names and words, and its Chinese names' own neighbours.
    """
    english, edges = related_words(objects, source), _simplified_edges(source)
    names = {name: list(map(as_term, names_of(name))) for name in objects}
    words = {form for found in english.values() for e in found for form in (e.word, lemma(e.word))}
    synonyms = _synonyms(words.union(OFFENSIVE, *names.values()), edges)
    offensive = OFFENSIVE_CHINESE.union(*(synonyms[word] for word in OFFENSIVE))

    def words_of(name: str) -> list[RelatedWord]:
        translations = {word for term in names[name] for word in synonyms[term]}
        translations.update(simplified(list(filter(has_chinese, names[name]))))
        own = set(CHINESE_NAMES.get(name.lower(), "").split()) or translations
        crossed = [
            entry._replace(word=word)
            for entry in english[name]
            if entry.relation != OWN_NAME  # The words of "hot dog" are no names for it.
            for word in synonyms[entry.word] | synonyms[lemma(entry.word)]
        ]
        others = [*crossed, *_neighbours(own, edges, offensive)]
        unwanted = offensive | (translations - own) | STOP_WORDS
        return strongest(
            [RelatedWord(word, OWN_NAME, 1.0) for word in own - OFFENSIVE_CHINESE]
            + [entry for entry in others if entry.word not in unwanted]
        )

    return {name: words_of(name) for name in objects}


def among(related: Mapping[str, Sequence[RelatedWord]], words: Sequence[str]) -> Related:
    """Keep the related words that are among `words`, in whichever script those are written."""
    spellings = defaultdict(list)
    for word, plain in zip(words, simplified(words), strict=True):
        for key in {word, plain}:
            spellings[key].append(word)
    return {
        name: strongest(
            e._replace(word=word) for e in entries for word in spellings.get(e.word, ())
        )
        for name, entries in related.items()
    }


def by_character(related: Mapping[str, Sequence[RelatedWord]]) -> Related:
    """A word passes its p to its characters. Only an object's own name passes it to stop words."""
    return {
        name: strongest(
            entry._replace(word=character)
            for entry in entries
            for character in chinese.characters(entry.word)
            if entry.relation == OWN_NAME or character not in STOP_WORDS
        )
        for name, entries in related.items()
    }


def _simplified_edges(source: Path) -> pa.Table:
    """The edges with a Chinese end."""
    edges = pa.Table.from_batches((b.filter(~IS_ENGLISH) for b in read_blocks(source)), SCHEMA)
    for end in ("start", "end"):
        terms = pc.unique(edges[end])
        column = pa.array(simplified(terms.to_pylist()), pa.string())
        column = column.take(pc.index_in(edges[end], terms))
        edges = edges.set_column(SCHEMA.get_field_index(end), end, column)
    return edges


def _synonyms(terms: set[str], edges: pa.Table) -> defaultdict[str, set[str]]:
    synonyms = defaultdict(set)
    for edge in as_edges(touching(edges, terms)):
        ends = {edge.start_language: edge.start, edge.end_language: edge.end}
        if edge.relation == "Synonym" and len(ends) == 2 and has_chinese(ends["zh"]):
            synonyms[ends["en"]].add(ends["zh"].replace("_", ""))
    return synonyms


def _neighbours(
    names: set[str], edges: pa.Table, offensive: Iterable[str]
) -> Iterator[RelatedWord]:
    """Along Chinese edges, whose weights are scaled apart from the English ones."""
    found = []
    for edge in filter(is_wanted, as_edges(touching(edges, names))):
        phrase = edge.end if edge.start in names else edge.start
        if edge.start_language == edge.end_language and phrase not in names:
            words = {phrase.replace("_", ""), *chinese.words(phrase)}
            if words.isdisjoint(offensive):
                found += [(w, edge) for w in words - STOP_WORDS if has_chinese(w)]
    heaviest = max((edge.weight for _, edge in found), default=1.0)
    return (RelatedWord(word, edge.relation, edge.weight / heaviest) for word, edge in found)
