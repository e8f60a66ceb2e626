"""What both caption models are built from."""

import torch
from torch import Tensor, nn

from kgcap.text.vocabulary import PAD, START, UNK

# torch multiplies float32 with MKL, which leaves AVX-512 unused on AMD. oneDNN uses it anywhere.
_HAS_ONEDNN_AVX512 = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)


class Linear(nn.Linear):
    """Twice as fast as its parent at decoding, on AMD's recent CPUs."""

    def forward(self, values: Tensor) -> Tensor:
        is_plain_float = values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        # Inductor cannot compile this call with a weight that is still being trained.
        is_eager_inference = not (torch.is_grad_enabled() or torch.compiler.is_compiling())
        if _HAS_ONEDNN_AVX512 and values.is_cpu and is_plain_float and is_eager_inference:
            weight, bias = self.weight, self.bias
            return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
        return super().forward(values)


class Dropout(nn.Dropout):
    """Its parent's Bernoulli draws take a CPU four times as long as these uniform ones."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p):
            return values
        kept = torch.rand(values.shape, device=values.device).ge_(self.p)
        return values * kept.div_(1 - self.p).to(values.dtype)


class Output(Linear):
    """The first paper's equations 14 and 15: the one place where knowledge enters."""

    forbidden: Tensor

    def __init__(self, width: int, tokens: int, knowledge_weight: float) -> None:
        super().__init__(width, tokens)
        self._knowledge_weight = knowledge_weight
        forbidden = torch.zeros(tokens).index_fill(0, torch.tensor([PAD, START, UNK]), -torch.inf)
        self.register_buffer("forbidden", forbidden, persistent=False)

    @torch.no_grad()
    def favour_common_tokens(self, counts: Tensor) -> None:
        smoothed = counts[: self.out_features] + 1
        self.bias.copy_((smoothed / smoothed.sum()).log())

    def boosts(self, prior: Tensor, weight: float | None) -> Tensor:
        """lambda * p_k for each photo, and -inf for the tokens that no caption may hold."""
        return (self._knowledge_weight if weight is None else weight) * prior + self.forbidden

    def logits(self, h: Tensor, boosts: Tensor, photos: Tensor) -> Tensor:
        return self(h).to(boosts.dtype).add_(boosts.index_select(0, photos))


def standardised(features: Tensor, dtype: torch.dtype) -> Tensor:
    """So that one learning rate suits every detector's and encoder's scale."""
    return nn.functional.layer_norm(features.to(dtype), features.shape[-1:])


def mean_region(values: Tensor, is_region: Tensor) -> Tensor:
    """Of values [photos, regions, width], less the padding."""
    kept = is_region[..., None].to(values.dtype)
    return (values * kept).mean(1) / kept.mean(1)
