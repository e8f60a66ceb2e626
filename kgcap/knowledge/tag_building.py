"""Making a model's tag set from its training data, and adding the user's concepts to one."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from kgcap.knowledge.concepts import BUILT_IN, Concept, read_concepts
from kgcap.knowledge.habits import KINDS_OF_PEOPLE, WORDS_FOR_PEOPLE, find_habits
from kgcap.knowledge.tag_set import Entry, TagSet, TagSettings, packed, unpacked
from kgcap.knowledge.tagging import Tagger, photo_vectors
from kgcap.storage.arrays import read_arrays, write_arrays
from kgcap.storage.digests import digest
from kgcap.storage.user_cache import cached
from kgcap.text.vocabulary import Language
from kgcap.vision.matching import Matcher

log = logging.getLogger(__name__)
BACKGROUND_PHOTOS = 256


def build_tag_set(
    settings: TagSettings,
    matcher: Matcher,
    captions: Sequence[Sequence[str]],
    language: Language,
    background: Tensor,
) -> TagSet:
    """`captions` are the training captions' words, and `background` some of their photos."""
    uses = Counter(chain(*captions))
    uses.update(" ".join(pair) for caption in captions for pair in pairwise(caption))
    entries = [entry for c in read_concepts(BUILT_IN) if (entry := _entry(c, uses, language))]
    idle = TagSet(settings, entries, packed(background)[:0], packed(background), {})
    return _with_meanings(idle, matcher) if settings.tags else idle


def with_habits(
    tag_set: TagSet, matcher: Matcher, captions: Sequence[Sequence[Sequence[str]]]
) -> TagSet:
    """`captions` has those of each background photo, as words."""
    meanings = unpacked(tag_set.meanings)
    people = matcher.read([f"a photo of {kind}" for kind in KINDS_OF_PEOPLE]).cpu()
    # Against the mean concept, since some photos fit every text better than others do.
    usual = meanings.mean(0)
    things = [(WORDS_FOR_PEOPLE, people - usual)]
    things += zip((e.forms for e in tag_set.entries), (meanings - usual).split(1), strict=True)
    habits = find_habits(things, unpacked(tag_set.background), captions)
    return replace(tag_set, habits=list(habits))


def read_meanings(concepts: Sequence[Concept], matcher: Matcher) -> np.ndarray:
    texts = list(map(_text, concepts))
    file = cached(f"meanings-{digest([matcher.weights['digest'], texts])}.safetensors")
    if not file.exists():
        log.info("Encoding %d concepts. This is done once, and takes minutes on a CPU.", len(texts))
        write_arrays(file, {"meanings": packed(matcher.read(texts))})
    return read_arrays(file)["meanings"]


def _with_meanings(tag_set: TagSet, matcher: Matcher) -> TagSet:
    """A tag set does without them until it has something to tag."""
    if len(tag_set.meanings):
        return tag_set
    return replace(tag_set, meanings=read_meanings([e.concept for e in tag_set.entries], matcher))


def with_concepts(tag_set: TagSet, concepts: Sequence[Concept], matcher: Matcher) -> TagSet:
    """They replace any of the same names."""
    tag_set = _with_meanings(tag_set, matcher)
    examples = {c.name: photo_vectors(matcher.see(c.examples)) for c in concepts if c.examples}
    added = [_with_kind(c, examples[c.name], tag_set) if c.examples else c for c in concepts]
    # The name of a thing that is shown need mean nothing to SigLIP.
    texts = [_text(Concept(c.kinds[0]) if c.examples else c) for c in added]
    names = {concept.name for concept in concepts}
    kept = [row for row, entry in enumerate(tag_set.entries) if entry.concept.name not in names]
    own = [Entry(c, (c.name, c.plural or c.name), 0, is_own=True) for c in added]
    earlier = {name: vectors for name, vectors in tag_set.examples.items() if name not in names}
    return replace(
        tag_set,
        entries=[tag_set.entries[row] for row in kept] + own,
        meanings=np.concatenate([tag_set.meanings[kept], packed(matcher.read(texts))]),
        examples=earlier | {name: packed(vectors) for name, vectors in examples.items()},
    )


def _with_kind(concept: Concept, examples: Tensor, tag_set: TagSet) -> Concept:
    """Unless the user gave one, it is what the examples would be tagged with."""
    if concept.kinds:
        return concept
    plain = replace(tag_set, settings=replace(tag_set.settings, tags=1, weighting=False))
    (tags,) = Tagger(plain)(normalize(examples.mean(0, keepdim=True)))
    return concept._replace(kinds=(tag_set.entries[tags[-1].entry].concept.name,))


def _entry(concept: Concept, uses: Counter[str], language: Language) -> Entry | None:
    if language != "zh":
        forms = (concept.name, concept.plural or concept.name)
        return Entry(concept, forms, sum(uses[form] for form in set(forms)))
    if not concept.chinese:
        return None
    name = max(concept.chinese, key=uses.__getitem__)
    return Entry(concept, (name, name), uses[name])


def _text(concept: Concept) -> str:
    return concept.description or f"a photo of a {concept.name}"
