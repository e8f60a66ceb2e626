"""Finished runs side by side, each paired photo by photo with the first."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ruamel.yaml import YAML

from kgcap.errors import KgcapError
from kgcap.metrics.bootstrap import Gain, Measure, gain_over

from ..config import paths
from ..config.section import flattened

WORKSPACE = "workspace"
_SCORES = ("Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
_DECIDE_CIDER = ("lang:", "unit:", "tok:", "refs:")


class _Run(NamedTuple):
    name: str
    params: dict[str, Any]
    metrics: dict[str, Any]
    statistics: dict[str, Any]
    test_photos: list[int | str]

    @property
    def counting(self) -> list[str]:
        return [p for p in self.metrics["signature"].split("|") if p.startswith(_DECIDE_CIDER)]

    def references(self, split: str) -> str | None:
        """Their digest, which runs from before 0.4.0 lack."""
        return self.statistics.get("references", {}).get(split)


def compare_runs(names: Sequence[str]) -> list[dict[str, Any]]:
    """A row for each experiment or git revision. A figure that a run lacks is None."""
    runs = list(map(_read_run, names))
    first = runs[0]
    for run in runs[1:]:
        _require_same_test(first, run)
    scores = [score for score in _SCORES if any(score in run.metrics for run in runs)]

    def row(run: _Run) -> dict[str, Any]:
        changed = {k: v for k, v in run.params.items() if first.params.get(k, v) != v}
        is_same_val = run.references("val") and run.references("val") == first.references("val")
        return {
            "experiment": run.name,
            "changes": ", ".join(f"{key}={value}" for key, value in changed.items()),
            "val_CIDEr": run.metrics.get("val_CIDEr"),
            "val_gain": _gain(first, run, "val_CIDEr") if is_same_val else None,
            **{score: run.metrics.get(score) for score in scores},
            "gain": _gain(first, run, "CIDEr"),
        }

    return list(map(row, runs))


def _gain(first: _Run, run: _Run, score: str) -> Gain | None:
    def measure(own: _Run) -> Measure:
        return Measure(own.metrics[score], np.array(own.statistics[f"{score}_by_photo"]))

    return None if run is first else gain_over([measure(first)], [measure(run)])


def _require_same_test(first: _Run, run: _Run) -> None:
    digests = {own.references("test") for own in (first, run)} - {None}
    if len(digests) > 1 or (run.test_photos, run.counting) != (first.test_photos, first.counting):
        raise KgcapError(
            f"{first.name} and {run.name} were scored on other photos or references, or in other "
            "units, so their scores cannot be compared. Name only runs that share a test."
        )


def _read_run(name: str) -> _Run:
    from dvc.exceptions import DvcException

    try:
        read = _reader(name)
        metrics, statistics = json.loads(read(paths.METRICS)), json.loads(read(paths.STATISTICS))
        photos = [entry["image_id"] for entry in json.loads(read(paths.COCO_RESULTS))]
        params = dict(flattened(YAML(typ="safe", pure=True).load(read(paths.PARAMS))))
    except (DvcException, FileNotFoundError) as error:
        raise KgcapError(
            f"{name} is not a run that has been evaluated ({error}). `dvc exp list` names the "
            "experiments, and `dvc pull` fetches results that are not here."
        ) from error
    return _Run(name, params, metrics, statistics, photos)


def _reader(name: str) -> Callable[[Path], bytes]:
    from dvc.api import DVCFileSystem

    if name == WORKSPACE:
        return Path.read_bytes
    files = DVCFileSystem(".", rev=name)
    return lambda path: files.read_bytes(path.as_posix())
