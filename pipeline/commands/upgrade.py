"""`kgcap upgrade`"""

import click


@click.command()
def upgrade() -> None:
    """Update a project from an older kgcap, keeping your edits."""
    from ..runner.upgrading import upgrade_project

    upgrade_project()
