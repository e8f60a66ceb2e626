"""Running a stage: in this process, or in several under torchrun."""

import importlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from filelock import FileLock, Timeout

from kgcap.errors import KgcapError

from . import paths
from .links import link_code
from .params import Params, load_params
from .sources import stage_module
from .startup import importing

log = logging.getLogger(__name__)
_PARALLEL = ("features", "train-xe", "train-scst")


def run_stage(name: str, split: str | None) -> None:
    params = load_params(paths.PARAMS)
    if "TORCHELASTIC_RUN_ID" in os.environ:
        if name not in _PARALLEL:
            raise KgcapError(f"{name} is one process's work. Run it without torchrun.")
        _run_here(name, split, params)
        return
    link_code()
    with _alone(name):
        if name in _PARALLEL and params.compute.processes > 1:
            _torchrun(params.compute.processes, name, *(["--split", split] if split else []))
        else:
            _run_here(name, split, params)


@contextmanager
def _alone(stage: str) -> Iterator[None]:
    """A stage lives on if only DVC is killed. Two must not write the same files."""
    lock = FileLock(paths.LINKS / "locks" / stage)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("Another %s is running in this project. Waiting for it to end.", stage)
        held = lock.acquire()
    with held:
        yield


def _run_here(name: str, split: str | None, params: Params) -> None:
    with importing():
        work = partial(importlib.import_module(stage_module(name)).run, params)
    if name == "features":
        work = partial(work, [split] if split else paths.SPLITS)
    try:
        _as_a_rank(work) if name in _PARALLEL else work()
    except FileNotFoundError as error:
        raise KgcapError(
            f"{error}. If an earlier stage writes it, run that stage first, or `dvc repro`. "
            f"If it is a file of yours, mend its path in {paths.PARAMS}."
        ) from error


def _as_a_rank(work: Callable[[], None]) -> None:
    from kgcap import ranks
    from kgcap.heap import reuse_freed_memory

    reuse_freed_memory()
    with ranks.joined():
        if ranks.rank():
            logging.getLogger("kgcap").setLevel(logging.WARNING)
        work()


def _torchrun(processes: int, *arguments: str) -> None:
    import torch
    from torch.distributed import run
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    # torchrun would leave each process one thread, however many cores there are.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, torch.get_num_threads() // processes)))
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    try:
        run.main([*options, "--module", __package__, "stage", *arguments])
    except ChildFailedError as error:
        rank, _ = error.get_first_failure()
        raise KgcapError(f"Process {rank} of {arguments[0]} failed, as it says above.") from error
