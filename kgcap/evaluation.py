"""Scoring a trained model on any captioned photos."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

from kgcap.captioner import Captioner
from kgcap.data.formats import read_captions
from kgcap.data.inspection import inspect_photos
from kgcap.data.locations import with_file_names
from kgcap.data.photo import Photo
from kgcap.data.readers.reading import NamedColumns
from kgcap.data.seen import are_among
from kgcap.data.twins import perceptual_hashes
from kgcap.errors import KgcapError, some
from kgcap.metrics.content import with_content_scores
from kgcap.metrics.scores import Scorer, Scores
from kgcap.models.folder import TrainedModel
from kgcap.text.identifying import check_script
from kgcap.vision.matching import Matcher

log = logging.getLogger(__name__)


def read_test_set(
    captions: Path,
    images: Path,
    models: Sequence[TrainedModel],
    columns: NamedColumns | None = None,
    split: str | None = None,
) -> list[Photo]:
    """Without the photos that any of the models trained on, if it records them."""
    photos = [p for p in read_captions(captions, columns) if split in (None, p.split)]
    if not photos:
        raise KgcapError(f"{captions} gives no photo the split {split}. Leave out --split.")
    check_script(photos, models[0].vocabulary.language, str(captions), "the model's text.language")
    photos = with_file_names(photos, images)
    _, thumbnails, faults = inspect_photos(images, [photo.name for photo in photos])
    if faults:
        raise KgcapError(
            f"{len(faults)} of the photos in {captions} cannot be read from {images}. "
            f"Fix them, or remove their captions.\n{some(list(faults.values()), 3)}"
        )
    hashes, seen = perceptual_hashes(thumbnails.values()), set[str]()
    for model in models:
        if model.seen is not None:
            seen.update(compress(thumbnails, are_among(hashes, model.seen)))
    if seen:
        log.warning(
            "Left out %d photos that the model trained on: %s", len(seen), some(sorted(seen))
        )
    return [photo for photo in photos if photo.name not in seen]


def score_model(
    captioner: Captioner,
    photos: Sequence[Photo],
    images: Path,
    beam_size: int | None = None,
    knowledge_weight: float | None = None,
    matcher: Matcher | None = None,
) -> Scores:
    """The usual scores, then those of the captions' content."""
    decoding, language = captioner.model.decoding, captioner.model.vocabulary.language
    decoding = replace(decoding, beam_size=beam_size or decoding.beam_size)
    files = [images / photo.name for photo in photos]
    with Scorer([photo.captions for photo in photos], language=language) as scorer:
        written = captioner.caption(files, beam_size, knowledge_weight)
        scores = with_content_scores(scorer.score(written), written, files, scorer, matcher)
    return scores | {"signature": f"{decoding.signature}|{scores['signature']}"}
