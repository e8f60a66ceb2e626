"""Scores for captions that are already in Python."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain

from kgcap.errors import KgcapError, some
from kgcap.metrics.scores import Scorer, Scores, TokenizerName
from kgcap.text.identifying import identify
from kgcap.text.vocabulary import Language, Unit

Texts = str | Sequence[str]


def score[Key: Hashable](
    predictions: Mapping[Key, Texts],
    references: Mapping[Key, Texts],
    language: Language | None = None,
    tokenizer: TokenizerName = "spacy",
    unit: Unit | None = None,
) -> Scores:
    """As `kgcap score`. Both have the same keys, one for each photo."""
    if unshared := sorted(map(repr, predictions.keys() ^ references.keys())):
        raise KgcapError(f"Only one of the predictions and the references has {some(unshared)}.")
    written, given = (
        {key: _texts(own[key]) for key in references} for own in (predictions, references)
    )
    if odd := [repr(key) for key in references if len(written[key]) != 1 or not given[key]]:
        raise KgcapError(f"Give one prediction, and at least one reference, for {some(odd)}.")
    language = language or identify(chain(*given.values()))
    with Scorer(list(given.values()), tokenizer, language, unit) as scorer:
        return scorer.score(list(chain(*written.values())))


def _texts(value: Texts) -> list[str]:
    return [value] if isinstance(value, str) else list(value)
