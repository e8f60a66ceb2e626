"""Time kgcap beside its peers: `python -m benchmarks.speed --help`."""

import importlib
import itertools
import runpy
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import torch

from kgcap.storage.files import open_text

from .processes import in_own_process
from .records import hardware, record
from .workload import Workload

BASELINES = {
    "xe": "plain",
    "scst": "plain",
    "beam": "plain",
    "reward": "libraries",
    "features": "libraries",
    "grid": "libraries",
    "detectron2": "libraries",
    "importing": "libraries",
    "conceptnet": "libraries",
}
PHOTOS = {"features": 48, "grid": 24, "detectron2": 4}
_EDGES = 300_000
_LEAST_RUNS, _LEAST_SECONDS = 3, 5.0
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("keys", nargs=-1, required=True, type=click.Choice(list(BASELINES)))
@click.option("--photos", type=click.Path(exists=True, path_type=Path), help="Full-size JPEGs.")
@click.option("--dump", type=_FILE, help="ConceptNet's assertions.")
@click.option("--peer", type=_FILE, help="A contender for xe, scst and beam: see workload.py.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--precision", type=click.Choice(["auto", "float32", "bfloat16"]), default="auto")
def main(
    keys: list[str],
    photos: Path | None,
    dump: Path | None,
    peer: Path | None,
    device: str,
    precision: Any,
) -> None:
    """Time KEYS, and record each ratio in results/speed.json: to the peer, or else the baseline."""
    if not photos and PHOTOS.keys() & keys:
        raise click.UsageError("features, grid and detectron2 need --photos.")
    if not dump and "conceptnet" in keys:
        raise click.UsageError("conceptnet needs --dump.")
    section = "gpu" if device == "cuda" else "cpu" if precision == "auto" else f"cpu-{precision}"
    machine = hardware() + (f"; {torch.cuda.get_device_name()}" if device == "cuda" else "")
    for key in keys:
        rivals = {BASELINES[key]: BASELINES[key]}
        if peer and BASELINES[key] == "plain":
            rivals["peer"] = str(peer.resolve())
        with tempfile.TemporaryDirectory() as scratch:
            chosen = sorted(photos.glob("*.jpg"))[: PHOTOS.get(key, 0)] if photos else []
            work = Workload(device, precision, chosen, Path(scratch, "dump.csv"), Path(scratch))
            if dump and key == "conceptnet":
                with open_text(dump) as lines:
                    work.dump.write_text("".join(itertools.islice(lines, _EDGES)), "utf-8")
            contenders = {"kgcap": "ours"} | rivals
            seconds = {
                n: in_own_process(_median_seconds, c, key, work) for n, c in contenders.items()
            }
        ratio = round(seconds[list(rivals)[-1]] / seconds["kgcap"], 2)
        click.echo(f"{key}: {ratio}x {seconds}")
        record("speed.json", section, key, value=ratio)
        record("speed.json", "seconds", section, key, value=seconds | {"hardware": machine})


def _median_seconds(contender: str, key: str, work: Workload) -> float:
    if contender.endswith(".py"):
        job = runpy.run_path(contender)[key](work)
    else:
        job = getattr(importlib.import_module(f"benchmarks.{contender}"), key)(work)

    def seconds() -> float:
        start = time.perf_counter()
        job()
        if work.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    for _ in range(1 if work.device == "cpu" else 6):  # Compiling and capturing take a few.
        seconds()
    runs: list[float] = []
    while len(runs) < _LEAST_RUNS or sum(runs) < _LEAST_SECONDS:
        runs.append(seconds())
    return float(f"{statistics.median(runs):.4g}")


if __name__ == "__main__":
    main()
