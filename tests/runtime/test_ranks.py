"""Two processes over gloo against one. torchrun runs this very file as each of them."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import torch
from torch.testing import assert_close

from kgcap.decoding import sampling
from kgcap.decoding.settings import Decoding
from kgcap.models.interface import CaptionModel, SearchStyle
from kgcap.runtime import ranks
from kgcap.training.reward import CiderReward
from kgcap.training.scst import scst_objective
from kgcap.training.updates import Speedups, Updater
from kgcap.training.validation import validation_scores
from kgcap.training.xe import xe_objective
from support import examples_for, tiny_model


def trained(phase):
    """Batches of three photos and of one, so that shares are uneven, and then one is empty."""
    model = tiny_model()
    examples, seen = examples_for(model), []
    reward = CiderReward.from_corpus(examples.references)
    objective = {
        "xe": partial(xe_objective, model),
        "scst": partial(scst_objective, model, reward, 2),
    }
    updater = Updater(model, objective[phase], 0.01, Speedups())
    for batch in examples.batches(examples.order(3, seed=0, epoch=1)):
        figures = {name: ranks.mean(value) for name, value in updater(batch).items()}
        seen.append((figures, [parameter.grad.clone() for parameter in model.parameters()]))
    return seen, validation_scores(model, examples, Decoding(3))


def results(patch):
    patch(sampling, "draw", lambda weights, _: weights.topk(2).indices[:, 1])
    patch(CaptionModel, "search", SearchStyle(rows_at_once=3))
    return trained("xe"), trained("scst")


def test_two_processes_give_the_gradients_and_scores_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    options = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *options]
    subprocess.run([*torchrun, __file__, tmp_path], check=True, timeout=300)
    alone = results(monkeypatch.setattr)
    assert all(updates[0][1][0].any() for updates, _ in alone)
    for rank in range(2):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, rtol=1e-5, atol=1e-6)


if __name__ == "__main__":
    with ranks.joined():
        torch.save(results(setattr), Path(sys.argv[1], f"{ranks.rank()}.pt"))
