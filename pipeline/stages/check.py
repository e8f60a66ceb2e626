"""Before any work, and on every run: refuse what is wrong, download what is missing, and record
what each stage will read."""

import logging
from pathlib import Path

from kgcap.errors import KgcapError
from kgcap.storage.file_digests import FileDigests

from ..config import paths
from ..config.datasets import announcement, lacking
from ..config.declarations import declarations, output_files
from ..config.params import Params
from ..runner.input_records import input_record, save_record
from ..runner.ownership import Ownership

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    Ownership().refuse_foreign(output_files())
    if params.model.start_from:
        _require_a_lasting_model(params.model.start_from)
    if params.evaluate.tokenizer == "ptb":
        _require_java()
    if downloads := lacking(params, paths.home()):
        log.info(announcement(downloads))
    for download in downloads:
        download.fetch()
    digests = FileDigests(paths.FILE_DIGESTS)
    for stage, declared in declarations().items():
        if paths.INPUTS / stage in declared.deps:
            save_record(paths.INPUTS / stage, input_record(stage, params, digests))


def _require_a_lasting_model(folder: Path) -> None:
    outputs = [paths.BEST_MODEL, *map(paths.model, paths.PHASES)]
    if paths.located(folder).resolve() in [paths.located(out).resolve() for out in outputs]:
        raise KgcapError(
            f"model.start_from is {folder}, which this run would replace. "
            "Copy that folder elsewhere, and name the copy."
        )


def _require_java() -> None:
    from kgcap.metrics.java import has_java

    if not has_java():
        raise KgcapError("evaluate.tokenizer is ptb, which needs Java. Install it, or use spacy.")
