from itertools import pairwise, product

import pytest
import torch

from kgcap.decoding.beam import beam_search, hypotheses, n_best, search_all
from kgcap.decoding.sampling import roll_out
from kgcap.decoding.settings import MAX_BEAM_SIZE, Decoding
from kgcap.errors import KgcapError
from kgcap.models.with_knowledge import with_knowledge
from kgcap.text.vocabulary import END, PAD, START, UNK
from support import FIRST_WORD, RandomSplit, architectures, random_photos, tiny_model

seeds = pytest.mark.parametrize("seed", range(5))


def padded(model, caption):
    return [*caption, *[PAD] * (model.max_length - len(caption))]


def log_probability(model, memory, photo, caption):
    logits = model(memory, torch.tensor([photo]), torch.tensor([caption]))
    return logits.log_softmax(1)[range(len(caption)), caption].sum().item()


def plain_beam_search(model, memory, photo, beam_size):
    beams, finished = [[]], []

    def score(caption):
        return log_probability(model, memory, photo, caption)

    for position in range(model.max_length):
        words = [*range(FIRST_WORD, len(model.tokenizer)), *([END] if position else [])]
        kept = sorted(([*b, w] for b in beams for w in words), key=score, reverse=True)[:beam_size]
        finished += [caption for caption in kept if caption[-1] == END]
        beams = [caption for caption in kept if caption[-1] != END]
    return max(finished or beams, key=score)


@seeds
@architectures
def test_beam_one_equals_greedy(seed, architecture):
    model = tiny_model(seed, architecture=architecture)
    memory = model.encode(batch := random_photos(model, 20))
    greedy = roll_out(model, memory, torch.arange(20), torch.ones(20, dtype=torch.bool))
    assert torch.equal(beam_search(model, batch, Decoding(1)), greedy)


@seeds
@architectures
@pytest.mark.parametrize("penalty", [0, 0.7, 2])
def test_a_wide_beam_equals_exhaustive_search(seed, architecture, penalty):
    network = tiny_model(seed, architecture, words="abc", max_length=4)
    network.output.weight.data *= 3  # Sharper, or the shortest caption would nearly always win.
    model = with_knowledge(network, 0.7)
    memory = model.encode(batch := random_photos(network, 6))
    words = range(FIRST_WORD, len(model.tokenizer))
    every = [[*caption, END] for length in (1, 2, 3) for caption in product(words, repeat=length)]
    four, their_scores = n_best(model, batch, Decoding(200, penalty), 4)
    for photo, found in enumerate(beam_search(model, batch, Decoding(200, penalty)).tolist()):
        scores = [log_probability(model, memory, photo, caption) for caption in every]
        best = sorted(zip(scores, every, strict=True), key=lambda p: -p[0] / len(p[1]) ** penalty)[
            :4
        ]
        assert found == padded(model, best[0][1])
        assert four[photo].tolist() == [padded(model, caption) for _, caption in best]
        assert their_scores[photo].tolist() == pytest.approx([score for score, _ in best])


@seeds
def test_a_batched_beam_equals_a_plain_one(seed):
    model = tiny_model(seed, words="abcde", max_length=5)
    memory = model.encode(batch := random_photos(model, 4))
    expected = [padded(model, plain_beam_search(model, memory, photo, 3)) for photo in range(4)]
    assert beam_search(model, batch, Decoding(3)).tolist() == expected


@seeds
def test_a_repeated_pair_costs_its_penalty(seed):
    model, decoding = tiny_model(seed, words="ab", max_length=7), Decoding(200, 2, 1.5)
    memory = model.encode(batch := random_photos(model, 1))
    every = [[*c, END] for n in range(1, 7) for c in product([4, 5], repeat=n)]
    plain = {tuple(caption): log_probability(model, memory, 0, caption) for caption in every}
    merit = {
        c: (p - 1.5 * (len(c) - 1 - len(set(pairwise(c))))) / len(c) ** 2 for c, p in plain.items()
    }
    (found,) = hypotheses(model, batch, decoding, 20)
    assert [tuple(h.ids) for h in found] == sorted(merit, key=merit.get, reverse=True)[:20]
    assert [h.log_probability(decoding) for h in found] == pytest.approx(
        [plain[tuple(h.ids)] for h in found]
    )


def test_no_caption_is_empty():
    model = tiny_model()
    model.output.bias.data[END] = 99
    found = beam_search(model, random_photos(model, 2), Decoding(3))
    assert (found[:, 0] >= FIRST_WORD).all() and (found[:, 1] == END).all()


def test_if_no_beam_ends_the_best_unfinished_is_given_and_holds_only_words():
    model = tiny_model()
    model.output.bias.data[END] = -99
    model.output.bias.data[[PAD, START, UNK]] = 99
    memory = model.encode(batch := random_photos(model, 2))
    found = beam_search(model, batch, Decoding(3))
    assert found.tolist() == [plain_beam_search(model, memory, photo, 3) for photo in range(2)]
    assert (found >= FIRST_WORD).all()
    three, scores = n_best(model, batch, Decoding(3), 3)
    assert torch.equal(three[:, 0], found) and (scores.diff() < 0).all()


@seeds
def test_the_gpus_static_shapes_give_the_same_captions(seed, monkeypatch):
    model = tiny_model(seed)
    memory, photos = model.encode(batch := random_photos(model, 20)), torch.arange(20)

    def decode():
        return beam_search(model, batch, Decoding(3, seed / 4)), roll_out(
            model, memory, photos, photos >= 0
        )

    shrinking = decode()
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    torch.testing.assert_close(decode(), shrinking)


def test_the_widest_beam_gives_captions_and_a_wider_one_is_refused():
    model = tiny_model()
    inputs = RandomSplit(model, 3)
    assert len(search_all(model, inputs, Decoding(MAX_BEAM_SIZE))) == 3
    with pytest.raises(KgcapError, match="out of range"):
        Decoding(MAX_BEAM_SIZE + 1)
