"""What `kgcap score` does."""

import json
from dataclasses import replace
from pathlib import Path

import click

from kgcap.captions.photo import Photo
from kgcap.errors import KgcapError, some
from kgcap.metrics.bootstrap import gain_over
from kgcap.metrics.predictions import pair_with_references
from kgcap.metrics.scores import Scorer, Tokenizer, format_scores
from kgcap.text.languages import check_language
from kgcap.text.vocabulary import Language, Unit

from .tables import format_table


def print_scores(
    references: Path,
    predictions: Path,
    baseline: Path | None,
    language: Language,
    unit: Unit,
    tokenizer: Tokenizer,
    subset: bool,
    as_json: bool,
) -> None:
    photos, captions = _read(predictions, references, subset, language)
    check_language(photos, language, str(references), "--language")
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
    predictions: Path, references: Path, subset: bool, language: Language
) -> tuple[list[Photo], list[str]]:
    photos, captions = pair_with_references(predictions, references, subset)
    predicted = [replace(p, captions=[text]) for p, text in zip(photos, captions, strict=True)]
    check_language(predicted, language, str(predictions), "--language")
    return photos, captions
