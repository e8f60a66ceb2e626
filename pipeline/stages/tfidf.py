"""Weigh the training captions' words for word attention, and their n-grams for the reward."""

from kgcap.arrays import write_arrays
from kgcap.text.corpus import Corpus
from kgcap.text.tfidf import word_weights
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.reward import CiderReward

from .. import paths
from ..params import Params


def run(_params: Params) -> None:
    corpus, vocabulary = Corpus.load(paths.tokens("train")), Vocabulary.load(paths.VOCABULARY)
    write_arrays(paths.WORD_WEIGHTS, {"weights": word_weights(corpus, len(vocabulary))})
    CiderReward.from_corpus(corpus).save(paths.NGRAM_WEIGHTS)
