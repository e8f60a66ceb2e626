"""Index ConceptNet's English and Chinese edges, once, so that later look-ups are quick."""

import logging
from collections.abc import Iterator
from pathlib import Path

from pyarrow import RecordBatch
from tqdm import tqdm

from kgcap.knowledge.edges import read_blocks, write_index

from ..config import paths
from ..config.params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    source = params.knowledge.source
    write_index(paths.CONCEPTNET, _counted_blocks(paths.located(source)) if source else ())


def _counted_blocks(source: Path) -> Iterator[RecordBatch]:
    edges = 0
    with tqdm(desc="ConceptNet", unit="edge", unit_scale=True, leave=False) as progress:
        for block in read_blocks(source):
            yield block
            edges += len(block)
            progress.update(len(block))
    log.info("Indexed %d edges", edges)
