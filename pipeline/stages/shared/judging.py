"""Gathering the evidence for the verdict: the model beside its baselines, on the test split."""

from collections.abc import Sequence

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.features.neighbours import nearest_rows
from kgcap.features.store import RegionFile
from kgcap.metrics.bootstrap import Measure, gain_over
from kgcap.metrics.health import repeating_share, unfinished_share
from kgcap.metrics.overlap import cider
from kgcap.metrics.scores import Scorer
from kgcap.metrics.verdict import Evidence, Rival
from kgcap.text.languages import tokenize
from kgcap.text.vocabulary import Language

from ...config import paths
from ...config.params import Params
from .captioning import Written


def gather_evidence(
    written: Written,
    untuned: Written | None,
    photos: Sequence[Photo],
    scorer: Scorer,
    language: Language,
    params: Params,
) -> Evidence:
    candidates, references = scorer.tokenize(written.captions), scorer.references
    own = cider(candidates, references)

    def rival(captions: list[str]) -> Rival:
        return _rival(cider(scorer.tokenize(captions), references), own)

    words = tokenize(written.captions, language, "word")
    firsts = tokenize((photo.captions[0] for photo in photos), language, "word")
    return Evidence(
        photos=len(photos),
        cider=own.score,
        nearest=rival(_nearest_captions(params)),
        untuned=rival(untuned.captions) if untuned else None,
        person=_one_person(candidates, references),
        repeating=repeating_share(words),
        references_repeating=repeating_share(firsts),
        unfinished=unfinished_share(words, written.cut_off, language),
    )


def _nearest_captions(params: Params) -> list[str]:
    training = read_captions(paths.captions("train", bool(params.translate.model)))
    with RegionFile(paths.features("test")) as test, RegionFile(paths.features("train")) as train:
        return [training[row].captions[0] for row in nearest_rows(test, train)]


def _one_person(candidates: Sequence[str], references: Sequence[list[str]]) -> Rival | None:
    """Each photo's first reference against its others, and the model against the same ones."""
    rows = [row for row, texts in enumerate(references) if len(texts) > 1]
    if len(rows) < max(2, len(references) / 2):
        return None
    others = [references[row][1:] for row in rows]
    person = cider([references[row][0] for row in rows], others)
    return _rival(person, cider([candidates[row] for row in rows], others))


def _rival(theirs: Measure, own: Measure) -> Rival:
    return Rival(theirs.score, gain_over([theirs], [own]))
