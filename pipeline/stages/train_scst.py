"""Carry the XE model on by SCST, and keep the epoch with the best validation CIDEr."""

from dataclasses import replace

import torch

from kgcap.devices import pick_device
from kgcap.files import replacing
from kgcap.models.folder import TrainedModel
from kgcap.training.reward import CiderReward
from kgcap.training.scst import scst_epochs

from .. import paths
from ..params import Params
from ..training import open_examples, train_with_curves


def run(params: Params) -> None:
    scst, beam_size, device = params.scst, params.validation.beam_size, pick_device()
    if scst.epochs == 0:
        for output in (paths.model("scst"), paths.curves("scst")):
            with replacing(output) as draft:
                draft.mkdir()
        return

    torch.manual_seed(params.seed)
    model = TrainedModel.load(paths.model("xe"), device)
    reward = CiderReward.load(paths.NGRAM_WEIGHTS, device)
    with (
        open_examples("train", model.knowledge, model.vocabulary) as train,
        open_examples("val", model.knowledge, model.vocabulary) as val,
    ):
        network = model.network
        epochs = scst_epochs(
            network, train, reward, scst.epochs, scst.batch_size, scst.samples, scst.learning_rate
        )
        best = train_with_curves("scst", network, epochs, val, beam_size, "CIDEr", patience=None)
    replace(model, validation=best).save(paths.model("scst"))
