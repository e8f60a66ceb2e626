"""Train word2vec on the training captions, or read the user's vectors."""

from kgcap.storage.arrays import write_arrays
from kgcap.text.corpus import Corpus
from kgcap.text.embeddings import embedding_matrix, train_vectors
from kgcap.text.vector_files import read_vectors
from kgcap.text.vocabulary import Vocabulary

from ..config import paths
from ..config.params import Params


def run(params: Params) -> None:
    if params.model.architecture == "vlm":  # It has its own, but DVC needs the file.
        write_arrays(paths.EMBEDDINGS, {})
        return
    vocabulary, width = Vocabulary.load(paths.VOCABULARY), params.model.width
    if params.embed.vectors:
        vectors = read_vectors(paths.located(params.embed.vectors), vocabulary.words)
    else:
        corpus = Corpus.load(paths.tokens("train"), vocabulary.origin)
        vectors = train_vectors(corpus, vocabulary, width, params.embed.words, params.seed)
    matrix = embedding_matrix(vectors, vocabulary, width, params.seed)
    write_arrays(paths.EMBEDDINGS, {"embeddings": matrix}, vocabulary.origin)
