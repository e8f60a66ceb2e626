"""`kgcap evaluate`"""

import json
from pathlib import Path

import click

from ..config import paths
from ..runner.startup import importing
from .options import (
    FILE_OR_FOLDER,
    FOLDER,
    column_options,
    json_option,
    load_matcher,
    matcher_option,
    model_options,
)


@click.command()
@click.option(
    "--captions",
    type=FILE_OR_FOLDER,
    required=True,
    help="The reference captions, in any format that kgcap trains on.",
)
@click.option("--images", type=FOLDER, required=True, help="The folder of their photos.")
@click.option(
    "--split", type=click.Choice(paths.SPLITS), help="Only this split, if the captions give splits."
)
@model_options
@matcher_option
@column_options
@json_option
def evaluate(
    captions: Path,
    images: Path,
    split: str | None,
    models: tuple[str, ...],
    matcher: str,
    beam_size: int | None,
    knowledge_weight: float | None,
    concepts: Path | None,
    no_rerank: bool,
    trust_detector: bool,
    trust_code: bool,
    photo_column: str | None,
    caption_columns: tuple[str, ...],
    split_column: str | None,
    as_json: bool,
) -> None:
    """Score a model on any captioned photos, with no project."""
    with importing():
        from kgcap.captioner import Captioner
        from kgcap.data.readers.reading import NamedColumns
        from kgcap.evaluation import read_test_set, score_model
        from kgcap.metrics.scores import format_scores
        from kgcap.runtime.heap import reuse_freed_memory

        reuse_freed_memory()
        captioner = Captioner.load(models, trust_detector, trust_code, not no_rerank, concepts)
    columns = NamedColumns(photo_column, caption_columns, split_column)
    photos = read_test_set(captions, images, captioner.models, columns, split)
    scores = score_model(
        captioner, photos, images, beam_size, knowledge_weight, load_matcher(matcher)
    )
    click.echo(json.dumps(scores, indent=2) if as_json else format_scores(scores))
