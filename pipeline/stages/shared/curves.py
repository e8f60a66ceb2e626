"""A training phase's curves, in DVCLive's files."""

import csv
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kgcap.storage.files import open_text, replacing

from ...config import paths
from ...config.declarations import declarations

RecordEpoch = Callable[[int, Mapping[str, float]], None]


@contextmanager
def recording_curves(phase: str) -> Iterator[RecordEpoch]:
    """DVCLive empties its folder and writes in place, so it gets a folder of its own."""
    from dvclive import Live

    # dvc.yaml already declares the curves, and a stage must not save experiments of its own.
    with (
        tempfile.TemporaryDirectory() as folder,
        Live(folder, save_dvc_exp=False, dvcyaml=False) as live,
    ):

        def record(epoch: int, figures: Mapping[str, float]) -> None:
            live.step = epoch
            for name, value in figures.items():
                live.log_metric(name, value)
            live.make_summary()
            _publish(phase, Path(folder))

        yield record


def read_curve(phase: str, name: str) -> dict[int, float]:
    with open_text(paths.curves(phase) / "plots/metrics" / f"{name}.tsv") as file:
        return {int(row["step"]): float(row[name]) for row in csv.DictReader(file, delimiter="\t")}


def _publish(phase: str, folder: Path) -> None:
    """DVC needs every declared file, so a curve that this run does not have gets just a header."""
    for output in declarations()[f"train-{phase}"].outs:
        if output.is_relative_to(paths.curves(phase)):
            logged = folder / output.relative_to(paths.curves(phase))
            with replacing(output) as draft:
                draft.write_text(
                    logged.read_text() if logged.exists() else f"step\t{logged.stem}\n"
                )
