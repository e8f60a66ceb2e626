"""What the two training stages share: their examples, checkpoints and DVCLive curves."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import torch
from dvclive import Live

from kgcap import ranks
from kgcap.devices import pick_device, uses_bfloat16
from kgcap.errors import KgcapError
from kgcap.models.folder import TrainedModel
from kgcap.text.corpus import Corpus, tokens_origin
from kgcap.training.checkpoint import Figures
from kgcap.training.examples import Examples
from kgcap.training.loop import Phase, Training
from kgcap.training.schedule import Schedule
from kgcap.training.updates import Speedups
from kgcap.training.validation import validation_scores

from . import paths
from .inputs import open_inputs
from .params import Compute, Params
from .saved import forget_older, stage_identity

log = logging.getLogger(__name__)


def train(model: TrainedModel, phase: Phase, schedule: Schedule, params: Params) -> None:
    """Train the model, and save it as it was at its best epoch."""
    name, compute = phase.title.lower(), params.compute
    identity = ranks.from_first(partial(stage_identity, f"train-{name}", params))
    checkpoint = paths.CHECKPOINTS / f"{name}-{identity}-{ranks.count()}.pt"
    with (
        _open_examples("train", model, compute) as examples,
        _open_examples("val", model, compute) as held_out,
        _curves(name) as record,
    ):
        ranks.from_first(partial(forget_older, checkpoint, f"{name}-*.pt"))
        training = Training(model.network, phase, schedule, _speedups(compute), checkpoint)
        validate = partial(validation_scores, held_out, params.validation.beam_size)
        best = training.run(examples, validate, record)
    if ranks.rank() == 0:
        replace(model, validation=best).save(paths.model(name))


def _speedups(compute: Compute) -> Speedups:
    if compute.cuda_graphs and (ranks.count() > 1 or not torch.cuda.is_available()):
        raise KgcapError("compute.cuda_graphs needs one process, and a GPU. Set it to false.")
    bfloat16 = uses_bfloat16(compute.precision, pick_device())
    return Speedups(bfloat16, compute.compile, compute.cuda_graphs)


@contextmanager
def _open_examples(split: str, model: TrainedModel, compute: Compute) -> Iterator[Examples]:
    with open_inputs(split, model) as inputs:
        origin = tokens_origin(model.vocabulary, inputs.regions.names)
        references = Corpus.load(paths.tokens(split), origin)
        if compute.resident_features:
            if inputs.fits_on_gpu():
                inputs.make_resident()
            else:
                log.info("No GPU has room for the %s features. They are read as needed.", split)
        yield Examples(inputs, references)


@contextmanager
def _curves(phase: str) -> Iterator[Callable[[int, Figures], None]]:
    """A function that records an epoch's figures, on the first rank."""
    if ranks.rank():
        yield lambda _epoch, _figures: None
        return
    # DVCLive writes in place, and the old files may be links into DVC's cache.
    if paths.curves(phase).exists():
        shutil.rmtree(paths.curves(phase))
    # dvc.yaml already declares the curves, and a stage must not save experiments of its own.
    with Live(str(paths.curves(phase)), save_dvc_exp=False, dvcyaml=False) as live:

        def record(epoch: int, figures: Figures) -> None:
            live.step = epoch
            for name, value in figures.items():
                live.log_metric(name, value)
            live.make_summary()

        yield record
