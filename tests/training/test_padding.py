"""Rows that only pad a batch change nothing, and a batch with nothing to learn does no harm."""

import pytest
import torch
from torch.testing import assert_close

from kgcap.models.batches import Batch
from kgcap.text.vocabulary import PAD
from kgcap.training.xe import xe_objective
from support import random_captions, random_photos, tiny_model, training_batch

models = pytest.mark.parametrize(
    "changes",
    [{"word_attention": kind} for kind in ("sentence", "prefix", "none")]
    + [{"architecture": name} for name in ("rnn", "transformer")],
    ids=str,
)


@pytest.fixture(autouse=True, params=["shrinking", "fixed"])
def shapes(request, monkeypatch):
    if request.param == "fixed":  # As on a GPU.
        monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)


def loss_and_gradients(model, photos, references):
    loss = xe_objective(model, training_batch(Batch(*photos), references))["loss"]
    return loss, *torch.autograd.grad(loss, list(model.parameters()))


@models
def test_photos_may_have_unequal_numbers_of_captions(changes):
    model = tiny_model(**changes).train()
    photos, references = random_photos(model, 2), random_captions(model, 4).view(2, 2, -1)
    references[1, 1] = PAD
    one_caption_each = [part[[0, 0, 1]] for part in photos], references.flatten(0, 1)[:3, None]
    assert_close(
        loss_and_gradients(model, photos, references), loss_and_gradients(model, *one_caption_each)
    )


@models
@pytest.mark.parametrize("token", [PAD, 99], ids=["a rank with no photo", "only unknown words"])
def test_a_batch_with_no_answers_has_no_loss_or_gradient(changes, token):
    model = tiny_model(**changes).train()
    results = loss_and_gradients(model, random_photos(model, 1), torch.full((1, 1, 8), token))
    assert not any(result.any() for result in results)
