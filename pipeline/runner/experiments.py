"""Running DVC experiments in temporary copies of the project, which share its cache."""

import json
import logging
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from kgcap.errors import KgcapError

from ..config import paths
from ..config.declarations import declarations

log = logging.getLogger(__name__)
_DVC = (sys.executable, "-m", "dvc")


class Outcome(NamedTuple):
    """Of the model that an experiment shipped."""

    experiment: str
    phase: str
    validation_cider: float
    test_captions: list[str]


def prepare_captions() -> None:
    """Bring the project's own captions and tokens up to date, so that experiments need not."""
    _dvc("repro", "tfidf")


def experiment_names() -> list[str]:
    """Those that started from the current commit."""
    listing = [*_DVC, "exp", "list", "--name-only"]
    return subprocess.run(listing, capture_output=True, text=True).stdout.split()


def run_experiment(name: str, changes: dict[str, Any]) -> Outcome:
    """A name that is taken gets a number. DVC's --force would reuse it, but rerun every stage."""
    taken = experiment_names()
    name = next(n for n in chain([name], (f"{name}-{k}" for k in count(2))) if n not in taken)
    log.info("Experiment %s", name)
    # ++ adds a key that params.yaml leaves to its default.
    settings = [
        f"--set-param=++{k}={json.dumps(v, ensure_ascii=False)}" for k, v in changes.items()
    ]
    # What the copy would otherwise lack and make again, as it is in neither git nor DVC's cache.
    folders = filter(Path.is_dir, chain(*(stage.persistent for stage in declarations().values())))
    copies = [f"--copy-paths={path}" for path in (paths.DVC_LOCK, *folders)]
    _dvc("exp", "run", "--temp", "--name", name, *settings, *copies, "evaluate")
    return _outcome(name)


def caption_with(experiment: str, photos: Sequence[Path]) -> list[str]:
    """By the model that it shipped. That is this project's own, and so is trusted."""
    from dvc.api import DVCFileSystem

    from kgcap.captioner import Captioner

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        files = DVCFileSystem(".", rev=experiment)
        files.get(paths.BEST_MODEL.as_posix(), str(folder), recursive=True)
        return Captioner.load(folder, trust_detector=True, trust_code=True).caption(photos)


def _outcome(experiment: str) -> Outcome:
    from dvc.api import DVCFileSystem

    files = DVCFileSystem(".", rev=experiment)

    def read(path: Path) -> Any:
        return json.loads(files.read_bytes(path.as_posix()))

    phase = (metrics := read(paths.METRICS))["model"]
    captions = [entry["caption"] for entry in read(paths.test_captions(phase))]
    return Outcome(experiment, phase, metrics["val_CIDEr"], captions)


def _dvc(*arguments: str) -> None:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    process = subprocess.Popen([*_DVC, *arguments], stdout=sys.__stderr__)
    try:
        if process.wait():
            raise KgcapError(f"`dvc {arguments[0]}` failed. See the error above.")
    finally:
        signal.signal(signal.SIGTERM, previous)
        _stop_stages(process)


def _stop_stages(dvc: subprocess.Popen[bytes]) -> None:
    """DVC then fails, and tidies up. Stopped itself, it could leave the user's edits stashed."""
    while dvc.poll() is None:
        with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
            for child in psutil.Process(dvc.pid).children(recursive=True):
                if "DVC_STAGE" in child.environ():
                    child.terminate()
            dvc.wait(0.1)
