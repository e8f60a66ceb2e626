"""`kgcap score`"""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kgcap.errors import KgcapError, some

from .columns import format_table
from .options import FILE, FILE_OR_FOLDER, LANGUAGE, json_option

if TYPE_CHECKING:
    from kgcap.data.photo import Photo
    from kgcap.metrics.scores import TokenizerName
    from kgcap.text.vocabulary import Language, Unit


@click.command()
@click.option(
    "--references",
    type=FILE_OR_FOLDER,
    required=True,
    help="The reference captions, in any format that kgcap trains on.",
)
@click.option(
    "--predictions", type=FILE, required=True, help="The captions to score, as COCO results JSON."
)
@click.option("--baseline", type=FILE, help="Another system's results, to compare against.")
@click.option("--language", type=LANGUAGE, default="en", show_default=True)
@click.option(
    "--unit",
    type=click.Choice(["word", "char"]),
    default="word",
    show_default=True,
    help="Whether Chinese is scored by words or by characters.",
)
@click.option(
    "--tokenizer",
    type=click.Choice(["spacy", "ptb", "none"]),
    default="spacy",
    show_default=True,
    help="How English is split into words. ptb is pycocoevalcap's tokeniser, and needs Java. "
    "none is for text that is already tokenised.",
)
@click.option("--subset", is_flag=True, help="Score only the photos that have a prediction.")
@json_option
def score(
    references: Path,
    predictions: Path,
    baseline: Path | None,
    language: "Language",
    unit: "Unit",
    tokenizer: "TokenizerName",
    subset: bool,
    as_json: bool,
) -> None:
    """Score any system's captions: BLEU, METEOR, ROUGE-L and CIDEr-D."""
    from kgcap.metrics.bootstrap import gain_over
    from kgcap.metrics.scores import Scorer, format_scores

    photos, captions = _read(predictions, references, subset, language)
    same_photos, others = (
        _read(baseline, references, subset, language) if baseline else (photos, [])
    )
    if unshared := sorted({p.name for p in photos} ^ {p.name for p in same_photos}):
        raise KgcapError(
            f"Only one of {predictions} and {baseline} has {some(unshared)}. "
            "Give both the same photos."
        )
    with Scorer([photo.captions for photo in photos], tokenizer, language, unit) as scorer:
        ours = scorer.measure(captions)
        scores, theirs = scorer.signed(ours), scorer.measure(others) if baseline else {}
        gains = {name: gain_over([theirs[name]], [ours[name]]) for name in theirs}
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


def _read(
    predictions: Path, references: Path, subset: bool, language: "Language"
) -> tuple[list["Photo"], list[str]]:
    from kgcap.metrics.predictions import pair_with_references
    from kgcap.text.languages import check_language

    photos, captions = pair_with_references(predictions, references, subset)
    predicted = [replace(p, captions=[text]) for p, text in zip(photos, captions, strict=True)]
    check_language(predicted, language, str(predictions), "--language")
    check_language(photos, language, str(references), "--language")
    return photos, captions
