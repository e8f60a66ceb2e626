"""Each way of making an update faster gives the eager loss and gradients, within rounding."""

from functools import partial

import pytest
import torch
from torch.testing import assert_close

from kgcap.decoding.settings import Decoding
from kgcap.models.interface import CaptionModel
from kgcap.models.with_knowledge import with_knowledge
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_objective, scst_phase
from kgcap.training.updates import Speedups, Updater
from kgcap.training.validation import validation_scores
from kgcap.training.xe import xe_objective, xe_phase
from support import (
    DEVICES,
    architectures,
    examples_for,
    history_of,
    needs_gpu,
    random_captions,
    random_photos,
    tiny_model,
    training_batch,
)

EAGER = Speedups()
EVERYTHING = Speedups(bfloat16=True, compile=True, cuda_graphs=True)


def float_model(device, **changes):
    model = tiny_model(**changes).float().to(device)
    for parameter in model.parameters():
        parameter.data /= 3  # Out of saturation, where rounding is all that a gradient holds.
    return model


def random_batch(model):
    return training_batch(random_photos(model, 4), random_captions(model, 12).view(4, 3, -1))


def loss_and_gradient(model, loss):
    return loss.item(), torch.cat([p.grad.flatten() for p in model.parameters()]).cpu()


def losses_and_gradients(device, speedups, updates=1, architecture="lstm"):
    model = float_model(device, architecture=architecture).train()
    updater = Updater(model, partial(xe_objective, with_knowledge(model, 0.7)), 1e-3, speedups)
    torch.manual_seed(0)
    return [loss_and_gradient(model, updater(random_batch(model))["loss"]) for _ in range(updates)]


def plain_loss_and_gradient(architecture):
    """In float64 and a step at a time, with no Updater and none of the objective's code."""
    model = float_model("cpu", architecture=architecture).double().train()
    torch.manual_seed(0)
    (features, prior), captions, _ = batch = random_batch(model)
    captions, photos = captions.flatten(0, 1), torch.arange(len(features)).repeat_interleave(3)
    logits = CaptionModel.forward(model, model.encode(batch.photos), photos, captions)
    boosts = 0.7 * prior[photos.repeat_interleave((captions != 0).sum(1))]
    loss = torch.nn.functional.cross_entropy(logits + boosts, captions[captions != 0])
    loss.backward()
    return loss_and_gradient(model, loss)


def scst_on(model, device):
    return CiderReward.from_corpus(examples_for(model).references).to(device)


@architectures
def test_fixed_shapes_give_the_same_loss_and_gradients(monkeypatch, architecture):
    def both():
        model = tiny_model(architecture=architecture)
        batch, guided = random_batch(model), with_knowledge(model, 0.7)
        batch.captions[1, 2] = batch.references[1, 2] = 0
        losses = [
            xe_objective(guided, batch)["loss"],
            scst_objective(guided, scst_on(model, "cpu"), 3, batch)["loss"],
        ]
        return [(x, torch.autograd.grad(x, [*model.parameters()], None, True)) for x in losses]

    # Rows that have ended draw random numbers only where shapes are fixed.
    monkeypatch.setattr("kgcap.decoding.sampling.draw", lambda weights, _: weights.topk(2)[1][:, 1])
    shrinking = both()
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    assert_close(both(), shrinking)


@pytest.mark.parametrize("phase", ["xe", "scst"])
@architectures
def test_an_update_never_reads_a_value_so_a_graph_can_hold_it(phase, architecture):
    model = tiny_model(architecture=architecture, dropout=0.5).train()
    reward = scst_on(model, "meta")
    objectives = {"xe": xe_objective, "scst": lambda m, batch: scst_objective(m, reward, 3, batch)}
    # Tensors on the meta device have no values, so waiting for one would raise.
    batch = random_batch(model.to("meta"))
    objectives[phase](with_knowledge(model, 0.7), batch)["loss"].backward()
    assert all(parameter.grad.shape == parameter.shape for parameter in model.parameters())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("speedups", "tolerance"),
    [(EAGER, 1e-5), (Speedups(bfloat16=True), 2e-2), (Speedups(compile=True), 1e-5)],
    ids=["eager", "bfloat16", "compile"],
)
@architectures
def test_an_update_has_the_plain_loss_and_gradients(
    device, speedups, tolerance, architecture, monkeypatch
):
    if device == "cpu":  # The same tracing, without minutes of C++ compiling.
        monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    ((loss, gradients),) = losses_and_gradients(device, speedups, architecture=architecture)
    plain_loss, plain_gradients = plain_loss_and_gradient(architecture)
    assert loss == pytest.approx(plain_loss, rel=tolerance)
    if speedups.bfloat16 and architecture != "lstm":
        tolerance = 0.15  # Rounding switches some of their few ReLUs on or off.
    assert (gradients - plain_gradients).norm() < tolerance * plain_gradients.norm()


def test_scst_in_bfloat16_trains_every_weight():
    model = float_model("cpu")
    objective = partial(scst_objective, model, scst_on(model, "cpu"), 8)
    Updater(model, objective, 1e-3, Speedups(bfloat16=True))(random_batch(model))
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
    assert validation_scores(model, examples, Decoding(3)) == pytest.approx(
        {"Bleu_4": 1, "CIDEr": 10}
    )
