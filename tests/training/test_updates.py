"""Each way of making an update faster gives the eager loss and gradients, within rounding."""

from functools import partial

import pytest
import torch
from torch.testing import assert_close

from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_objective, scst_phase
from kgcap.training.updates import Speedups, Updater
from kgcap.training.validation import validation_scores
from kgcap.training.xe import xe_objective, xe_phase
from support import (
    DEVICES,
    examples_for,
    history_of,
    needs_gpu,
    random_captions,
    random_photos,
    tiny_model,
)

EAGER = Speedups()
EVERYTHING = Speedups(bfloat16=True, compile=True, cuda_graphs=True)


def float_model(device, **changes):
    model = tiny_model(**changes).float().to(device)
    for parameter in model.parameters():
        parameter.data /= 3  # Out of saturation, where rounding is all that a gradient holds.
    return model


def losses_and_gradients(device, speedups, updates=1):
    model = float_model(device).train()
    updater, seen = Updater(model, partial(xe_objective, model), 1e-3, speedups), []
    torch.manual_seed(0)
    for _ in range(updates):
        features, prior = (part.float().to(device) for part in random_photos(model, 4))
        references = random_captions(model, 12).view(4, 3, -1).to(device)
        loss = updater(features, prior, references)["loss"].item()
        seen.append((loss, torch.cat([p.grad.flatten() for p in model.parameters()]).cpu()))
    return seen


def scst_on(model, device):
    return CiderReward.from_corpus(examples_for(model).references).to(device)


def test_fixed_shapes_give_the_same_loss_and_gradients(monkeypatch):
    def both():
        model = tiny_model()
        memory, references = model.encode(*random_photos(model, 4)), random_captions(model, 12)
        references = references.view(4, 3, -1)
        references[1, 2] = 0
        losses = [
            xe_objective(model, memory, references)["loss"],
            scst_objective(model, scst_on(model, "cpu"), 3, memory, references)["loss"],
        ]
        return [(x, torch.autograd.grad(x, [*model.parameters()], None, True)) for x in losses]

    # Rows that have ended draw random numbers only where shapes are fixed.
    monkeypatch.setattr("kgcap.decoding.sampling._draw", lambda logits: logits.topk(2)[1][:, 1])
    shrinking = both()
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    assert_close(both(), shrinking)


@pytest.mark.parametrize("phase", ["xe", "scst"])
def test_an_update_never_reads_a_value_so_a_graph_can_hold_it(phase):
    model = tiny_model(dropout=0.5).train()
    reward = scst_on(model, "meta")
    objectives = {"xe": xe_objective, "scst": lambda m, *rest: scst_objective(m, reward, 3, *rest)}
    batch = (*random_photos(model, 4), random_captions(model, 12).view(4, 3, -1))
    # Tensors on the meta device have no values, so waiting for one would raise.
    features, prior, references = (part.to("meta") for part in batch)
    model.to("meta")
    objectives[phase](model, model.encode(features, prior), references)["loss"].backward()
    assert all(parameter.grad.shape == parameter.shape for parameter in model.parameters())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("speedups", "tolerance"),
    [(EAGER, 1e-5), (Speedups(bfloat16=True), 2e-2), (Speedups(compile=True), 1e-5)],
    ids=["eager", "bfloat16", "compile"],
)
def test_a_speedup_gives_the_eager_loss_and_gradients(device, speedups, tolerance, monkeypatch):
    if device == "cpu":  # The same tracing, without minutes of C++ compiling.
        monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    ((loss, gradients),) = losses_and_gradients(device, speedups)
    ((eager_loss, eager_gradients),) = losses_and_gradients("cpu", EAGER)
    assert loss == pytest.approx(eager_loss, rel=tolerance)
    assert (gradients - eager_gradients).norm() < tolerance * eager_gradients.norm()


def test_scst_in_bfloat16_trains_every_weight():
    model = float_model("cpu")
    objective = partial(scst_objective, model, scst_on(model, "cpu"), 8)
    features, prior = (part.float() for part in random_photos(model, 4))
    references = random_captions(model, 12).view(4, 3, -1)
    Updater(model, objective, 1e-3, Speedups(bfloat16=True))(features, prior, references)
    assert all(parameter.grad.any() for parameter in model.parameters())


@needs_gpu
def test_graphs_replay_the_eager_updates():
    replayed = losses_and_gradients("cuda", Speedups(cuda_graphs=True), updates=8)
    assert_close(replayed, losses_and_gradients("cuda", EAGER, updates=8), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("device", "speedups"),
    [("cpu", Speedups(bfloat16=True)), pytest.param("cuda", EVERYTHING, marks=needs_gpu)],
)
def test_training_with_speedups_reaches_the_eager_scores(device, speedups):
    model = float_model(device, width=16)
    examples = examples_for(model)
    history = history_of(model, xe_phase(model), examples, Schedule(90, 2, 0.02, 0.5, 40), speedups)
    assert history[-1]["learning_rate"] == pytest.approx(0.005)
    reward = scst_on(model, device)
    *_, last = history_of(
        model, scst_phase(model, reward, 4), examples, Schedule(6, 2, 1e-4), speedups
    )
    assert last["greedy_reward"] == pytest.approx(10, rel=1e-4)
    assert validation_scores(examples, 3, model) == pytest.approx({"Bleu_4": 1, "CIDEr": 10})
