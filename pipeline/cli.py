"""The `kgcap` command, which gathers the subcommands and prints their errors."""

import errno
import logging
from typing import Any

import click

from kgcap.errors import KgcapError

from .commands.caption import caption
from .commands.compare import compare
from .commands.evaluate import evaluate
from .commands.export import export
from .commands.init import init
from .commands.knowledge import knowledge
from .commands.score import score
from .commands.stage import stage
from .commands.study import study
from .commands.upgrade import upgrade

log = logging.getLogger("kgcap")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        handler = logging.StreamHandler()
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it, as `kgcap ... | head` expects.
        except (KgcapError, OSError) as error:
            is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            advice = "\nThe disk is full. Free some space, and run this again to resume." * is_full
            raise click.ClickException(f"{error}{advice}") from error
        finally:
            log.removeHandler(handler)


@click.group(
    cls=_Commands,
    commands=[init, upgrade, stage, caption, evaluate, export, score, compare, knowledge, study],
)
@click.version_option(package_name="kgcap")
def main() -> None:
    """Train, score and use image-captioning models. In a project, `dvc repro` runs every stage."""
