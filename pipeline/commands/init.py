"""`kgcap init`"""

import logging
from pathlib import Path

import click

from ..config.presets import PRESETS
from .options import FILE, FILE_OR_FOLDER, FOLDER

log = logging.getLogger(__name__)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    help="The settings to start from. By default, those that suit your captions; without "
    "--captions, demo.",
)
@click.option(
    "--captions",
    type=FILE_OR_FOLDER,
    help="Your captions: a CSV, JSON or Flickr token file, or a folder of .txt files.",
)
@click.option("--images", type=FOLDER, help="The folder that holds your photos.")
@click.option(
    "--splits",
    type=FILE,
    nargs=3,
    metavar="TRAIN VAL TEST",
    help="Three files that list the training, validation and test photos.",
)
@click.option("--knowledge", type=FILE, help="ConceptNet's dump, or a conceptnet-lite database.")
@click.option(
    "--from",
    "earlier_model",
    type=FOLDER,
    metavar="MODEL",
    help="A model folder to go on training from, with its settings.",
)
def init(
    folder: Path,
    preset: str | None,
    captions: Path | None,
    images: Path | None,
    splits: tuple[Path, Path, Path] | None,
    knowledge: Path | None,
    earlier_model: Path | None,
) -> None:
    """Create a git and DVC project in DIR."""
    from ..config.datasets import announcement, lacking
    from ..config.project import create_project, starting_params

    if bool(captions) != bool(images):
        raise click.UsageError("Give both --captions and --images, or neither.")
    if captions and preset == "demo":
        raise click.UsageError("The demo makes its own data. Leave out --preset or --captions.")
    if earlier_model and (preset or not captions):
        raise click.UsageError("With --from, give --captions and --images, and no --preset.")
    params = starting_params(folder, preset, captions, images, knowledge, splits, earlier_model)
    create_project(folder, params)
    log.info("Created a project in %s. Review its params.yaml, and run `dvc repro` there.", folder)
    if downloads := lacking(params, folder):
        log.info(announcement(downloads))
