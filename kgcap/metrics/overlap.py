"""pycocoevalcap's word-overlap scores, on captions that are already tokenised."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from kgcap.metrics.bootstrap import Measure

References = Sequence[list[str]]
_ByPhoto = dict[int, list[str]]


def bleu(candidates: Sequence[str], references: References) -> list[Measure]:
    """BLEU-1 to BLEU-4."""
    scorer = BleuScorer(n=4)
    for candidate, texts in zip(candidates, references, strict=True):
        scorer += (candidate, texts)
    scores, _ = scorer.compute_score(option="closest")
    return [
        Measure(score, np.array([_bleu_counts(c, n) for c in scorer.ctest]), _bleu_of_means)
        for n, score in enumerate(scores, 1)
    ]


def rouge(candidates: Sequence[str], references: References) -> Measure:
    score, each = Rouge().compute_score(*_by_photo(candidates, references))
    return Measure(float(score), each)


def cider(candidates: Sequence[str], references: References) -> Measure:
    """CIDEr-D, with document frequencies from these references."""
    score, each = Cider().compute_score(*_by_photo(candidates, references))
    return Measure(float(score), each)


def _bleu_counts(counted: dict[str, Any], n: int) -> list[int]:
    length = counted["testlen"]
    closest = min(counted["reflen"], key=lambda other: (abs(other - length), other))
    return [length, closest, *counted["correct"][:n], *counted["guess"][:n]]


def _bleu_of_means(counts: np.ndarray) -> np.ndarray:
    length, wanted = counts[:, :2].T.clip(min=1e-9)
    correct, guessed = np.hsplit(counts[:, 2:], 2)
    precision = (correct / guessed.clip(min=1e-9)).prod(1) ** (1 / correct.shape[1])
    return precision * np.exp(np.minimum(0, 1 - wanted / length))


def _by_photo(candidates: Sequence[str], references: References) -> tuple[_ByPhoto, _ByPhoto]:
    return dict(enumerate(references)), {n: [text] for n, text in enumerate(candidates)}
