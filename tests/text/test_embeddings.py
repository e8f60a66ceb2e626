import random

import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec

from kgcap.errors import KgcapError
from kgcap.text.corpus import Corpus
from kgcap.text.embeddings import embedding_matrix, read_vectors, train_vectors
from kgcap.text.vocabulary import Vocabulary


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


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.bin.gz"])
@pytest.mark.parametrize("width", [4, 6, 10])
def test_a_users_vectors_keep_their_geometry_at_any_width(tmp_path, name, width):
    given = np.random.default_rng(0).standard_normal((4, 6))
    vectors = KeyedVectors(6)
    vectors.add_vectors(list("abcd"), given)
    vectors.save_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    vocabulary = Vocabulary([*"abcd", "absent"])
    matrix = embedding_matrix(read_vectors(tmp_path / name), vocabulary, width, seed=0)
    assert matrix.shape == (9, width)
    assert cosines(matrix[4:8]) == pytest.approx(cosines(given - given.mean(0)), abs=1e-5)
    assert matrix.std(1, mean=0) == pytest.approx(0.3)


@pytest.mark.parametrize(("words", "seen"), [(400, 400), (3000, 3000), (10**9, 20_000)])
def test_the_work_is_set_by_the_words_asked_for(monkeypatch, words, seen):
    trained = []
    monkeypatch.setattr(Word2Vec, "train", lambda model, **given: trained.append(model))
    vocabulary = Vocabulary(list("abcde"))
    train_vectors(Corpus.encode([[list("abcde")] * 200], vocabulary), vocabulary, 4, words, seed=0)
    assert trained[0].corpus_total_words * trained[0].epochs == seen


def test_unusable_vectors_are_refused(tmp_path):
    (tmp_path / "glove.txt").write_text("dog 0.1 0.2\n")
    with pytest.raises(KgcapError, match=r"glove\.txt is not a word2vec file"):
        read_vectors(tmp_path / "glove.txt")
    with pytest.raises(KgcapError, match="hold 0 of the 2 words"):
        embedding_matrix(KeyedVectors(2), Vocabulary(["a", "b"]), 2, seed=0)
