"""kgcap's own SigLIP towers, against transformers'."""

import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn.functional import cosine_similarity, scaled_dot_product_attention
from torch.testing import assert_close

from kgcap.errors import KgcapError
from kgcap.models.kernels import attention
from kgcap.vision.encoder import ENCODER
from kgcap.vision.model_files import ModelFiles
from kgcap.vision.siglip import TextTower, VisionTower
from kgcap.vision.squares import load_batches
from support import DEVICES
from tiny_hub import seeded

SIZES = {"hidden_size": 16, "intermediate_size": 8, "num_attention_heads": 2}


def saved(folder, shard="1GB", **changes):
    own = SIZES | {"num_hidden_layers": 2} | changes
    config = transformers.SiglipConfig(text_config=own, vision_config=own | {"image_size": 48})
    seeded(transformers.SiglipModel(config)).save_pretrained(folder, max_shard_size=shard)
    transformers.SiglipImageProcessor(size={"height": 48, "width": 48}).save_pretrained(folder)
    return str(folder)


@torch.no_grad()
def both_outputs(name, photos, device="cpu", bfloat16=False):
    files = ModelFiles.find(name, ENCODER)
    see, read = (kind(files, torch.device(device), bfloat16) for kind in (VisionTower, TextTower))
    ids = torch.randint(999, (3, read.length), generator=torch.manual_seed(0))
    (pixels,) = load_batches([photos], [see.square])
    model = transformers.AutoModel.from_pretrained(files.folder)
    processor = transformers.AutoImageProcessor.from_pretrained(files.folder, backend="pil")
    theirs = model.vision_model(**processor(list(map(Image.open, photos)), return_tensors="pt"))
    ours = [part.cpu() for part in (*see(pixels[see.square]), read(ids))]
    return ours, [*theirs[:2], model.text_model(ids).pooler_output]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "settings", [{}, {"shard": "20KB"}, {"hidden_act": "gelu", "layer_norm_eps": 0.1}], ids=str
)
def test_any_checkpoint(tmp_path, photo_paths, settings, device):
    outputs = both_outputs(saved(tmp_path, **settings), photo_paths, device)
    assert_close(*outputs, rtol=1e-3, atol=1e-3)


def test_the_real_one(photo_paths):
    outputs = both_outputs("google/siglip2-base-patch16-224", photo_paths[1:2])
    assert_close(*outputs, rtol=1e-3, atol=1e-3)


def test_bfloat16_only_rounds(tmp_path, photo_paths):
    for ours, theirs in zip(*both_outputs(saved(tmp_path), photo_paths, "cpu", True), strict=True):
        assert 0.99 < cosine_similarity(ours, theirs, -1).mean() < 1
    q, k, v = torch.randn(3, 2, 2, 512, 8, generator=torch.manual_seed(0)).bfloat16()
    assert_close(attention(q, k, v), scaled_dot_product_attention(q, k, v), rtol=0, atol=0.02)


def test_a_pickled_checkpoint_is_read_and_a_partial_one_refused(tmp_path, photo_paths):
    name, file = saved(tmp_path), tmp_path / "model.safetensors"
    torch.save(weights := load_file(file), tmp_path / "pytorch_model.bin")
    file.unlink()
    assert_close(*both_outputs(name, photo_paths), rtol=1e-3, atol=1e-3)
    save_file({k: v for k, v in weights.items() if "probe" not in k}, file)
    with pytest.raises(KgcapError, match=r"has no weights for head\.probe"):
        both_outputs(name, photo_paths)
