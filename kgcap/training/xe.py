"""Cross-entropy training (equation 16)."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.models.interface import CaptionModel, Memory
from kgcap.models.packing import computed
from kgcap.runtime import ranks
from kgcap.text.vocabulary import PAD, UNK
from kgcap.training.loop import Phase


def xe_objective(model: CaptionModel, memory: Memory, references: Tensor) -> dict[str, Tensor]:
    """The mean loss of a token. An unknown word is read, but is never an answer to learn."""
    # A caption that is cut off loses its end token, or the model would learn to stop mid-phrase.
    captions = references.flatten(0, 1)[:, : model.max_length]
    photos = torch.arange(len(captions), device=captions.device) // references.shape[1]
    unknown = captions >= model.vocabulary_size
    logits = model(memory, photos, captions.masked_fill(unknown, UNK))
    answers = computed(captions.masked_fill(unknown, PAD), captions)
    total = F.cross_entropy(logits, answers, ignore_index=PAD, reduction="sum")
    answer_count = ranks.mean((answers != PAD).sum().to(total.dtype))  # 0 if all are unknown.
    return {"loss": total / answer_count.masked_fill(answer_count == 0, 1)}


def xe_phase(model: CaptionModel) -> Phase:
    return Phase("XE", partial(xe_objective, model), has_dropout=True)
