"""`kgcap study`"""

import json
from pathlib import Path

import click

from .columns import format_table
from .options import FILE_OR_FOLDER, FOLDER, json_option


@click.command()
@click.argument("name", type=click.Choice(["ablation", "lambda", "units"]))
@click.option(
    "--seeds", type=click.IntRange(1), default=1, help="How many runs to average for each row."
)
@click.option(
    "--value",
    "values",
    type=click.FloatRange(0),
    multiple=True,
    help="A value of lambda to try. Repeat the option for more.",
)
@click.option(
    "--also-on",
    "other",
    type=(FILE_OR_FOLDER, FOLDER),
    metavar="CAPTIONS IMAGES",
    help="A second data set to score every row on, such as photos of other things.",
)
@json_option
def study(
    name: str, seeds: int, values: tuple[float, ...], other: tuple[Path, Path] | None, as_json: bool
) -> None:
    """Run one of the papers' comparisons as DVC experiments.

    \b
    ablation  The model with and without word attention and knowledge, or each part of tags.
    lambda    The weight of knowledge, over its usual range or at each --value.
    units     Both models on Chinese words and on characters, each scored in both units.
    """
    from ..runner.studies import OtherData, as_stored, run_study

    if values and name != "lambda":
        raise click.UsageError("Only the lambda study takes --value.")
    if (seeds > 1 or other) and name == "units":
        raise click.UsageError("Only the ablation and lambda studies take --seeds and --also-on.")
    rows = run_study(name, seeds, values, OtherData(*other) if other else None)
    click.echo(json.dumps(as_stored(rows), indent=2) if as_json else format_table(rows))
