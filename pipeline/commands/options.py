"""The kinds of option that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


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
