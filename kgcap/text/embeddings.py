"""The word2vec vectors that start the model's embeddings (section 3.1)."""

import logging
import math
from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from kgcap.errors import KgcapError
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, UNK, Vocabulary
from kgcap.text.word2vec import skip_gram

log = logging.getLogger(__name__)
_MOST_PASSES = 20
_SCALE = 0.3  # Chosen on Flickr8k's validation split.


def train_vectors(
    corpus: Corpus, vocabulary: Vocabulary, width: int, words: int, seed: int
) -> dict[str, np.ndarray]:
    """Skip-gram on about `words` words: many passes over few captions, or one over a sample."""
    rng = np.random.default_rng(seed)
    starts = corpus.caption_starts
    captions = len(starts) - 1
    passes = words / (len(corpus.ids) - captions)
    sample = rng.permutation(captions)[: math.ceil(passes * captions)]
    text = np.concatenate([corpus.ids[starts[caption] : starts[caption + 1]] for caption in sample])
    text[text >= len(vocabulary)] = UNK
    vectors = skip_gram(text, max(1, min(round(passes), _MOST_PASSES)), width, rng)
    return {vocabulary.tokens[index]: vectors[index] for index in np.unique(text) if index != END}


def embedding_matrix(
    vectors: Mapping[str, np.ndarray], vocabulary: Vocabulary, width: int, seed: int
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
    known = np.array([vectors[word] for word in found], np.float64)
    matrix[[vocabulary.ids[w] for w in found]] = _change_width(known - known.mean(0), width, rng)
    # word2vec's lengths tell how common a word is, which would swamp the TF-IDF weights.
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-12)
    return (_SCALE * math.sqrt(width) * matrix / lengths).astype(np.float32)


def _change_width(vectors: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Equation 4 needs the LSTM's width: keep the principal axes that fit, and spread them out."""
    if vectors.shape[1] == width:
        return vectors
    with threadpool_limits(1):  # The rounding would depend on the number of threads.
        axes = np.linalg.svd(vectors, full_matrices=False).Vh[:width]
        rotation = np.linalg.qr(rng.standard_normal((width, len(axes)))).Q
        return vectors @ axes.T @ rotation.T
