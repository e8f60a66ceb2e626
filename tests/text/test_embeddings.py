import random

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from kgcap.errors import KgcapError
from kgcap.text import embeddings
from kgcap.text.corpus import Corpus
from kgcap.text.embeddings import embedding_matrix, train_vectors
from kgcap.text.vocabulary import END, Vocabulary


def cosines(vectors):
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units @ units.T


def test_words_of_one_topic_get_close_vectors():
    rng, topics = random.Random(0), [[f"{t}{n}" for n in range(30)] for t in "ab"]
    captions = [rng.choices(rng.choice(topics), k=8) for _ in range(2000)]
    vocabulary = Vocabulary(topics[0] + topics[1])
    vectors = train_vectors(Corpus.encode([captions], vocabulary), vocabulary, 16, 80_000, seed=0)
    similar = cosines(embedding_matrix(vectors, vocabulary, 16, seed=0)[4:])
    assert similar[:30, :30].min() > similar[:30, 30:].max()


def random_corpus(captions, length, words):
    rng, words = random.Random(0), [f"w{n}" for n in range(words)]
    vocabulary = Vocabulary(words)
    texts = [rng.choices([*words, "rare"], k=length) for _ in range(captions)]
    return Corpus.encode([texts], vocabulary), vocabulary


def test_the_seed_alone_decides_every_byte():
    corpus, vocabulary = random_corpus(500, 10, 300)

    def trained(seed, threads):
        with threadpool_limits(threads):
            vectors = train_vectors(corpus, vocabulary, 512, 10_000, seed)
            return embedding_matrix(vectors, vocabulary, 256, seed).tobytes()

    assert trained(seed=0, threads=1) == trained(seed=0, threads=3) != trained(seed=1, threads=1)


@pytest.mark.parametrize(("captions", "length", "words"), [(8, 1, 2), (8, 9, 5), (50, 10, 40)])
def test_a_few_captions_give_distinct_vectors(captions, length, words):
    corpus, vocabulary = random_corpus(captions, length, words)
    vectors = train_vectors(corpus, vocabulary, 16, 3_000_000, seed=0)
    matrix = embedding_matrix(vectors, vocabulary, 16, seed=0)
    assert set(vocabulary.words) <= set(vectors)
    assert np.linalg.norm(matrix, axis=1) == pytest.approx(0.3 * 4)
    assert np.triu(cosines(matrix), 1).max() < 0.99


@pytest.mark.parametrize("width", [4, 6, 10])
def test_a_users_vectors_keep_their_geometry_at_any_width(width):
    given = np.random.default_rng(0).standard_normal((4, 6))
    vectors = dict(zip("abcd", given, strict=True))
    matrix = embedding_matrix(vectors, Vocabulary([*"abcd", "absent"]), width, seed=0)
    assert matrix.shape == (9, width)
    assert cosines(matrix[4:8]) == pytest.approx(cosines(given - given.mean(0)), abs=1e-5)
    assert matrix.std(1, mean=0) == pytest.approx(0.3)


@pytest.mark.parametrize(("words", "seen"), [(400, 400), (3000, 3000), (10**9, 20_000)])
def test_the_work_is_set_by_the_words_asked_for(monkeypatch, words, seen):
    work = []

    def count_words(text, passes, width, rng):
        work.append((text != END).sum() * passes)
        return np.zeros((text.max() + 1, width))

    monkeypatch.setattr(embeddings, "skip_gram", count_words)
    train_vectors(*random_corpus(200, 5, 5), 4, words, seed=0)
    assert work == [seen]


def test_vectors_of_other_words_are_refused():
    with pytest.raises(KgcapError, match="hold 0 of the 2 words"):
        embedding_matrix({"c": np.ones(2)}, Vocabulary(["a", "b"]), 2, seed=0)
