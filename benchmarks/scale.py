"""Each stage's time and peak memory at COCO's size: `python -m benchmarks.scale --help`."""

import os
import subprocess
import time
from pathlib import Path

import click

from kgcap.pipeline.stages import STAGES

from .processes import in_own_process
from .records import hardware, record


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("stages", nargs=-1, type=click.Choice(STAGES))
@click.option("--share", type=float, default=1.0, help="Of COCO's size; the whole takes 20 GB.")
def main(folder: Path, stages: list[str], share: float) -> None:
    """Run STAGES, or all, in a synthetic project, which is made in FOLDER unless that exists."""
    if not folder.exists():
        in_own_process(_make_project, folder.absolute(), share)
    record("scale.json", "hardware", value=hardware())
    for stage in stages or [stage for stage in STAGES if stage != "demo"]:
        start = time.perf_counter()
        process = subprocess.Popen(["kgcap", "stage", stage], cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise click.ClickException(f"{stage} failed.")
        seconds, gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
        measured = {"seconds": round(seconds, 1), "gigabytes": round(gigabytes, 2)}
        click.echo(f"{stage}: {measured}")
        record("scale.json", f"share {share:g}", stage, value=measured)


def _make_project(folder: Path, share: float) -> None:
    from .synthetic import make_project  # Here, since a child's peak memory starts at its parent's.

    make_project(folder, share)


if __name__ == "__main__":
    main()
