"""What the two training stages share: their examples, and validation with DVCLive curves."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from dvclive import Live

from kgcap import ranks
from kgcap.devices import pick_device, uses_bfloat16
from kgcap.errors import KgcapError
from kgcap.knowledge.prior import Knowledge
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.examples import Examples
from kgcap.training.loop import Figures
from kgcap.training.updates import Speedups

from . import paths
from .inputs import open_inputs
from .params import Compute

log = logging.getLogger(__name__)


def speedups(compute: Compute) -> Speedups:
    if compute.cuda_graphs and (ranks.count() > 1 or not torch.cuda.is_available()):
        raise KgcapError("compute.cuda_graphs needs one process, and a GPU. Set it to false.")
    bfloat16 = uses_bfloat16(compute.precision, pick_device())
    return Speedups(bfloat16, compute.compile, compute.cuda_graphs)


@contextmanager
def open_examples(
    split: str, knowledge: Knowledge, vocabulary: Vocabulary, compute: Compute
) -> Iterator[Examples]:
    with open_inputs(split, knowledge, vocabulary) as inputs:
        if compute.resident_features:
            if inputs.fits_on_gpu():
                inputs.make_resident()
            else:
                log.info("No GPU has room for the %s features. They are read as needed.", split)
        yield Examples(inputs, Corpus.load(paths.tokens(split)))


@contextmanager
def curves(phase: str) -> Iterator[Callable[[int, Figures], None]]:
    """A function that records an epoch's figures, on the first rank."""
    if ranks.rank():
        yield lambda _epoch, _figures: None
        return
    # dvc.yaml already declares the curves, and a stage must not save experiments of its own.
    with Live(str(paths.curves(phase)), save_dvc_exp=False, dvcyaml=False) as live:

        def record(epoch: int, figures: Figures) -> None:
            live.step = epoch
            for name, value in figures.items():
                live.log_metric(name, value)
            live.make_summary()

        yield record
