"""The `kgcap` command. Each subcommand imports what it needs, so that --help is quick."""

import errno
import json
import logging
from pathlib import Path
from typing import Any

import click

from kgcap.errors import KgcapError

from . import paths
from .presets import PRESETS
from .startup import importing

STAGES = (
    "check",
    "fingerprint",
    "demo",
    "prepare",
    "translate",
    "tokenize",
    "tfidf",
    "embed",
    "conceptnet",
    "features",
    "knowledge",
    "train-xe",
    "train-scst",
    "evaluate",
    "report",
)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_CAPTIONS = click.Path(exists=True, path_type=Path)
_LANGUAGE = click.Choice(["en", "zh"])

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
            is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            cure = "\nThe disk is full. Make room, and run this again to carry on." * is_full
            raise click.ClickException(f"{error}{cure}") from error
        finally:
            log.removeHandler(handler)


@click.group(cls=_Commands)
@click.version_option(package_name="kgcap")
def main() -> None:
    """Train, score and use image-captioning models. In a project, `dvc repro` runs every stage."""


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Without --captions: demo.")
@click.option(
    "--captions", type=_CAPTIONS, help="A table, JSON, a token file, or a folder of .txt."
)
@click.option("--images", type=_FOLDER, help="The folder of photos.")
@click.option("--splits", type=_FILE, nargs=3, metavar="TRAIN VAL TEST", help="Lists of photos.")
@click.option("--knowledge", type=_FILE, help="ConceptNet's dump, or a conceptnet-lite database.")
def init(
    folder: Path,
    preset: str | None,
    captions: Path | None,
    images: Path | None,
    splits: tuple[Path, Path, Path] | None,
    knowledge: Path | None,
) -> None:
    """Make a git and DVC project in DIR."""
    from .datasets import announcement, lacking
    from .project import create_project, starting_params

    if bool(captions) != bool(images):
        raise click.UsageError("--captions and --images go together.")
    if captions and preset == "demo":
        raise click.UsageError("The demo makes its own data. Leave out --preset or --captions.")
    preset = preset or (None if captions else "demo")
    params = starting_params(folder, preset, captions, images, knowledge, splits)
    create_project(folder, params)
    log.info("Made a project in %s. Look over its params.yaml, and run `dvc repro` there.", folder)
    if downloads := lacking(params, folder):
        log.info(announcement(downloads))


@main.command()
def upgrade() -> None:
    """Update the project in this folder for this kgcap, keeping your own edits."""
    from .upgrading import upgrade_project

    upgrade_project()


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
@click.argument("photos", metavar="PHOTO_OR_DIR...", nargs=-1, required=True, type=Path)
@click.option("--model", type=Path, default=paths.BEST_MODEL, show_default=True, metavar="DIR")
@click.option("--beam-size", type=click.IntRange(1), help="By default, as the model was scored.")
@click.option("--n-best", type=click.IntRange(1), default=1, help="Captions for each photo.")
@click.option("--lambda", "knowledge_weight", type=float, help="By default, as it was trained.")
@click.option("--explain", type=Path, metavar="FILE.html", help="Write why each word was chosen.")
@click.option("--trust-detector", is_flag=True, help="Load the detectron2 files that it names.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def caption(**options: Any) -> None:
    """Caption photos, and those in folders, with a trained model."""
    with importing():
        from .captioning import print_captions

    print_captions(**options)


@main.command()
@click.option("--references", type=_CAPTIONS, required=True, help="In any format of captions.")
@click.option("--predictions", type=_FILE, required=True, help="COCO-style results JSON.")
@click.option("--baseline", type=_FILE, help="Another system's results, to give the gain over.")
@click.option("--language", type=_LANGUAGE, default="en", show_default=True)
@click.option("--unit", type=click.Choice(["word", "char"]), default="word", show_default=True)
@click.option(
    "--tokenizer",
    type=click.Choice(["spacy", "ptb", "none"]),
    default="spacy",
    show_default=True,
    help="For English. ptb is pycocoevalcap's own, and needs Java; none is for tokenised text.",
)
@click.option("--subset", is_flag=True, help="Score only the photos that have a prediction.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def score(**options: Any) -> None:
    """Score any system's captions: BLEU, METEOR, ROUGE-L and CIDEr-D."""
    from .scoring import print_scores

    print_scores(**options)


@main.command()
@click.argument("name", metavar="OBJECT")
@click.option(
    "--source",
    type=_FILE,
    help="ConceptNet's dump, or a conceptnet-lite database. By default, this project's.",
)
@click.option("--language", type=_LANGUAGE, help="Of the words. By default, this project's, or en.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def knowledge(name: str, source: Path | None, language: str | None, as_json: bool) -> None:
    """List the words that OBJECT calls up, each with its relation and p."""
    from .params import load_params

    params = load_params(paths.PARAMS) if paths.PARAMS.is_file() and not source else None
    if (language or (params and params.text.language)) == "zh":
        from kgcap.knowledge.chinese import chinese_words as related_words
    else:
        from kgcap.knowledge.retrieval import related_words

    source = source or _project_knowledge(params.knowledge.source if params else None)
    words = related_words([name], source)[name]
    if as_json:
        click.echo(json.dumps([word._asdict() for word in words], indent=2, ensure_ascii=False))
        return
    for word in words:
        click.echo(f"{word.word:<20} {word.relation:<20} {word.p:.3f}")


@main.command()
@click.argument("name", type=click.Choice(["ablation", "lambda", "units"]))
@click.option("--seeds", type=click.IntRange(1), default=1, help="Runs of each row, to average.")
@click.option("--value", "values", type=click.FloatRange(0), multiple=True, help="A lambda to try.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def study(name: str, seeds: int, values: tuple[float, ...], as_json: bool) -> None:
    """Run a paper's comparison as DVC experiments, and print it.

    \b
    ablation  The model with and without word attention and knowledge.
    lambda    The weight of knowledge, from 0 to 0.9 or at each --value.
    units     Both models on Chinese words and on characters, each scored in both units.
    """
    from .studies import print_study

    if values and name != "lambda":
        raise click.UsageError("Only lambda takes --value.")
    if seeds > 1 and name == "units":
        raise click.UsageError("Only ablation and lambda take --seeds.")
    print_study(name, seeds, values, as_json)


def _project_knowledge(source: Path | None) -> Path:
    if source and paths.CONCEPTNET.is_file():
        return paths.CONCEPTNET
    if source and source.is_file():
        return source
    raise KgcapError("There is no ConceptNet file here yet. Give --source, or run `dvc repro`.")
