"""The kinds of option that several commands take."""

from pathlib import Path

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
LANGUAGE = click.Choice(["en", "zh"])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
