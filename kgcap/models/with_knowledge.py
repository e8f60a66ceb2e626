"""The first paper's equation 15, around any model: the one place where knowledge enters."""

from torch import Tensor

from kgcap.models.batches import Batch
from kgcap.models.interface import Memory, Searchable, State, Trainable
from kgcap.models.packing import computed


def with_knowledge(model: Trainable, weight: float) -> Trainable:
    """`weight` is the paper's lambda."""
    return _TrainedWithKnowledge(model, weight) if weight else model


class WithKnowledge:
    """Its memory is the model's own, and lambda * p_k [photos, tokens]."""

    def __init__(self, model: Searchable, weight: float) -> None:
        self._model, self._weight = model, weight
        self.tokenizer, self.max_length = model.tokenizer, model.max_length
        self.search = model.search

    def encode(self, batch: Batch) -> Memory:
        return self._model.encode(batch), self._weight * batch.prior

    def start(self, memory: Memory, photos: Tensor) -> State:
        return self._model.start(memory[0], photos)

    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        own, boosts = memory
        logits, state = self._model.step(own, photos, state, tokens)
        return _boosted(logits, boosts, photos), state

    def reorder(self, state: State, rows: Tensor) -> State:
        return self._model.reorder(state, rows)


class _TrainedWithKnowledge(WithKnowledge):
    _model: Trainable

    def __call__(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        own, boosts = memory
        token_photos = computed(photos[:, None].expand_as(captions), captions, self.tokenizer.pad)
        return _boosted(self._model(own, photos, captions), boosts, token_photos)


def _boosted(logits: Tensor, boosts: Tensor, photos: Tensor) -> Tensor:
    return boosts.index_select(0, photos).add_(logits)  # Equation 15.
