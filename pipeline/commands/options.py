"""The kinds of option that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..config import paths
from ..config.presets import SIGLIP

if TYPE_CHECKING:
    from kgcap.vision.matching import Matcher

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
matcher_option = click.option(
    "--matcher",
    default=SIGLIP,
    show_default=True,
    metavar="MODEL",
    help="The SigLIP model that scores how well captions match their photos. none skips that.",
)


def load_matcher(name: str) -> "Matcher | None":
    from kgcap.runtime.devices import pick_device
    from kgcap.vision.matching import Matcher

    return None if name == "none" else Matcher(name, pick_device(), role="matcher")


def column_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets photo_column, caption_columns and split_column."""
    for option in (
        click.option("--split-column", metavar="NAME", help="The same, for train, val and test."),
        click.option(
            "--caption-column",
            "caption_columns",
            metavar="NAME",
            multiple=True,
            help="The same, for captions. Repeat it to read several.",
        ),
        click.option(
            "--photo-column",
            metavar="NAME",
            help="A table's column of photos, if its header does not make that clear.",
        ),
    ):
        command = option(command)
    return command


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those of `Captioner.load`, then beam_size and knowledge_weight."""
    options = [
        click.option(
            "--model",
            "models",
            multiple=True,
            default=[paths.BEST_MODEL.as_posix()],
            show_default=True,
            metavar="DIR_OR_HUB_NAME",
            help="The model's folder, or its name on the Hugging Face hub. Repeat for an ensemble.",
        ),
        click.option(
            "--beam-size",
            type=click.IntRange(1),
            help="How many captions the search keeps. The default is the model's own.",
        ),
        click.option(
            "--lambda",
            "knowledge_weight",
            type=float,
            help="The weight of knowledge. The default is the model's own, and 0 turns it off.",
        ),
        click.option(
            "--concepts", type=FILE, help="A CSV file of names to use, with kinds or examples."
        ),
        click.option(
            "--no-rerank", is_flag=True, help="Take the search's own best caption, which is faster."
        ),
        click.option(
            "--trust-detector",
            is_flag=True,
            help="Load the detectron2 files that the model names. They can run code.",
        ),
        click.option(
            "--trust-code", is_flag=True, help="Import the Python file of a custom architecture."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
