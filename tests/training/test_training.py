import pytest
import torch
from torch.testing import assert_close

from kgcap.decoding.settings import Decoding
from kgcap.text.vocabulary import END, PAD, START, UNK
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_objective, scst_phase
from kgcap.training.validation import validation_scores
from kgcap.training.xe import xe_objective, xe_phase
from support import (
    architectures,
    examples_for,
    history_of,
    random_photos,
    tiny_model,
    training_batch,
)


def stepwise_log_probabilities(model, memory, photo, caption):
    photos, found = torch.tensor([photo]), []
    state = model.start(memory, photos)
    for word, following in zip([START, *caption], caption, strict=False):
        logits, state = model.step(memory, photos, state, torch.tensor([word]))
        found.append(logits.log_softmax(1)[0, following])
    return found


def test_xe_cuts_long_captions_without_an_end_and_never_teaches_unk():
    model = tiny_model(max_length=3)
    memory = model.encode(photos := random_photos(model, 2))
    references = torch.tensor(
        [[[4, 5, 6, 7, END], [99, 4, END, 0, 0]], [[8, END, 0, 0, 0], [0] * 5]]
    )
    terms = [
        *stepwise_log_probabilities(model, memory, 0, [4, 5, 6]),
        *stepwise_log_probabilities(model, memory, 0, [UNK, 4, END])[1:],
        *stepwise_log_probabilities(model, memory, 1, [8, END]),
    ]
    assert_close(
        xe_objective(model, training_batch(photos, references))["loss"], -sum(terms) / len(terms)
    )


@pytest.mark.parametrize("architecture", ["lstm", "transformer"])
def test_xe_learns_its_captions_on_its_schedule(architecture):
    model = tiny_model(architecture=architecture, width=16)
    for parameter in model.parameters():
        parameter.data /= 3
    examples = examples_for(model)
    assert validation_scores(model, examples, Decoding(3))["Bleu_4"] < 0.1
    history = history_of(model, xe_phase(model), examples, Schedule(90, 2, 0.02, 0.5, 40))
    assert [history[n]["learning_rate"] for n in (0, 39, 40, 80)] == [0.02, 0.02, 0.01, 0.005]
    assert validation_scores(model, examples, Decoding(3)) == pytest.approx(
        {"Bleu_4": 1, "CIDEr": 10}
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("baseline", ["greedy", "others"])
def test_the_scst_gradient_is_equation_18_over_the_drawn_tokens_only(seed, baseline):
    model, seen = tiny_model(seed, max_length=3), {}
    batch = training_batch(random_photos(model, 2), torch.ones(2, 1, 1))
    memory = model.encode(batch.photos)

    def reward(captions, _references):
        seen.update(captions=captions, rewards=torch.randint(4, captions.shape[:2]).double())
        return seen["rewards"]

    loss = scst_objective(model, reward, 40, batch, baseline)["loss"]
    assert set((seen["captions"] == END).any(-1).flatten().tolist()) == {True, False}
    expected = 0
    for photo, (captions, rewards) in enumerate(zip(*seen.values(), strict=True)):
        for caption, earned in zip(captions[-40:], rewards[-40:], strict=True):
            drawn = caption[caption != PAD].tolist()
            log_p = sum(stepwise_log_probabilities(model, memory, photo, drawn))
            rival = rewards[0] if baseline == "greedy" else (sum(rewards) - earned) / 39
            expected -= (earned - rival) * log_p / 80
    parameters = list(model.parameters())
    assert_close(*(torch.autograd.grad(x, parameters, retain_graph=True) for x in (loss, expected)))


@architectures
def test_scst_raises_the_sampled_reward(architecture):
    model = tiny_model(architecture=architecture, width=16)
    examples = examples_for(model)
    reward = CiderReward.from_corpus(examples.references)
    epochs = history_of(model, scst_phase(model, reward, 16), examples, Schedule(60, 4, 0.01))
    history = [epoch["sampled_reward"] for epoch in epochs]
    assert sum(history[-5:]) > 1.3 * sum(history[:5])


def test_scst_teaches_the_end_token():
    model = tiny_model()
    batch = training_batch(random_photos(model, 2), torch.ones(2, 1, 1))

    def reward(captions, _references):
        return (captions == END).any(-1).double()

    scst_objective(model, reward, 200, batch)["loss"].backward()
    assert model.output.bias.grad.argmin() == END
