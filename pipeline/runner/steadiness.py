"""Making sure that DVC records a stage under the inputs that it really read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from kgcap.errors import KgcapError, some
from kgcap.storage.file_digests import FileDigests

from ..config import paths
from ..config.declarations import declarations
from ..config.loading import load_params
from ..config.params import Params
from .input_records import Record, differences, input_record, save_record
from .sources import code_digests, stage_module


@contextmanager
def steady_inputs(stage: str, params: Params) -> Iterator[None]:
    """Bring the stage's records up to date, since `check` may have run hours ago, or not at all.

    DVC hashes a stage's inputs when it ends, so the stage fails if they have changed by then.
    """
    declared, digests = declarations()[stage].deps, FileDigests(paths.FILE_DIGESTS)
    record = input_record(stage, params, digests)
    if paths.INPUTS / stage in declared:
        save_record(paths.INPUTS / stage, record)
    if paths.FINGERPRINTS / stage in declared:
        save_record(paths.FINGERPRINTS / stage, code_digests(stage_module(stage)))
    before = record | _earlier_outputs(stage)
    yield
    if declared and "DVC_ROOT" in os.environ:
        after = input_record(stage, load_params(paths.PARAMS), digests) | _earlier_outputs(stage)
        if changed := differences(before, after):
            raise KgcapError(
                f"While {stage} was running, {some(changed)} changed, so this run is not recorded. "
                "Run `dvc repro` again. If you first undo the change, saved progress is reused."
            )


def _earlier_outputs(stage: str) -> Record:
    """The size and time of each file that the stage depends on."""
    declared = declarations()[stage].deps
    files = [file for dep in declared for file in (dep, *dep.rglob("[!.]*")) if file.is_file()]
    return {str(file): (file.stat().st_size, file.stat().st_mtime_ns) for file in files}
