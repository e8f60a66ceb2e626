"""What holds for every architecture."""

import pytest
import torch
from torch.testing import assert_close

from kgcap.models.interface import CaptionModel
from kgcap.models.with_knowledge import with_knowledge
from kgcap.text.vocabulary import PAD, START
from support import (
    FIRST_WORD,
    architectures,
    assert_same_logits_and_gradients,
    random_captions,
    random_photos,
    tiny_model,
)

PHOTOS = torch.tensor([2, 0, 0, 1, 2, 2, 1])
pytestmark = architectures
seeds = pytest.mark.parametrize("seed", range(3))


@seeds
@pytest.mark.parametrize("weight", [0, 0.7])
def test_teacher_forced_and_stepwise_logits_agree(seed, weight, architecture):
    network = tiny_model(seed, architecture=architecture)
    model, captions = with_knowledge(network, weight), random_captions(network, len(PHOTOS))
    memory = model.encode(random_photos(network, 3))
    stepwise = CaptionModel.forward(model, memory, PHOTOS, captions)
    assert_same_logits_and_gradients(network, captions, model(memory, PHOTOS, captions), stepwise)


@seeds
def test_later_words_never_change_earlier_logits(seed, architecture):
    model = tiny_model(seed, architecture=architecture).train()
    memory, photo = model.encode(random_photos(model, 1)), torch.tensor([0])
    caption = torch.randint(FIRST_WORD, 11, (1, 6))
    for position in range(5):
        other = torch.cat([caption[:, :position], torch.full((1, 2), 11)], 1)
        first, second = (model(memory, photo, c) for c in (caption, other))
        assert_close(first[: position + 1], second[: position + 1], rtol=0, atol=1e-12)
        assert not torch.allclose(first[position + 1], second[position + 1])


def test_knowledge_adds_lambda_times_p_k_to_each_photos_own_logits(architecture):
    network = tiny_model(architecture=architecture)
    batch, captions = random_photos(network, 3), random_captions(network, len(PHOTOS))
    plain, guided = (
        model(model.encode(batch), PHOTOS, captions)
        for model in (with_knowledge(network, 0), with_knowledge(network, 0.7))
    )
    p_k = batch.prior[PHOTOS.repeat_interleave((captions != PAD).sum(1))]
    assert_close(guided, plain + 0.7 * p_k)  # Equation 15.


def test_a_step_is_pure_and_never_reads_a_value(architecture):
    model = tiny_model(architecture=architecture)
    batch, tokens = random_photos(model, 3), torch.full_like(PHOTOS, START)
    memory = model.encode(batch)
    _, state = model.step(memory, PHOTOS, model.start(memory, PHOTOS), tokens)
    before = [part.clone() for part in (*memory, *state)]
    model.step(memory, PHOTOS, state, tokens)
    assert_close([*memory, *state], before, rtol=0, atol=0)

    # Tensors on the meta device have no values, so waiting for one would raise.
    memory, photos = model.to("meta").encode(batch.to("meta")), PHOTOS.to("meta")
    logits, _ = model.step(memory, photos, model.start(memory, photos), tokens.to("meta"))
    assert logits.shape == (len(PHOTOS), len(model.tokenizer))


def test_regions_of_zeros_are_padding_and_change_nothing(architecture):
    model = tiny_model(architecture=architecture)
    batch, captions = random_photos(model, 3), random_captions(model, len(PHOTOS))
    padded = batch._replace(features=torch.cat([batch.features, 0 * batch.features], 1))
    logits = [model(model.encode(given), PHOTOS, captions) for given in (batch, padded)]
    assert_same_logits_and_gradients(model, captions, *logits)
