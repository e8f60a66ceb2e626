"""Tokens, vocabulary, word weights and word vectors."""
