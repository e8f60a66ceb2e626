"""Self-critical sequence training (equations 17 and 18)."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.decoding.sampling import roll_out
from kgcap.models.interface import CaptionModel, Memory
from kgcap.text.vocabulary import PAD
from kgcap.training.loop import Examples, Figures, run_epoch
from kgcap.training.reward import CiderReward


def scst_objective(
    model: CaptionModel, reward: CiderReward, samples: int, memory: Memory, references: Tensor
) -> dict[str, Tensor]:
    """Raise the samples that beat their photo's greedy caption, and lower the rest."""
    rows = torch.arange(len(references) * (1 + samples), device=references.device)
    photos, greedy = rows // (1 + samples), rows % (1 + samples) == 0
    captions = roll_out(model, memory, photos, greedy)
    rewards = reward(captions.unflatten(0, (-1, 1 + samples)), references)
    advantages = (rewards[:, 1:] - rewards[:, :1]).flatten()

    # Only tokens that were really drawn get a gradient: no end token is added to a cut-off sample.
    sampled = captions[~greedy]
    drawn = sampled != PAD
    logits = model(memory, photos[~greedy], sampled)
    surprise = F.cross_entropy(logits, sampled[drawn], reduction="none")
    loss = (advantages[:, None].expand_as(sampled)[drawn] * surprise).sum() / len(sampled)
    return {
        "loss": loss,
        "sampled_reward": rewards[:, 1:].mean(),
        "greedy_reward": rewards[:, 0].mean(),
    }


def scst_epochs(
    model: CaptionModel,
    examples: Examples,
    reward: CiderReward,
    epochs: int,
    batch_size: int,
    samples: int,
    learning_rate: float,
) -> Iterator[Figures]:
    """Train for one more epoch each time that the next figures are asked for."""
    optimizer = torch.optim.Adam(model.parameters(), learning_rate, fused=True)
    objective = partial(scst_objective, model, reward, samples)
    for epoch in range(1, epochs + 1):
        model.eval()  # With dropout, the gradient would be of another policy than drew the samples.
        yield run_epoch(model, examples, objective, optimizer, batch_size, f"SCST epoch {epoch}")
