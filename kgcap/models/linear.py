"""A linear layer that decodes twice as fast on AMD's recent CPUs."""

import torch
from torch import Tensor, nn

# torch multiplies float32 with MKL, which leaves AVX-512 unused on AMD. oneDNN uses it anywhere.
_HAS_ONEDNN_AVX512 = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)


class Linear(nn.Linear):
    def forward(self, values: Tensor) -> Tensor:
        is_plain_float = values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if _HAS_ONEDNN_AVX512 and values.is_cpu and is_plain_float and not torch.is_grad_enabled():
            return torch.ops.mkldnn._linear_pointwise(
                values, self.weight, self.bias, "none", [], ""
            )
        return super().forward(values)
