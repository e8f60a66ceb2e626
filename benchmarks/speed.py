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

from kgcap.runtime.devices import uses_bfloat16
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
    "finetune": "tuning",
    "caption-best": "tuning",
    "detectron2": "libraries",
    "importing": "libraries",
    "conceptnet": "libraries",
}
PHOTOS = {"features": 48, "grid": 24, "detectron2": 4, "finetune": 4, "caption-best": 8}
_PHOTOS_ON_A_GPU = 48
_EDGES = 300_000
_LEAST_RUNS, _LEAST_SECONDS = 3, 3.0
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
    if not photos and (needing := PHOTOS.keys() & keys):
        raise click.UsageError(f"Give --photos for {', '.join(sorted(needing))}.")
    if not dump and "conceptnet" in keys:
        raise click.UsageError("conceptnet needs --dump.")
    bfloat16 = uses_bfloat16(precision, torch.device(device))
    section = ("gpu" if device == "cuda" else "cpu") + ("" if bfloat16 else "-float32")
    machine = hardware() + (f"; {torch.cuda.get_device_name()}" if device == "cuda" else "")
    for key in keys:
        rivals = {BASELINES[key]: BASELINES[key]}
        if peer and BASELINES[key] == "plain":
            rivals["peer"] = str(peer.resolve())
        with tempfile.TemporaryDirectory() as scratch:
            count = _PHOTOS_ON_A_GPU if device == "cuda" else PHOTOS.get(key, 0)
            chosen = sorted(photos.glob("*.jpg"))[:count] if photos else []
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
        module = importlib.import_module(f"benchmarks.{contender}")
        job = getattr(module, key.replace("-", "_"))(work)

    def seconds() -> float:
        start = time.perf_counter()
        job()
        if work.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    # Capturing a CUDA graph takes a few updates.
    for _ in range(1 if work.device == "cpu" or key in PHOTOS else 6):
        seconds()
    runs: list[float] = []
    while len(runs) < _LEAST_RUNS or sum(runs) < _LEAST_SECONDS:
        runs.append(seconds())
    return float(f"{statistics.median(runs):.4g}")


if __name__ == "__main__":
    main()
