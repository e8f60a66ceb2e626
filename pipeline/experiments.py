"""Running DVC experiments that share the project's cache, and leave the project as it was."""

import json
import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from kgcap.errors import KgcapError
from kgcap.files import read_json, replacing

from . import paths

log = logging.getLogger(__name__)
_DVC = (sys.executable, "-m", "dvc")


class Outcome(NamedTuple):
    """Of the model that an experiment shipped."""

    phase: str
    validation_cider: float
    test_captions: list[str]


def run_experiment(name: str, changes: dict[str, Any]) -> Outcome:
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
    phase = read_json(paths.METRICS)["model"]
    validation = read_json(paths.BEST_MODEL / "model.json")["validation"]
    captions = [entry["caption"] for entry in read_json(paths.test_captions(phase))]
    return Outcome(phase, validation["CIDEr"], captions)


@contextmanager
def workspace_restored() -> Iterator[None]:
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
