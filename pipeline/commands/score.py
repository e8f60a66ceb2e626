"""`kgcap score`"""

import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kgcap.errors import KgcapError, some

from .columns import format_table
from .options import (
    FILE,
    FILE_OR_FOLDER,
    FOLDER,
    column_options,
    json_option,
    load_matcher,
    matcher_option,
)

if TYPE_CHECKING:
    from kgcap.data.photo import Photo
    from kgcap.metrics.scores import TokenizerName
    from kgcap.text.vocabulary import Unit


@click.command()
@click.option(
    "--references",
    type=FILE_OR_FOLDER,
    required=True,
    help="The reference captions, in any format that kgcap trains on.",
)
@click.option(
    "--predictions",
    type=FILE,
    required=True,
    help="The captions to score, as COCO results JSON or as `kgcap caption` writes them.",
)
@click.option("--baseline", type=FILE, help="Another system's results, to compare against.")
@click.option(
    "--language",
    metavar="CODE",
    help="An ISO 639 code, such as en, zh or de. By default it is told from the references.",
)
@click.option(
    "--unit",
    type=click.Choice(["word", "char"]),
    help="Whether Chinese is scored by words, as by default, or by characters.",
)
@click.option(
    "--tokenizer",
    type=click.Choice(["spacy", "ptb", "none"]),
    default="spacy",
    show_default=True,
    help="How text is split. ptb is pycocoevalcap's tokeniser for English, and needs Java. "
    "none is for text that is already tokenised.",
)
@click.option("--subset", is_flag=True, help="Score only the photos that have a prediction.")
@click.option("--images", type=FOLDER, help="The folder of the photos, for scores of content too.")
@matcher_option
@column_options
@json_option
def score(
    references: Path,
    predictions: Path,
    baseline: Path | None,
    language: str | None,
    unit: "Unit | None",
    tokenizer: "TokenizerName",
    subset: bool,
    images: Path | None,
    matcher: str,
    photo_column: str | None,
    caption_columns: tuple[str, ...],
    split_column: str | None,
    as_json: bool,
) -> None:
    """Score any system's captions: BLEU, METEOR, ROUGE-L and CIDEr-D."""
    from kgcap.data.formats import read_captions
    from kgcap.data.readers.reading import NamedColumns
    from kgcap.metrics.bootstrap import gain_over
    from kgcap.metrics.scores import Scorer, format_scores

    every = read_captions(references, NamedColumns(photo_column, caption_columns, split_column))
    language = _language_of(every, language, references)
    read = partial(_read, every=every, references=references, subset=subset, language=language)
    photos, captions = read(predictions)
    same_photos, others = read(baseline) if baseline else (photos, [])
    if unshared := sorted({p.name for p in photos} ^ {p.name for p in same_photos}):
        raise KgcapError(
            f"Only one of {predictions} and {baseline} has {some(unshared)}. "
            "Give both the same photos."
        )
    with Scorer([photo.captions for photo in photos], tokenizer, language, unit) as scorer:
        ours = scorer.measure(captions)
        scores, theirs = scorer.signed(ours), scorer.measure(others) if baseline else {}
        gains = {name: gain_over([theirs[name]], [ours[name]]) for name in theirs}
    if images:
        from kgcap.data.locations import with_file_names
        from kgcap.metrics.content import with_content_scores

        files = [images / photo.name for photo in with_file_names(photos, images)]
        scores = with_content_scores(scores, captions, files, scorer, load_matcher(matcher))
    if as_json:
        compared = {n: {"baseline": theirs[n].score, **g._asdict()} for n, g in gains.items()}
        click.echo(json.dumps(scores | {"comparison": compared} if gains else scores, indent=2))
    elif gains:
        rows = [
            {"": n, "baseline": theirs[n].score, "predictions": scores.pop(n), "gain (95%)": gain}
            for n, gain in gains.items()
        ]
        click.echo(f"{format_table(rows)}\n{format_scores(scores)}")
    else:
        click.echo(format_scores(scores))


def _language_of(photos: list["Photo"], given: str | None, references: Path) -> str:
    from kgcap.text.identifying import check_language, check_script, identify
    from kgcap.text.vocabulary import LANGUAGE_CODE

    if given and not re.fullmatch(LANGUAGE_CODE, given):
        raise click.UsageError(f"--language takes an ISO 639 code such as de, not {given!r}.")
    language = given or identify(caption for photo in photos for caption in photo.captions)
    (check_language if given else check_script)(photos, language, str(references), "--language")
    return language


def _read(
    predictions: Path, every: list["Photo"], references: Path, subset: bool, language: str
) -> tuple[list["Photo"], list[str]]:
    from kgcap.metrics.predictions import pair_with_references
    from kgcap.text.identifying import check_script

    photos, captions = pair_with_references(predictions, every, references, subset)
    predicted = [replace(p, captions=[text]) for p, text in zip(photos, captions, strict=True)]
    check_script(predicted, language, str(predictions), "--language")
    return photos, captions
