"""Running a stage: in this process, or in several under torchrun."""

import importlib
import logging
import os
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from kgcap.errors import KgcapError

from ..config import paths
from ..config.declarations import require_current_stages
from ..config.loading import load_params
from ..config.params import Params
from .locks import alone
from .ownership import guarding_outputs
from .sources import stage_module
from .startup import importing
from .steadiness import steady_inputs

_PARALLEL = ("features", "train-xe", "train-scst")


def run_stage(name: str, split: str | None) -> None:
    params = load_params(paths.PARAMS, explain=name == "check")
    require_current_stages()
    if "TORCHELASTIC_RUN_ID" in os.environ:
        if name not in _PARALLEL:
            raise KgcapError(f"{name} runs in a single process. Run it without torchrun.")
        with steady_inputs(name, params) if os.environ["RANK"] == "0" else nullcontext():
            _run_here(name, split, params)
        return
    with alone(name, params):
        if name in _PARALLEL and params.compute.processes > 1:
            _torchrun(params.compute.processes, name, *(["--split", split] if split else []))
        else:
            with steady_inputs(name, params):
                _run_here(name, split, params)


def _run_here(name: str, split: str | None, params: Params) -> None:
    with importing():
        work = partial(importlib.import_module(stage_module(name)).run, params)
    if name == "features":
        work = partial(work, [split] if split else paths.SPLITS)
    try:
        with nullcontext() if name == "check" else guarding_outputs():  # It writes no output.
            _as_a_rank(work) if name in _PARALLEL else work()
    except FileNotFoundError as error:
        raise KgcapError(
            f"{error}. If an earlier stage writes it, run that stage first, or `dvc repro`. "
            f"If it is a file of yours, fix its path in {paths.PARAMS}."
        ) from error


def _as_a_rank(work: Callable[[], None]) -> None:
    from kgcap.runtime import ranks
    from kgcap.runtime.heap import reuse_freed_memory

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
        run.main([*options, "--module", "kgcap.pipeline", "stage", *arguments])
    except ChildFailedError as error:
        rank, _ = error.get_first_failure()
        raise KgcapError(
            f"Process {rank} of {arguments[0]} failed. See the error above."
        ) from error
