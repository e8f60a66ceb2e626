"""Carry the XE model on by SCST, and keep the epoch with the best validation CIDEr."""

from dataclasses import replace
from functools import partial

import torch

from kgcap import ranks
from kgcap.devices import pick_device
from kgcap.files import replacing
from kgcap.models.folder import TrainedModel
from kgcap.training.loop import Schedule, keep_best_epoch
from kgcap.training.reward import CiderReward
from kgcap.training.scst import scst_epochs
from kgcap.training.validation import validation_scores

from .. import paths
from ..params import Params
from ..training import curves, open_examples, speedups


def run(params: Params) -> None:
    if params.scst.epochs:
        _train(params)
    elif ranks.rank() == 0:
        for output in (paths.model("scst"), paths.curves("scst")):
            with replacing(output) as draft:
                draft.mkdir()


def _train(params: Params) -> None:
    torch.manual_seed(params.seed + ranks.rank())
    scst, compute, device = params.scst, params.compute, pick_device()
    schedule = Schedule(scst.epochs, scst.batch_size, scst.learning_rate, seed=params.seed)
    model = TrainedModel.load(paths.model("xe"), device)
    reward = CiderReward.load(paths.NGRAM_WEIGHTS).to(device)
    with (
        open_examples("train", model.knowledge, model.vocabulary, compute) as train,
        open_examples("val", model.knowledge, model.vocabulary, compute) as val,
        curves("scst") as record,
    ):
        network = model.network
        epochs = scst_epochs(network, train, reward, scst.samples, schedule, speedups(compute))
        validate = partial(validation_scores, val, params.validation.beam_size)
        best = keep_best_epoch(network, epochs, validate, "CIDEr", patience=None, record=record)
    if ranks.rank() == 0:
        replace(model, validation=best).save(paths.model("scst"))
