"""Captioning many photos into files, in a run that can be stopped."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from click import format_filename

from kgcap.captioner import Captioner, Result
from kgcap.data.listing import files_or_photos_in
from kgcap.models.folder import TrainedModel
from kgcap.outputs.files import Captioned, check_output, check_photos, write_output
from kgcap.outputs.progress import SavedCaptions
from kgcap.outputs.sidecars import missing_sidecars, write_sidecar
from kgcap.storage.digests import arrays_digest, digest

log = logging.getLogger(__name__)


def caption_to_files(
    captioner: Captioner,
    places: Iterable[Path],
    output: Path | None = None,
    sidecars: bool = False,
    **decoding: Any,
) -> Iterator[Result]:
    """Yield the result of each photo that needed work. `output` is written after the last.

    `decoding` goes to `Captioner.results`.
    """
    photos = list(dict.fromkeys(photo for place in places for photo in files_or_photos_in(place)))
    wanted, saved, rows = missing_sidecars(photos) if sidecars else {}, None, {}
    if sidecars and len(wanted) < len(photos):
        log.info("%d photos have a caption file already, and keep it.", len(photos) - len(wanted))
    if output:
        check_output(output)
        check_photos(output, photos)
        saved = SavedCaptions(output, digest([*map(_identity, captioner.models), decoding]))
        rows = {p: row for p in photos if p not in wanted and (row := saved.get(p))}
        if rows:
            log.info("Carrying on after %d photos.", len(rows))
    left = [photo for photo in photos if photo not in rows] if output else list(wanted)
    for photo, result in zip(left, captioner.results(left, **decoding), strict=True):
        if not result.error:
            caption = result.candidates[0].caption
            rows[photo] = Captioned(format_filename(photo), caption, result.confidence)
            if photo in wanted:
                write_sidecar(wanted[photo], caption)
            if saved:
                saved.add(photo, rows[photo])
        yield result
    if output and saved:
        if rows:
            written = [rows[photo] for photo in photos if photo in rows]
            write_output(output, written, captioner.model.vocabulary.language)
            log.info("Wrote %d captions to %s.", len(written), output)
        saved.path.unlink()


def _identity(model: TrainedModel) -> list[object]:
    weights = {name: part.cpu().numpy() for name, part in model.network.trainable_state().items()}
    tags = model.tag_set.as_arrays() if model.tag_set else {}
    return [arrays_digest(weights | tags), asdict(model.decoding), model.knowledge_weight]
