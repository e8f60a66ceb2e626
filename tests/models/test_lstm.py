import pytest
import torch
from torch.testing import assert_close

from kgcap.models.interface import TextStatistics
from kgcap.text.vocabulary import PAD, START, UNK
from support import (
    FIRST_WORD,
    assert_same_logits_and_gradients,
    random_captions,
    random_photos,
    tiny_model,
)

PHOTOS = torch.tensor([2, 0, 0, 1, 2, 2, 1])
seeds = pytest.mark.parametrize("seed", range(3))


def logits_by_the_paper(model, features, caption):
    """Equations 1 to 14 for one photo and one caption, a term at a time."""
    config, width = model.config, model.config.width
    W = dict(zip("ifog", model.word_gates.weight.chunk(4), strict=True))
    b = dict(zip("ifog", model.word_gates.bias.chunk(4), strict=True))
    U = dict(zip("ifog", model.recurrent_gates.weight[:, :width].chunk(4), strict=True))
    Z = dict(zip("ifog", model.recurrent_gates.weight[:, width:].chunk(4), strict=True))
    W_v, W_h = model.attend_regions.weight, model.attend_hidden.weight
    W_e, x = model.attend_score.weight[0], model.embedding.weight

    standardised = [(f - f.mean()) / (f.var(correction=0) + 1e-5).sqrt() for f in features]
    v = [model.project_regions(f).relu() for f in standardised]
    h, m = model.initial_state(sum(v) / len(v)).tanh().chunk(2)
    inputs, rows = [START, *caption[:-1]], []
    for t, word in enumerate(inputs):
        seen = caption if config.word_attention == "sentence" else inputs[: t + 1]
        delta = [model.word_weights[w] for w in seen]  # 1
        beta = [d.exp() / sum(k.exp() for k in delta) for d in delta]  # 2
        s = sum(beta_i * x[w] for beta_i, w in zip(beta, seen, strict=True))  # 3
        H = h if config.word_attention == "none" else s * h  # 4
        e = [W_e @ torch.tanh(W_v @ v_i + W_h @ H) for v_i in v]  # 5
        alpha = [e_i.exp() / sum(k.exp() for k in e) for e_i in e]  # 6
        c = sum(alpha_i * v_i for alpha_i, v_i in zip(alpha, v, strict=True))  # 7
        gate = {k: W[k] @ x[word] + U[k] @ c + Z[k] @ h + b[k] for k in "ifog"}  # 8 to 11
        m = gate["f"].sigmoid() * m + gate["i"].sigmoid() * gate["g"].tanh()  # 12
        h = gate["o"].sigmoid() * m.tanh()  # 13
        p = model.output.weight @ h + model.output.bias  # 14
        rows.append(p.index_fill(0, torch.tensor([PAD, START, UNK]), -torch.inf))
    return rows


@seeds
@pytest.mark.parametrize("word_attention", ["prefix", "sentence", "none"])
def test_logits_and_gradients_equal_the_equations(seed, word_attention):
    model = tiny_model(seed, word_attention=word_attention).train()
    batch, captions = random_photos(model, 3), random_captions(model, len(PHOTOS))
    ours = model(model.encode(batch), PHOTOS, captions)
    plain = []
    for photo, row in zip(PHOTOS, captions, strict=True):
        plain += logits_by_the_paper(model, batch.features[photo], row[row != PAD].tolist())
    assert_same_logits_and_gradients(model, captions, ours, torch.stack(plain))


@seeds
@pytest.mark.parametrize("word_attention", ["prefix", "sentence", "none"])
def test_each_word_attention_decodes_as_it_is_teacher_forced(seed, word_attention):
    model = tiny_model(seed, word_attention=word_attention)
    memory, captions = model.encode(random_photos(model, 3)), random_captions(model, len(PHOTOS))
    state, words, steps = model.start(memory, PHOTOS), torch.full_like(PHOTOS, START), []
    for following in captions.T:
        logits, state = model.step(memory, PHOTOS, state, words)
        steps.append(logits)
        words = following
    assert_close(model(memory, PHOTOS, captions), torch.stack(steps, 1)[captions != PAD])


@seeds
@pytest.mark.parametrize(
    ("word_attention", "leaks"), [("prefix", False), ("none", False), ("sentence", True)]
)
def test_only_sentence_attention_lets_later_words_change_earlier_logits(
    seed, word_attention, leaks
):
    model = tiny_model(seed, word_attention=word_attention).train()
    memory, photo = model.encode(random_photos(model, 1)), torch.tensor([0])
    caption = torch.randint(FIRST_WORD, 11, (1, 6))
    for position in range(6):
        other = torch.cat([caption[:, :position], torch.full((1, 2), 11)], 1)
        first, second = (model(memory, photo, c)[: position + 1] for c in (caption, other))
        assert torch.allclose(first, second, rtol=0, atol=1e-12) != leaks


def test_a_new_model_favours_common_words():
    model = tiny_model(words="ab")
    model.start_from(
        TextStatistics(torch.ones(6, 8), torch.ones(6), torch.tensor([0, 0, 3, 0, 9, 2]))
    )
    assert (20 * model.output.bias.exp()).tolist() == pytest.approx([1, 1, 4, 1, 10, 3])
