"""With fake CUDA tensors, which hold no values, but refuse to mix with the CPU's."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from kgcap.decoding.beam import n_best
from kgcap.decoding.sampling import roll_out
from kgcap.decoding.settings import Decoding
from kgcap.models.batches import Batch
from kgcap.models.ensemble import with_partners
from kgcap.models.with_knowledge import with_knowledge
from kgcap.vision import siglip
from kgcap.vision.encoder import ENCODER
from kgcap.vision.model_files import ModelFiles
from kgcap.vision.siglip import TextTower, VisionTower
from tiny_vlm import save_siglip, save_vlm, vlm_on

pytestmark = pytest.mark.skipif(not torch.version.cuda, reason="This torch is built without CUDA")
GPU = torch.device("cuda", 0)


def faked(real):
    return torch.empty(real.shape, dtype=real.dtype)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_towers_of_the_tagger_and_the_reranker(tmp_path, monkeypatch, bfloat16):
    files = ModelFiles.find(save_siglip(tmp_path), ENCODER)
    weights = siglip._read_weights(files)
    monkeypatch.setattr(siglip, "_read_weights", lambda _: {k: faked(weights[k]) for k in weights})
    with FakeTensorMode(), torch.no_grad():
        seen = VisionTower(files, GPU, bfloat16)(torch.zeros(2, 3, 32, 32, dtype=torch.uint8))
        read = TextTower(files, GPU, bfloat16)(torch.zeros(3, 16, dtype=torch.long))
        assert (cosines := seen.whole @ read.T).device == GPU and cosines.shape == (2, 3)


def test_searching_and_sampling_with_the_pretrained_model(tmp_path, photo_paths):
    model, features = vlm_on(save_vlm(tmp_path), photo_paths[:2], max_length=3)
    with FakeTensorMode(), torch.no_grad():
        for layer in model.modules():  # `Module.to` cannot swap a real tensor for a fake one.
            for store in (layer._parameters, layer._buffers):
                store.update({k: faked(v).to(GPU) for k, v in store.items() if v is not None})
        batch = Batch(faked(features), torch.zeros(2, len(model.tokenizer))).to(GPU)
        both = with_partners(with_knowledge(model, 1), [(model, batch)])
        found, _ = n_best(both, batch, Decoding(3, repeat_penalty=1), 2)
        photos = torch.arange(2, device=GPU)
        drawn = roll_out(model, model.encode(batch), photos, photos > 0)
    assert (found.device, found.shape, drawn.device) == (GPU, (2, 2, 3), GPU)
