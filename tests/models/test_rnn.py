import pytest
import torch

from kgcap.models.batches import Batch
from kgcap.text.vocabulary import PAD, START, UNK
from support import assert_same_logits_and_gradients, random_captions, random_photos, tiny_model

PHOTOS = torch.tensor([2, 0, 0, 1, 2, 2, 1])
seeds = pytest.mark.parametrize("seed", range(3))


def logits_by_the_paper(model, vector, caption):
    """Equations 1 to 3 for one photo and one caption."""
    W_hx, b_h, W_hh = model.word.weight, model.word.bias, model.recurrent.weight
    scaled = (vector - vector.mean()) / (vector.var(correction=0) + 1e-5).sqrt() / 8
    b_v = model.image.weight @ scaled
    h, rows = torch.zeros_like(b_v), []
    for t, word in enumerate([START, *caption[:-1]], 1):
        h = (W_hx @ model.embedding.weight[word] + W_hh @ h + b_h + (t == 1) * b_v).relu()
        y = model.output.weight @ h + model.output.bias
        rows.append(y.index_fill(0, torch.tensor([PAD, START, UNK]), -torch.inf))
    return rows


@seeds
def test_logits_and_gradients_equal_the_equations(seed):
    model = tiny_model(seed, architecture="rnn").train()
    (features, prior), captions = random_photos(model, 3), random_captions(model, len(PHOTOS))
    ours = model(model.encode(Batch(features[:, :1], prior)), PHOTOS, captions)
    plain = []
    for photo, row in zip(PHOTOS, captions, strict=True):
        plain += logits_by_the_paper(model, features[photo, 0], row[row != PAD].tolist())
    assert_same_logits_and_gradients(model, captions, ours, torch.stack(plain))
