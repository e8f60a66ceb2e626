"""Cross-entropy training (equation 16)."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.models.interface import CaptionModel, Memory
from kgcap.text.vocabulary import PAD, UNK
from kgcap.training.loop import Examples, Figures, run_epoch


def xe_objective(model: CaptionModel, memory: Memory, references: Tensor) -> dict[str, Tensor]:
    """The mean loss of a token. An unknown word is read, but is never an answer to learn."""
    is_caption = references[..., 0] != PAD
    photos = is_caption.nonzero()[:, 0]
    # A caption that is cut off loses its end token, or the model would learn to stop mid-phrase.
    captions = references[is_caption][:, : model.max_length]
    captions = captions.masked_fill(captions >= model.vocabulary_size, UNK)
    logits = model(memory, photos, captions)
    return {"loss": F.cross_entropy(logits, captions[captions != PAD], ignore_index=UNK)}


def xe_epochs(
    model: CaptionModel,
    examples: Examples,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    decay: float,
    decay_every: int,
) -> Iterator[Figures]:
    """Train for one more epoch each time that the next figures are asked for."""
    optimizer = torch.optim.Adam(model.parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, decay_every, decay)
    objective = partial(xe_objective, model)
    for epoch in range(1, epochs + 1):
        model.train()
        figures = run_epoch(model, examples, objective, optimizer, batch_size, f"XE epoch {epoch}")
        yield figures | {"learning_rate": optimizer.param_groups[0]["lr"]}
        schedule.step()
