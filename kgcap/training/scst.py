"""Self-critical sequence training (equations 17 and 18)."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap import ranks
from kgcap.decoding.sampling import roll_out
from kgcap.models.interface import CaptionModel, Memory
from kgcap.models.packing import computed
from kgcap.text.vocabulary import PAD
from kgcap.training.loop import Phase
from kgcap.training.reward import CiderReward


def scst_objective(
    model: CaptionModel, reward: CiderReward, samples: int, memory: Memory, references: Tensor
) -> dict[str, Tensor]:
    """Raise the samples that beat their photo's greedy caption, and lower the rest."""
    rows = torch.arange(len(references) * (1 + samples), device=references.device)
    photos, is_greedy = rows // (1 + samples), rows % (1 + samples) == 0
    captions = roll_out(model, memory, photos, is_greedy).unflatten(0, (-1, 1 + samples))
    torch.clear_autocast_cache()  # Some torches would reuse its weights, which have no gradient.
    rewards = reward(captions, references)
    advantages = (rewards[:, 1:] - rewards[:, :1]).reshape(-1, 1)

    # Only tokens that were really drawn get a gradient: no end token is added to a cut-off sample.
    # A sample with no advantage has no gradient, so it is not worth computing.
    sampled = captions[:, 1:].flatten(0, 1).masked_fill(advantages == 0, PAD)
    logits = model(memory, rows[: len(sampled)] // samples, sampled)
    drawn = computed(sampled, sampled)
    surprise = F.cross_entropy(logits, drawn, ignore_index=PAD, reduction="none")
    totals = {
        "loss": (computed(advantages.expand_as(sampled), sampled) * surprise).sum() / samples,
        "sampled_reward": rewards[:, 1:].sum() / samples,
        "greedy_reward": rewards[:, 0].sum(),
    }
    photo_count = ranks.mean((references[:, 0, 0] != PAD).sum().to(rewards.dtype))
    return {name: total / photo_count for name, total in totals.items()}


def scst_phase(model: CaptionModel, reward: CiderReward, samples: int) -> Phase:
    # With dropout, the gradient would be of another policy than drew the samples.
    return Phase("SCST", partial(scst_objective, model, reward, samples), has_dropout=False)
