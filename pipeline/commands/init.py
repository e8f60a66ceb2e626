"""`kgcap init`"""

import logging
from pathlib import Path

import click

from ..config.presets import PRESETS
from .options import FILE, FILE_OR_FOLDER, FOLDER, column_options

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
    help="Your captions: a CSV, Excel, JSON, Parquet or Flickr token file, or a folder of .txt "
    "files.",
)
@click.option(
    "--images", type=FOLDER, help="The folder of your photos, unless a Parquet file holds them."
)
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
@column_options
def init(
    folder: Path,
    preset: str | None,
    captions: Path | None,
    images: Path | None,
    splits: tuple[Path, Path, Path] | None,
    knowledge: Path | None,
    earlier_model: Path | None,
    photo_column: str | None,
    caption_columns: tuple[str, ...],
    split_column: str | None,
) -> None:
    """Create a git and DVC project in DIR."""
    from kgcap.data.formats import parquet_files
    from kgcap.data.readers.reading import NamedColumns

    from ..config.choosing import Collection
    from ..config.datasets import announcement, lacking
    from ..config.project import create_project, starting_params

    packed = parquet_files(captions) if captions and not images else []
    images = folder / "data/images" if packed else images
    if bool(captions) != bool(images):
        raise click.UsageError("Give both --captions and --images, or neither.")
    if captions and preset == "demo":
        raise click.UsageError("The demo makes its own data. Leave out --preset or --captions.")
    if earlier_model and (preset or not captions):
        raise click.UsageError("With --from, give --captions and --images, and no --preset.")
    columns = NamedColumns(photo_column, caption_columns, split_column)
    found = Collection.read(captions, columns) if captions else None
    files = (captions, images, knowledge, splits, earlier_model)
    params = starting_params(folder, preset, *files, found)
    create_project(folder, params)
    if packed and images:
        from kgcap.data.readers.parquet import unpack_photos

        log.info("Unpacked %d photos to %s", unpack_photos(packed, images), images)
    log.info("Created a project in %s. Review its params.yaml, and run `dvc repro` there.", folder)
    if downloads := lacking(params, folder):
        log.info(announcement(downloads))
