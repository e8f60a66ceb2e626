"""Weigh the training captions' words for word attention, and their n-grams for the reward."""

from kgcap.storage.arrays import write_arrays
from kgcap.text.corpus import Corpus
from kgcap.text.tfidf import word_weights
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.reward import CiderReward

from ..config import paths
from ..config.params import Params


def run(_params: Params) -> None:
    vocabulary = Vocabulary.load(paths.VOCABULARY)
    corpus = Corpus.load(paths.tokens("train"), vocabulary.origin)
    weights = word_weights(corpus, len(vocabulary))
    write_arrays(paths.WORD_WEIGHTS, {"weights": weights}, vocabulary.origin)
    CiderReward.from_corpus(corpus).save(paths.NGRAM_WEIGHTS, vocabulary.origin)
