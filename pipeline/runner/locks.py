"""Keeping two processes from writing the same files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kgcap.storage.digests import digest

from ..config import paths
from ..config.declarations import declared_params
from ..config.params import Params

log = logging.getLogger(__name__)


@contextmanager
def alone(stage: str, params: Params) -> Iterator[None]:
    """A stage lives on if only DVC is killed, and queued experiments share the project's cache.

    Experiments that train with different parameters share no checkpoint, so they do not wait.
    """
    work = f"{stage}-{digest(declared_params(stage, params))}" if "train" in stage else stage
    shared = paths.home() / paths.LOCKS / f"shared-{work}"
    with _locked(paths.LOCKS / stage, stage), _locked(shared, stage):
        yield


@contextmanager
def _locked(path: Path, stage: str) -> Iterator[None]:
    lock = FileLock(path)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("Another %s is running in this project. Waiting for it to end.", stage)
        held = lock.acquire()
    with held:
        yield
