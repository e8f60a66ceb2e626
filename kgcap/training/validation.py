"""Scoring a model's own, freely decoded captions of the validation photos."""

from collections.abc import Iterable

import torch
from torch.nn.utils.rnn import pad_sequence

from kgcap.decoding.beam import search_all
from kgcap.decoding.settings import Decoding
from kgcap.metrics.overlap import bleu, cider
from kgcap.models.interface import Searchable
from kgcap.runtime import ranks
from kgcap.text.vocabulary import before_end
from kgcap.training.checkpoint import Figures
from kgcap.training.examples import Examples


def validation_scores(model: Searchable, examples: Examples, decoding: Decoding) -> Figures:
    found, corpus = search_all(model, examples.photos, decoding), examples.references

    def score() -> Figures:
        ids = [torch.tensor(best.ids) for (best,) in found]
        captions = pad_sequence(ids, batch_first=True, padding_value=model.tokenizer.pad)
        words = model.tokenizer.word_ids(captions).tolist()
        candidates = [_as_text(ids) for ids in words]
        references = [[_as_text(ids) for ids in corpus.captions(p)] for p in range(len(corpus))]
        bleu_4 = bleu(candidates, references)[3]
        return {"Bleu_4": bleu_4.score, "CIDEr": cider(candidates, references).score}

    return ranks.from_first(score)


def _as_text(ids: Iterable[int]) -> str:
    """These scores ask only which words are the same, so ids serve as words."""
    return " ".join(map(str, before_end(ids)))
