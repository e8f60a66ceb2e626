"""Choosing from the training captions which words to know, and how long to write and to train."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import Vocabulary

# On Flickr8k these give the values that did best on its validation split: 5, and 20 words.
_HIGHEST_MIN_COUNT, _MOST_UNKNOWN, _WHOLE_CAPTIONS = 5, 0.04, 0.975
_SHORTEST_LIMIT = {"word": 20, "char": 32, "token": 32}
_LONGEST_LIMIT = 256  # The memory that SCST's reward takes grows with its square.


def choose_min_count(captions: Iterable[Sequence[str]], vocabulary_size: int) -> int:
    """The highest count, up to 5, that leaves few of the captions' words unknown; or else 1."""
    counts = np.array([count for _, count in Counter(chain.from_iterable(captions)).most_common()])
    kept, enough = counts[:vocabulary_size], (1 - _MOST_UNKNOWN) * counts.sum()
    choices = range(2, _HIGHEST_MIN_COUNT + 1)
    return max((least for least in choices if kept[kept >= least].sum() >= enough), default=1)


def choose_max_length(corpus: Corpus, unit: str) -> int:
    """Room for nearly every caption with its end token. The longest one never decides."""
    usual = np.quantile(np.diff(corpus.caption_starts), _WHOLE_CAPTIONS, method="lower")
    return int(np.clip(usual, _SHORTEST_LIMIT[unit], _LONGEST_LIMIT))


def choose_epochs(captions: int) -> int:
    """For tuning a pretrained model, which soon learns a few captions by heart."""
    return 3 if captions < 1000 else 2 if captions < 15_000 else 1


def unknown_share(corpus: Corpus, vocabulary: Vocabulary) -> float:
    """Of the captions' words, those that the model reads as <unk>."""
    return float((corpus.ids >= len(vocabulary)).sum() / _word_counts(corpus).sum())


def cut_off_share(corpus: Corpus, max_length: int) -> float:
    """Of the captions' words, those past the limit, which the model never learns."""
    words = _word_counts(corpus)
    return float((words - max_length).clip(min=0).sum() / words.sum())


def _word_counts(corpus: Corpus) -> np.ndarray:
    return np.diff(corpus.caption_starts) - 1
