"""The word weights of equation 1."""

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer

from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import SPECIALS


def word_weights(corpus: Corpus, vocabulary_size: int) -> np.ndarray:
    """Each word's mean TF-IDF over the captions that hold it; 0 for the special tokens.

    A weight that belongs to the word, not to one sentence, cannot leak the words yet to come.
    """
    ids, is_unknown = corpus.ids.copy(), corpus.ids >= vocabulary_size
    unknown, places = np.unique(ids[is_unknown], return_inverse=True)
    ids[is_unknown], columns = vocabulary_size + places, vocabulary_size + len(unknown)
    counts = csr_matrix(
        (np.ones(len(ids)), ids, corpus.caption_starts),
        shape=(len(corpus.caption_starts) - 1, columns),
    )[:, len(SPECIALS) :]
    counts.sum_duplicates()
    tfidf = TfidfTransformer().fit_transform(counts)
    totals = np.bincount(tfidf.indices, tfidf.data, tfidf.shape[1])
    holders = np.bincount(tfidf.indices, minlength=tfidf.shape[1])
    weights = np.concatenate([np.zeros(len(SPECIALS)), totals / np.maximum(holders, 1)])
    return weights[:vocabulary_size].astype(np.float32)
