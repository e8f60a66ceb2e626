"""The papers' comparisons, run as DVC experiments that share the project's cache."""

import json
import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from kgcap.captions.formats import read_captions
from kgcap.errors import KgcapError
from kgcap.files import read_json, replacing, write_json
from kgcap.metrics.scores import Scorer

from . import paths
from .params import Params, load_params
from .presets import PRESETS

log = logging.getLogger(__name__)
Row = dict[str, Any]

_DVC = (sys.executable, "-m", "dvc")
_PRESET_OF = {"lstm": "flickr8k-zh", "rnn": "flickr30k-zh"}
_MODEL_KEYS = ("lambda", "features", "model", "xe", "scst", "validation", "evaluate")


def compare_units() -> list[Row]:
    """The second paper's figure 9, but with every model scored in both units."""
    params = load_params(paths.PARAMS)
    if params.text.language != "zh":
        raise KgcapError(f"This study is of Chinese. Set text.language to zh in {paths.PARAMS}.")
    rows = []
    with _workspace_restored():
        for architecture in _PRESET_OF:
            for unit in ("word", "char"):
                changes = _settings_of(architecture, params) | {"text.unit": unit}
                _run_experiment(f"units-{architecture}-{unit}", changes)
                labels = {"model": architecture, "trained_on": unit}
                rows += [labels | scores for scores in _scores_in_both_units(params)]
    rows.sort(key=lambda row: row["scored_on"], reverse=True)
    write_json(paths.study("units"), rows, indent=2)
    return rows


def format_table(rows: list[Row]) -> str:
    keys = [key for key in rows[0] if key not in ("signature", "note")]
    cells = [[f"{r[k]:.3f}" if isinstance(r[k], float) else r[k] for k in keys] for r in rows]
    widths = [max(map(len, column)) for column in zip(keys, *cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in [keys, *cells])


def _settings_of(architecture: str, params: Params) -> dict[str, Any]:
    """The project's own model keeps its settings, and the other takes its preset's."""
    values = params.model_dump(mode="json", by_alias=True)
    if architecture != params.model.architecture:
        preset = Params.model_validate(PRESETS[_PRESET_OF[architecture]])
        values = preset.model_dump(mode="json", by_alias=True)
        if not params.knowledge.source:
            values["lambda"] = 0.0
    return dict(_flattened({key: values[key] for key in _MODEL_KEYS}))


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _scores_in_both_units(params: Params) -> Iterator[Row]:
    shipped = read_json(paths.METRICS)["model"]
    captions = [entry["caption"] for entry in read_json(paths.test_captions(shipped))]
    photos = read_captions(paths.captions("test", bool(params.translate.model)))
    for unit in ("word", "char"):
        with Scorer([photo.captions for photo in photos], language="zh", unit=unit) as scorer:
            yield {"kept": shipped, "scored_on": unit, **scorer.score(captions)}


def _run_experiment(name: str, changes: dict[str, Any]) -> None:
    """A name that is taken gets a number. DVC's --force would reuse it, but rerun every stage."""
    listing = [*_DVC, "exp", "list", "--name-only"]
    taken = subprocess.run(listing, capture_output=True, text=True).stdout.split()
    name = next(n for n in chain([name], (f"{name}-{k}" for k in count(2))) if n not in taken)
    log.info("Experiment %s", name)
    # ++ adds a key that params.yaml leaves to its default.
    settings = [
        f"--set-param=++{k}={json.dumps(v, ensure_ascii=False)}" for k, v in changes.items()
    ]
    _dvc("exp", "run", "--name", name, *settings)


@contextmanager
def _workspace_restored() -> Iterator[None]:
    """An experiment leaves its parameters and outputs in the workspace. Put the user's back."""
    files = (paths.PARAMS, Path("dvc.lock"), paths.METRICS)
    saved = {path: path.read_bytes() for path in files if path.exists()}
    try:
        yield
    finally:
        for path, content in saved.items():
            with replacing(path) as draft:
                draft.write_bytes(content)
        if len(saved) == len(files):
            _dvc("checkout")


def _dvc(*arguments: str) -> None:
    if subprocess.run([*_DVC, *arguments], stdout=sys.__stderr__).returncode:
        raise KgcapError(f"`dvc {arguments[0]}` failed, as it says above.")
