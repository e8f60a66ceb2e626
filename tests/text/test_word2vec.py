import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid

from kgcap.text import word2vec
from kgcap.text.vocabulary import END


def test_an_update_follows_the_gradient_of_the_papers_objective():
    rng = np.random.default_rng(0)
    vectors, context_vectors = rng.standard_normal((2, 9, 5))
    words, noise = np.array([4, 5, 4, 7, 6]), np.array([5, 8, 8])
    neighbours = rng.random((5, 5)) < 0.5
    v, u = (torch.tensor(part, requires_grad=True) for part in (vectors, context_vectors))
    sum(
        logsigmoid(u[context] @ v[word]) + 5 * logsigmoid(-u[noise] @ v[word]).mean()
        for word, context in words[np.argwhere(neighbours)]
    ).backward()
    word2vec._update(vectors, context_vectors, words, neighbours, noise, rate=0.01)
    assert vectors == pytest.approx((v + 0.01 * v.grad).detach().numpy(), abs=1e-6)
    assert context_vectors == pytest.approx((u + 0.01 * u.grad).detach().numpy(), abs=1e-6)


def test_windows_stay_in_their_caption_and_favour_near_words():
    text = np.tile([*range(10, 17), END], 2000)
    pairs = np.zeros((7, 7))
    for _, words, neighbours in word2vec._batches(text, np.random.default_rng(0)):
        np.add.at(pairs, tuple(words[np.argwhere(neighbours)].T - 10), 1)
    distances = abs(np.arange(7)[:, None] - np.arange(7))
    expected = np.array([0, 1, 0.8, 0.6, 0.4, 0.2, 0])[distances]
    assert pairs / 2000 == pytest.approx(expected, rel=0.15)


def test_noise_words_follow_their_counts_to_the_power_of_three_quarters():
    batches = word2vec._noise_batches(np.array([0, 1, 0, 16, 81]), np.random.default_rng(0))
    drawn = np.bincount(np.concatenate([next(batches) for _ in range(2000)]))
    assert drawn / drawn.sum() == pytest.approx(np.array([0, 1, 0, 8, 27]) / 36, rel=0.05)


def test_long_captions_of_few_words_do_not_diverge():
    rng = np.random.default_rng(0)
    text = rng.integers(4, 7, 300_000)
    text[2999::3000] = END
    assert np.linalg.norm(word2vec.skip_gram(text, 2, 32, rng), axis=1).max() < 2
