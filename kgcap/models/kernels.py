"""Faster ways for a CPU to do four plain operations, kept out of the models' equations.

Each saves at least 5% of a stage: see docs/performance.md.
"""

import torch
from torch import Tensor, nn

from kgcap.runtime.devices import shapes_may_vary

# torch multiplies float32 with MKL, which leaves AVX-512 unused on AMD. oneDNN uses it anywhere.
_HAS_ONEDNN_AVX512 = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")  # It is private, so it may go.
)
_MANY_TOKENS = 512


def linear(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    is_plain_float = values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    # Inductor cannot compile this call with a weight that is still being trained.
    is_eager_inference = not (torch.is_grad_enabled() or torch.compiler.is_compiling())
    if _HAS_ONEDNN_AVX512 and values.is_cpu and is_plain_float and is_eager_inference:
        return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return nn.functional.linear(values, weight, bias)


class Linear(nn.Linear):
    def forward(self, values: Tensor) -> Tensor:
        return linear(values, self.weight, self.bias)


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Unmasked, over [batch, heads, tokens, size]."""
    if not (q.is_cpu and q.dtype == torch.bfloat16 and k.shape[2] >= _MANY_TOKENS):
        return nn.functional.scaled_dot_product_attention(q, k, v)
    # torch's fused attention gains nothing from bfloat16, and plain products do.
    heads = zip(*(part.flatten(0, 1) for part in (q * q.shape[3] ** -0.5, k, v)), strict=True)
    return torch.stack([(q @ k.T).softmax(1) @ v for q, k, v in heads]).unflatten(0, q.shape[:2])


def tanh_dot(values: Tensor, weights: Tensor) -> Tensor:
    """tanh(values) @ weights, up to a constant that a softmax ignores. It overwrites `values`."""
    return values.mul_(2).sigmoid_() @ (2 * weights)  # tanh(z) is 2 sigmoid(2z) - 1.


def weighted_sum(weights: Tensor, regions: Tensor, photos: Tensor) -> Tensor:
    """Each row's weights [rows, regions] on its own photo's regions [photos, regions, width]."""
    if not shapes_may_vary(photos):
        return (weights[:, None] @ regions.index_select(0, photos))[:, 0]
    # embedding_bag weighs a photo's regions in place, with no copy for each row.
    count = regions.shape[1]
    bags = photos[:, None] * count + torch.arange(count, device=regions.device)
    return nn.functional.embedding_bag(
        bags, regions.flatten(0, 1), mode="sum", per_sample_weights=weights
    )
