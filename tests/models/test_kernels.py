import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from kgcap.models.kernels import Linear


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(1, 40), (0, 40), (7, 40), (3, 5, 40)])
@torch.no_grad()
def test_decoding_gets_torchs_own_result(shape, bias):
    torch.manual_seed(0)
    layer, values = Linear(20, 9, bias), torch.randn(shape)
    for view in (values[..., :20], values[..., ::2]):
        assert_close(layer(view), F.linear(view, layer.weight, layer.bias))
