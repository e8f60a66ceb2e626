"""Index ConceptNet's English edges, once, so that later look-ups are quick."""

import logging

from tqdm import tqdm

from kgcap.knowledge.edges import read_edges, write_index

from .. import paths
from ..params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    edges = read_edges(params.knowledge.source) if params.knowledge.source else ()
    progress = tqdm(edges, desc="ConceptNet", unit="edge", unit_scale=True, leave=False)
    log.info("%d English edges", write_index(paths.CONCEPTNET, progress))
