"""Carry the XE model on by SCST, and keep the epoch with the best validation CIDEr."""

import torch

from kgcap import ranks
from kgcap.devices import pick_device
from kgcap.files import replacing
from kgcap.models.folder import TrainedModel
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_phase

from .. import paths
from ..params import Params
from ..training import train


def run(params: Params) -> None:
    if params.scst.epochs:
        _train(params)
    elif ranks.rank() == 0:
        for output in (paths.model("scst"), paths.curves("scst")):
            with replacing(output) as draft:
                draft.mkdir()


def _train(params: Params) -> None:
    torch.manual_seed(params.seed + ranks.rank())
    scst, model = params.scst, TrainedModel.load(paths.model("xe"), pick_device())
    reward = CiderReward.load(paths.NGRAM_WEIGHTS, model.vocabulary.origin).to(pick_device())
    schedule = Schedule(seed=params.seed, **scst.model_dump(exclude={"samples", "baseline"}))
    train(model, scst_phase(model.network, reward, scst.samples, scst.baseline), schedule, params)
