"""Cross-entropy (XE) training: equation 16."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.models.interface import Trainable
from kgcap.models.packing import computed
from kgcap.runtime import ranks
from kgcap.training.examples import TrainingBatch
from kgcap.training.loop import Phase


def xe_objective(model: Trainable, batch: TrainingBatch) -> dict[str, Tensor]:
    """The mean loss of a token. An unknown word is read, but is never an answer to learn."""
    pad, unknown = model.tokenizer.pad, model.tokenizer.unknown
    # A caption that is cut off loses its end token, or the model would learn to stop mid-phrase.
    captions = batch.captions.flatten(0, 1)[:, : model.max_length]
    photos = torch.arange(len(captions), device=captions.device) // batch.captions.shape[1]
    logits = model(model.encode(batch.photos), photos, captions)
    answers = computed(captions.masked_fill(captions == unknown, pad), captions, pad)
    total = F.cross_entropy(logits, answers, ignore_index=pad, reduction="sum")
    answer_count = ranks.mean((answers != pad).sum().to(total.dtype))  # 0 if all are unknown.
    return {"loss": total / answer_count.masked_fill(answer_count == 0, 1)}


def xe_phase(model: Trainable) -> Phase:
    return Phase("XE", partial(xe_objective, model), has_dropout=True)
