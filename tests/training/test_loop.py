"""Early stopping, checkpoints, and a loss that turns NaN."""

from itertools import count

import pytest
import torch
from torch.testing import assert_close

from kgcap.errors import KgcapError
from kgcap.training import loop
from kgcap.training.loop import Training
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_phase
from kgcap.training.updates import Speedups, Updater
from kgcap.training.xe import xe_phase
from support import examples_for, tiny_model

SCORES = [1, 3, 2, 3, 4, 0]


@pytest.fixture(autouse=True)
def checkpoint_after_every_update(monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)


def run(checkpoint, title="XE", meddle=lambda _update, loss: loss, **settings):
    """The kept epoch, its weights, and each epoch's figures. `meddle` sees every loss."""
    model, history, updates = tiny_model(dropout=0.3), [], count(1)
    examples = examples_for(model)
    reward = CiderReward.from_corpus(examples.references)
    plain = xe_phase(model) if title == "XE" else scst_phase(model, reward, 4)

    def objective(*batch):
        figures = plain.objective(*batch)
        return figures | {"loss": meddle(next(updates), figures["loss"])}

    def validate():
        return {"CIDEr": SCORES[len(history)], "bias": model.output.bias.sum().item()}

    schedule = Schedule(6, 2, 0.05, 0.5, 2, **settings)
    training = Training(
        model, plain._replace(objective=objective), schedule, Speedups(), checkpoint
    )
    best = training.run(examples, validate, lambda _, figures: history.append(figures))
    return best, model.state_dict(), history


def interrupt_at(stop):
    def meddle(update, loss):
        if update == stop:
            raise KeyboardInterrupt
        return loss

    return meddle


@pytest.mark.parametrize(("patience", "ran", "kept"), [(2, 4, 2), (3, 6, 5), (None, 6, 5)])
def test_early_stop_keeps_the_best_epochs_weights(tmp_path, patience, ran, kept):
    best, weights, history = run(tmp_path / "c.pt", patience=patience)
    assert (len(history), best["epoch"]) == (ran, kept)
    assert weights["output.bias"].sum().item() == best["bias"] != history[-1]["val_bias"]


@pytest.mark.parametrize(
    ("title", "optimizer"), [("XE", "adam"), ("XE", "rmsprop"), ("SCST", "adam")]
)
@pytest.mark.parametrize("averaging", [0, 1.5])
def test_a_run_stopped_at_any_update_ends_as_an_unbroken_one(tmp_path, title, optimizer, averaging):
    settings = {"title": title, "optimizer": optimizer, "patience": 2, "averaging": averaging}
    unbroken = run(tmp_path / "unbroken.pt", **settings)
    for stop in range(1, 9):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / f"{stop}.pt", meddle=interrupt_at(stop), **settings)
        # No update is made twice, or this would be interrupted too.
        resumed = run(tmp_path / f"{stop}.pt", meddle=interrupt_at(10 - stop), **settings)
        assert_close(resumed, unbroken, rtol=0, atol=0)


def test_the_weights_that_are_kept_are_the_moving_average(tmp_path, monkeypatch):
    biases, update = [], Updater.__call__

    def watched(updater, *batch):
        figures = update(updater, *batch)
        biases.append(updater.model.output.bias.detach().clone())
        return figures

    monkeypatch.setattr(Updater, "__call__", watched)
    best, weights, _ = run(tmp_path / "c.pt", averaging=1.5)  # Of two updates an epoch.
    expected = sum(biases[:3]) / 3
    for bias in biases[3 : 2 * best["epoch"]]:
        expected = (2 * expected + bias) / 3
    assert_close(weights["output.bias"], expected)


def test_a_gpus_checkpoint_goes_on_on_a_cpu(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(torch.serialization, "location_tag", lambda _storage: "cuda:0")
        run(tmp_path / "gpu.pt", meddle=interrupt_at(4))
    assert b"cuda:0" in (tmp_path / "gpu.pt").read_bytes()
    assert_close(run(tmp_path / "gpu.pt"), run(tmp_path / "cpu.pt"), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("spoil", "sign"),
    [
        (lambda loss: loss * torch.nan, "the loss became nan"),
        (lambda loss: (loss - loss.detach()).sqrt(), "the weights became NaN"),
    ],
)
def test_nan_stops_training_at_its_step_and_the_checkpoint_stays_good(tmp_path, spoil, sign):
    with pytest.raises(KgcapError, match=rf"XE epoch 2: {sign} by update 2.*checkpoint.*c\.pt"):
        run(tmp_path / "c.pt", meddle=lambda update, loss: spoil(loss) if update == 4 else loss)
    assert_close(run(tmp_path / "c.pt"), run(tmp_path / "unbroken.pt"), rtol=0, atol=0)
