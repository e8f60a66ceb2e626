"""Scores of what captions say, where the usual ones count the words shared with references."""

from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from kgcap.data.pixels import Source
from kgcap.metrics.objects import object_scores
from kgcap.metrics.scores import Scorer, Scores
from kgcap.runtime.progress import progress_bar

if TYPE_CHECKING:
    from kgcap.vision.matching import Matcher

_PHOTOS_AT_ONCE = 64


def with_content_scores(
    scores: Scores,
    captions: Sequence[str],
    photos: Sequence[Source],
    scorer: Scorer,
    matcher: "Matcher | None",
) -> Scores:
    """With the things named, the captions' variety and, given a matcher, their match."""
    figures = {name: value for name, value in scores.items() if not isinstance(value, str)}
    notes = {name: value for name, value in scores.items() if isinstance(value, str)}
    written = scorer.tokenize(captions)
    if matcher:
        figures["match"] = _mean_cosine(captions, photos, matcher)
        notes["signature"] += f"|matcher:{matcher.signature}"
    if scorer.language in ("en", "zh"):
        figures |= object_scores(written, scorer.references)._asdict()
    figures["distinct"] = len(set(written)) / len(written)
    figures["words"] = len({word for caption in written for word in caption.split()})
    return {**figures, **notes}


def _mean_cosine(captions: Sequence[str], photos: Sequence[Source], matcher: "Matcher") -> float:
    """In the manner of CLIPScore (Hessel et al., 2021), but with no prompt and no rescaling."""
    cosines = list[list[float]]()
    with progress_bar("matching", len(photos), "photo") as progress:
        for start in range(0, len(photos), _PHOTOS_AT_ONCE):
            block = slice(start, start + _PHOTOS_AT_ONCE)
            cosines += matcher.cosines(photos[block], [[text] for text in captions[block]])
            progress.update(len(photos[block]))
    return fmean(cosine for (cosine,) in cosines)
