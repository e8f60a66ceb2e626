"""Scoring a model's own, freely decoded captions of the validation photos."""

from collections.abc import Iterable

from kgcap.decoding.beam import caption_all
from kgcap.metrics.overlap import bleu, cider
from kgcap.models.interface import CaptionModel
from kgcap.runtime import ranks
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import before_end
from kgcap.training.checkpoint import Figures
from kgcap.training.examples import Examples


def validation_scores(examples: Examples, beam_size: int, model: CaptionModel) -> Figures:
    captions = caption_all(model, examples.inputs, beam_size)
    return ranks.from_first(lambda: _scores(captions, examples.references))


def _scores(captions: list[list[int]], corpus: Corpus) -> Figures:
    candidates = [_as_text(ids) for ids in captions]
    references = [[_as_text(ids) for ids in corpus.captions(p)] for p in range(len(corpus))]
    measures = {"Bleu_4": bleu(candidates, references)[3], "CIDEr": cider(candidates, references)}
    return {name: measure.score for name, measure in measures.items()}


def _as_text(ids: Iterable[int]) -> str:
    """These scores ask only which words are the same, so ids serve as words."""
    return " ".join(map(str, before_end(ids)))
