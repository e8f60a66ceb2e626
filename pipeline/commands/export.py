"""`kgcap export`"""

import logging
from pathlib import Path

import click

log = logging.getLogger(__name__)


@click.command()
@click.argument("model", metavar="DIR")
@click.option("--to", "folder", type=Path, required=True, help="A new folder to write.")
def export(model: str, folder: Path) -> None:
    """Merge a model of the `best` preset into a plain transformers model."""
    from kgcap.models.exporting import export_model
    from kgcap.models.hub import model_folder

    prompt = export_model(model_folder(model), folder)
    log.info("Wrote %s. Give it a photo, then the prompt %r.", folder, prompt)
