"""`kgcap compare`"""

import click

from kgcap.errors import KgcapError

from .columns import STYLES, format_table


@click.command()
@click.argument("runs", metavar="[EXPERIMENT]...", nargs=-1)
@click.option("--format", "style", type=click.Choice(STYLES), default="markdown", show_default=True)
def compare(runs: list[str], style: str) -> None:
    """Print experiments as a table, with each one's gain over the first.

    An EXPERIMENT is a DVC experiment's name, a git revision, or `workspace`. By default, they
    are all the experiments of the current commit.
    """
    from ..runner.comparing import compare_runs
    from ..runner.experiments import experiment_names

    if not (runs := runs or experiment_names()):
        raise KgcapError("There are no experiments here. Run one with `dvc exp run -S KEY=VALUE`.")
    click.echo(format_table(compare_runs(runs), style))
