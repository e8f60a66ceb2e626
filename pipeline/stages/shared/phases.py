"""What the two training stages share: their examples, checkpoints and DVCLive curves."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

import torch

from kgcap.decoding.settings import Decoding
from kgcap.errors import KgcapError
from kgcap.models.folder import TrainedModel
from kgcap.runtime import ranks
from kgcap.runtime.devices import pick_device, uses_bfloat16
from kgcap.text.corpus import Corpus, tokens_origin
from kgcap.training.examples import Examples
from kgcap.training.loop import Phase, Training
from kgcap.training.schedule import Schedule
from kgcap.training.updates import Speedups
from kgcap.training.validation import validation_scores

from ...config import paths
from ...config.params import Compute, Params
from ...runner.resume import DIGEST_PATTERN, forget_older, stage_identity
from .curves import RecordEpoch, recording_curves
from .split_inputs import open_inputs

log = logging.getLogger(__name__)


def train(model: TrainedModel, phase: Phase, schedule: Schedule, params: Params) -> None:
    """Train the model, and save it as it was at its best epoch."""
    name, compute = phase.title.lower(), params.compute
    decoding = Decoding(**params.validation.model_dump())
    identity = ranks.from_first(partial(stage_identity, f"train-{name}", params))
    checkpoint = paths.CHECKPOINTS / f"{name}-{identity}-{ranks.count()}.pt"
    with (
        _open_examples("train", model, compute) as examples,
        _open_examples("val", model, compute) as held_out,
        _curves(name) as record,
    ):
        ranks.from_first(partial(forget_older, checkpoint, f"{name}-{DIGEST_PATTERN}-*.pt"))
        training = Training(model.network, phase, schedule, _speedups(compute), checkpoint)
        validate = partial(validation_scores, model.with_knowledge(), held_out, decoding)
        best = training.run(examples, validate, record)
    if ranks.rank() == 0:
        replace(model, validation=best, decoding=decoding).save(paths.model(name))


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
        yield Examples(inputs, references, model.network.tokenizer)


def _curves(phase: str) -> AbstractContextManager[RecordEpoch]:
    """Only the first rank records them."""
    return nullcontext(lambda _epoch, _figures: None) if ranks.rank() else recording_curves(phase)
