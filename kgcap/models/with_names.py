"""Letting any model say names that are not among its tokens, in the place of ones that are.

Each name is one more token. Its logit is borrowed from its stand-ins, as giraffe's from those of
horse and dog, and once it is said, the model reads the likeliest of them and goes on.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from kgcap.knowledge.names import NameTable
from kgcap.models.batches import Batch
from kgcap.models.interface import Memory, Searchable, State
from kgcap.models.tokenizer import Tokenizer


class _Offer(NamedTuple):
    """The names on offer, [photos, places]: those that have a p_k."""

    names: Tensor
    is_filled: Tensor


class WithNames:
    """Its state is the model's, which names on offer are spent, and the stand-in of each."""

    def __init__(self, model: Searchable, table: NameTable, tokenizer: Tokenizer) -> None:
        self._model, self._table, self._first = model, table, len(model.tokenizer)
        self.tokenizer, self.max_length, self.search = tokenizer, model.max_length, model.search

    def encode(self, batch: Batch) -> Memory:
        priors = batch.prior[:, self._first :]
        p, names = priors.topk(max(1, int(priors.count_nonzero(1).max())))
        own = self._model.encode(batch._replace(prior=batch.prior[:, : self._first]))
        return own, _Offer(names, p > 0)

    def start(self, memory: Memory, photos: Tensor) -> State:
        own, offer = memory
        return self._model.start(own, photos), ~offer.is_filled[photos], offer.names[photos]

    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        names, table = memory[1].names[photos], self._table
        read = self.as_read(memory, photos, state, tokens)
        logits, own_state = self._model.step(memory[0], photos, state[0], read)
        said = table.concepts[(tokens - self._first).clamp(min=0)].where(tokens >= self._first, -1)
        is_named = (table.words[names] == tokens[:, None, None]).any(2)
        spent = state[1] | is_named | (table.concepts[names] == said[:, None])

        stand_ins = table.stand_ins[names]
        borrowed = logits.gather(1, stand_ins.flatten(1)).view_as(stand_ins) + table.shares[names]
        likeliest = stand_ins.gather(2, borrowed.argmax(2, keepdim=True))[..., 0]
        # A name that is a token too has only the one way to be said, until it is spent.
        hidden = table.own_tokens[names].masked_fill(spent, self.tokenizer.pad)
        wide = torch.nn.functional.pad(logits, (0, len(table.concepts)), value=-torch.inf)
        wide.scatter_(1, hidden, -torch.inf)
        wide.scatter_(1, self._first + names, borrowed.logsumexp(2).masked_fill(spent, -torch.inf))
        return wide, (own_state, spent, likeliest)

    def as_read(self, memory: Memory, photos: Tensor, state: State, tokens: Tensor) -> Tensor:
        """The tokens that the model itself reads for these."""
        is_said = self._first + memory[1].names[photos] == tokens[:, None]
        return tokens.where(tokens < self._first, (state[2] * is_said).sum(1))

    def reorder(self, state: State, rows: Tensor) -> State:
        own, spent, stand_ins = state
        return self._model.reorder(own, rows), spent[rows], stand_ins[rows]
