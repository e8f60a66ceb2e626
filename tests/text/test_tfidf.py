import random

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from kgcap.text.corpus import Corpus
from kgcap.text.tfidf import word_weights
from kgcap.text.vocabulary import Vocabulary, commonest


@pytest.mark.parametrize("seed", range(3))
def test_weights_are_scikit_learns_mean_tfidf(seed):
    rng = random.Random(seed)
    captions = [rng.choices("abcdefghij", range(1, 11), k=rng.randint(1, 8)) for _ in range(40)]
    vocabulary = Vocabulary(commonest(captions, most=7, min_count=1))
    weights = word_weights(Corpus.encode([captions[:9], captions[9:]], vocabulary), len(vocabulary))

    vectorizer = TfidfVectorizer(analyzer=list)
    tfidf = vectorizer.fit_transform(captions).toarray()
    columns = (tfidf[:, vectorizer.vocabulary_[word]] for word in vocabulary.words)
    assert weights == pytest.approx([0, 0, 0, 0, *(c[c > 0].mean() for c in columns)])
