"""Carry the XE model on by SCST, and keep the epoch with the best validation CIDEr."""

from dataclasses import replace

import torch

from kgcap.runtime import ranks
from kgcap.runtime.devices import pick_device
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_phase

from ..config import paths
from ..config.params import Params
from .shared.curves import recording_curves
from .shared.models import load_model
from .shared.phases import train


def run(params: Params) -> None:
    if params.scst.epochs:
        _train(params)
    elif ranks.rank() == 0:
        _pass_on_xe(params)


def _pass_on_xe(params: Params) -> None:
    """After no epochs the model is still the XE model. Epoch 0 says so."""
    model = load_model(paths.model("xe"), torch.device("cpu"), params)
    scores = {name: score for name, score in model.validation.items() if name != "epoch"}
    replace(model, validation={"epoch": 0, **scores}).save(paths.model("scst"))
    with recording_curves("scst") as record:
        record(0, {f"val_{name}": score for name, score in scores.items()})


def _train(params: Params) -> None:
    torch.manual_seed(params.seed + ranks.rank())
    scst, model = params.scst, load_model(paths.model("xe"), pick_device(), params)
    reward = CiderReward.load(paths.NGRAM_WEIGHTS, model.vocabulary.origin).to(pick_device())
    schedule = Schedule(seed=params.seed, **scst.model_dump(exclude={"samples", "baseline"}))
    graphs = params.compute.cuda_graphs and pick_device().type == "cuda"
    phase = scst_phase(model.with_knowledge(), reward, scst.samples, scst.baseline, graphs)
    train(model, phase, schedule, params)
