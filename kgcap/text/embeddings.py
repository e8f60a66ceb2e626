"""The word2vec vectors that start the model's embeddings (section 3.1)."""

import logging
import math
import random
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

from kgcap.errors import KgcapError
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, UNK, Vocabulary

log = logging.getLogger(__name__)
_MOST_PASSES = 20
_SCALE = 0.3  # Chosen on Flickr8k's validation split.


def train_vectors(
    corpus: Corpus, vocabulary: Vocabulary, width: int, words: int, seed: int
) -> KeyedVectors:
    """Skip-gram on about `words` words: many passes over few captions, or one over a sample."""
    captions = list(corpus.sentences())
    random.Random(seed).shuffle(captions)
    passes = words / (len(corpus.ids) - len(captions))
    tokens, known = vocabulary.tokens, len(vocabulary)
    sentences = [
        [tokens[index if index < known else UNK] for index in caption if index != END]
        for caption in captions[: math.ceil(passes * len(captions))]
    ]
    epochs = max(1, min(round(passes), _MOST_PASSES))
    # A second worker would make the result depend on timing.
    return Word2Vec(
        sentences, vector_size=width, sg=1, min_count=1, epochs=epochs, seed=seed, workers=1
    ).wv


def read_vectors(path: Path) -> KeyedVectors:
    binary = path.name.removesuffix(".gz").endswith(".bin")
    try:
        return KeyedVectors.load_word2vec_format(str(path), binary=binary)
    except (ValueError, EOFError) as error:
        raise KgcapError(
            f"{path} is not a word2vec file ({error}). Its first line must give the number of "
            "words and their width, and a binary file's name must end in .bin or .bin.gz."
        ) from error


def embedding_matrix(
    vectors: KeyedVectors, vocabulary: Vocabulary, width: int, seed: int
) -> np.ndarray:
    """[tokens, width], centred and all of one length. Tokens with no vector start at random."""
    found = [word for word in vocabulary.words if word in vectors]
    if len(found) < 2:
        raise KgcapError(
            f"The word vectors hold {len(found)} of the {len(vocabulary.words)} words in the "
            "vocabulary. Use vectors of lower-case words in the captions' language."
        )
    log.info("%d of %d words have a vector", len(found), len(vocabulary.words))
    rng = np.random.default_rng(seed)
    matrix = rng.standard_normal((len(vocabulary), width))
    known = vectors[found].astype(np.float64)
    matrix[[vocabulary.ids[w] for w in found]] = _change_width(known - known.mean(0), width, rng)
    # word2vec's lengths tell how common a word is, which would swamp the TF-IDF weights.
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-12)
    return (_SCALE * math.sqrt(width) * matrix / lengths).astype(np.float32)


def _change_width(vectors: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Equation 4 needs the LSTM's width: keep the principal axes that fit, and spread them out."""
    if vectors.shape[1] == width:
        return vectors
    axes = np.linalg.svd(vectors, full_matrices=False).Vh[:width]
    rotation = np.linalg.qr(rng.standard_normal((width, len(axes)))).Q
    return vectors @ axes.T @ rotation.T
