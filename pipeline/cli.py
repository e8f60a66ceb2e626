"""The `kgcap` command. Each subcommand imports what it needs, so that --help is quick."""

import json
import logging
from pathlib import Path
from typing import Any, Literal

import click

from kgcap.errors import KgcapError

from . import paths
from .presets import PRESETS

STAGES = (
    "check",
    "fingerprint",
    "demo",
    "prepare",
    "tokenize",
    "tfidf",
    "embed",
    "conceptnet",
    "features",
    "knowledge",
    "train-xe",
    "train-scst",
    "evaluate",
)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

log = logging.getLogger("kgcap")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        handler = logging.StreamHandler()
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it, as `kgcap ... | head` expects.
        except (KgcapError, OSError) as error:
            raise click.ClickException(str(error)) from error
        finally:
            log.removeHandler(handler)


@click.group(cls=_Commands)
@click.version_option(package_name="kgcap")
def main() -> None:
    """Train and score image-captioning models. In a project, `dvc repro` runs every stage."""


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Without --captions: demo.")
@click.option("--captions", type=_FILE, help="A Flickr token file, Karpathy JSON or COCO JSON.")
@click.option("--images", type=_FOLDER, help="The folder of photos.")
@click.option("--knowledge", type=_FILE, help="ConceptNet's dump, or a conceptnet-lite database.")
def init(
    folder: Path,
    preset: str | None,
    captions: Path | None,
    images: Path | None,
    knowledge: Path | None,
) -> None:
    """Make a git and DVC project in DIR."""
    from .project import create_project, starting_params

    if bool(captions) != bool(images):
        raise click.UsageError("--captions and --images go together.")
    if captions and preset == "demo":
        raise click.UsageError("The demo makes its own data. Leave out --preset or --captions.")
    preset = preset or (None if captions else "demo")
    params = starting_params(folder, preset, captions, images, knowledge)
    create_project(folder, params)
    log.info("Made a project in %s. Look over its params.yaml, and run `dvc repro` there.", folder)


@main.command()
@click.argument("name", type=click.Choice(STAGES))
@click.option("--split", type=click.Choice(paths.SPLITS), help="For features; all three if absent.")
def stage(name: str, split: str | None) -> None:
    """Run one stage of the project in this folder, without DVC."""
    from .launch import run_stage

    if split and name != "features":
        raise click.UsageError("Only features takes --split.")
    run_stage(name, split)


@main.command()
@click.option("--references", type=_FILE, required=True, help="Any captions file that kgcap reads.")
@click.option("--predictions", type=_FILE, required=True, help="COCO-style results JSON.")
@click.option(
    "--tokenizer",
    type=click.Choice(["spacy", "ptb", "none"]),
    default="spacy",
    show_default=True,
    help="ptb is pycocoevalcap's own, and needs Java; none is for text that is tokenised already.",
)
@click.option("--subset", is_flag=True, help="Score only the photos that have a prediction.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def score(
    references: Path,
    predictions: Path,
    tokenizer: Literal["spacy", "ptb", "none"],
    subset: bool,
    as_json: bool,
) -> None:
    """Score any system's captions: BLEU, METEOR, ROUGE-L and CIDEr-D."""
    from kgcap.metrics.predictions import pair_with_references
    from kgcap.metrics.scores import Scorer, format_scores

    photos, candidates = pair_with_references(predictions, references, subset)
    with Scorer([photo.captions for photo in photos], tokenizer) as scorer:
        scores = scorer.score(candidates)
    click.echo(json.dumps(scores, indent=2) if as_json else format_scores(scores))


@main.command()
@click.argument("name", metavar="OBJECT")
@click.option(
    "--source",
    type=_FILE,
    help="ConceptNet's dump, or a conceptnet-lite database. By default, this project's.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def knowledge(name: str, source: Path | None, as_json: bool) -> None:
    """List the words that OBJECT calls up, each with its relation and p."""
    from kgcap.knowledge.retrieval import related_words

    words = related_words([name], source or _project_knowledge())[name]
    if as_json:
        click.echo(json.dumps([word._asdict() for word in words], indent=2, ensure_ascii=False))
        return
    for word in words:
        click.echo(f"{word.word:<20} {word.relation:<20} {word.p:.3f}")


def _project_knowledge() -> Path:
    from .params import load_params

    source = load_params(paths.PARAMS).knowledge.source if paths.PARAMS.is_file() else None
    if source and paths.CONCEPTNET.is_file():
        return paths.CONCEPTNET
    if source and source.is_file():
        return source
    raise KgcapError("There is no ConceptNet file here yet. Give --source, or run `dvc repro`.")
