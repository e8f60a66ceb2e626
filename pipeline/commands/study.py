"""`kgcap study`"""

import json

import click

from .columns import format_table
from .options import json_option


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
@json_option
def study(name: str, seeds: int, values: tuple[float, ...], as_json: bool) -> None:
    """Run one of the papers' comparisons as DVC experiments.

    \b
    ablation  The model with and without word attention and knowledge.
    lambda    The weight of knowledge, from 0 to 0.9 or at each --value.
    units     Both models on Chinese words and on characters, each scored in both units.
    """
    from ..runner.studies import as_stored, run_study

    if values and name != "lambda":
        raise click.UsageError("Only the lambda study takes --value.")
    if seeds > 1 and name == "units":
        raise click.UsageError("Only the ablation and lambda studies take --seeds.")
    rows = run_study(name, seeds, values)
    click.echo(json.dumps(as_stored(rows), indent=2) if as_json else format_table(rows))
