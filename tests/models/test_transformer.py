import pytest
import torch
from torch import nn

from kgcap.errors import KgcapError
from kgcap.text.vocabulary import PAD, START
from support import random_captions, random_photos, tiny_model


def torchs_own(layer):
    theirs = nn.TransformerDecoderLayer(8, 4, 32, 0.0, batch_first=True, norm_first=True).double()
    theirs.norm1, theirs.norm2, theirs.norm3 = layer.norms
    theirs.linear1, _, theirs.linear2 = layer.feed
    for attention, ours in (
        (theirs.self_attn, layer.words),
        (theirs.multihead_attn, layer.regions),
    ):
        attention.in_proj_weight.data = torch.cat(
            [ours.queries.weight, ours.keys_and_values.weight]
        )
        attention.in_proj_bias.data = torch.cat([ours.queries.bias, ours.keys_and_values.bias])
        attention.out_proj = ours.mix
    return theirs


def test_its_layers_are_torchs_transformer_decoder_layers():
    model = tiny_model(architecture="transformer")
    batch, captions = random_photos(model, 3), random_captions(model, 3)
    regions = model.project_regions(nn.functional.layer_norm(batch.features, [6])).relu()
    x = model.embedding(nn.functional.pad(captions[:, :-1], (1, 0), value=START)) + model.positions
    for layer in map(torchs_own, model.layers):
        x = layer(x, regions, tgt_mask=torch.ones(6, 6, dtype=torch.bool).triu(1))
    ours = model(model.encode(batch), torch.arange(3), captions)
    torch.testing.assert_close(ours, model.output(model.norm(x))[captions != PAD])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heads": 3}, "multiple of heads, 3"),
        ({"layers": "two"}, "whole numbers"),
        ({"depth": 2}, "no option depth. Its options are: layers, heads"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(KgcapError, match=message):
        tiny_model(architecture="transformer", options=options)
