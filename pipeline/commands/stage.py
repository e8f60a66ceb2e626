"""`kgcap stage`"""

import click

from ..config import paths
from ..stages import STAGES


@click.command()
@click.argument("name", type=click.Choice(STAGES))
@click.option(
    "--split",
    type=click.Choice(paths.SPLITS),
    help="The split to extract features for. The default is all three.",
)
def stage(name: str, split: str | None) -> None:
    """Run one stage of the project in this folder, without DVC."""
    from ..runner.launch import run_stage

    if split and name != "features":
        raise click.UsageError("Only the features stage takes --split.")
    run_stage(name, split)
