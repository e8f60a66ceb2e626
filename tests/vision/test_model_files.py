from pathlib import Path

import pytest
import torch
import transformers

from kgcap.errors import KgcapError
from kgcap.storage.files import read_json, write_json
from kgcap.vision.detectors.detectron2_files import config_files
from kgcap.vision.encoder import ENCODER, Encoder
from kgcap.vision.model_files import ModelFiles
from tiny_hub import NEW, OLD, SIZES, FakeHub, save_encoder

CPU = torch.device("cpu")


def digest_of(folder):
    return ModelFiles.find(str(folder), ENCODER).digest()


@pytest.mark.parametrize(
    ("file", "changes", "matters"),
    [
        ("config.json", {"layer_norm_eps": 0.1}, True),
        ("preprocessor_config.json", {"image_mean": [0, 0, 0]}, True),
        ("config.json", {"transformers_version": "9.0"}, False),
        ("preprocessor_config.json", {"do_center_crop": False}, False),
        ("notes.json", {"a": 1}, False),
    ],
)
def test_the_digest_follows_what_decides_the_values(tmp_path, file, changes, matters):
    save_encoder(tmp_path)
    before, path = digest_of(tmp_path), tmp_path / file
    write_json(path, (read_json(path) if path.exists() else {}) | changes)
    assert (digest_of(tmp_path) != before) == matters


def test_every_shard_is_in_the_digest(tmp_path):
    save_encoder(tmp_path, max_shard_size="20KB")
    before, shards = digest_of(tmp_path), sorted(tmp_path.glob("*.safetensors"))
    shards[-1].write_bytes(b"other")
    assert len(shards) > 1 and digest_of(tmp_path) != before
    with pytest.raises(KgcapError, match="cannot be loaded"):
        Encoder(str(tmp_path), 56, CPU)


def test_a_revision_that_is_not_to_be_had_is_refused(tmp_path, monkeypatch):
    save_encoder(FakeHub(tmp_path, monkeypatch).publish("a/b", OLD))
    assert ModelFiles.find("a/b", ENCODER).revision == OLD
    with pytest.raises(KgcapError, match="cannot be loaded"):
        ModelFiles.find("a/b", ENCODER, NEW)
    with pytest.raises(KgcapError, match="folder, which has no revisions"):
        ModelFiles.find(f"{tmp_path}@{OLD}", ENCODER)


@pytest.mark.parametrize("kind", ["bert", "resnet", "clip", "vit_mae", "yolos", "videomae"])
def test_another_kind_of_model_is_refused_before_its_weights_are_needed(tmp_path, kind):
    transformers.AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(KgcapError, match="not a vision transformer"):
        Encoder(str(tmp_path), 224, CPU)


def test_an_encoder_that_insists_on_its_own_size_is_refused(tmp_path):
    transformers.ViTModel(transformers.ViTConfig(**SIZES)).save_pretrained(tmp_path)
    transformers.ViTImageProcessor().save_pretrained(tmp_path)
    with pytest.raises(KgcapError, match="cannot encode a photo of 64 pixels"):
        Encoder(str(tmp_path), 64, CPU)(torch.zeros(1, 3, 64, 64), torch.ones(1, 1, 4))


@pytest.mark.parametrize(
    ("own", "weights"),
    [
        ("", ["base.pth"]),
        ("MODEL: {WEIGHTS: 'own.pkl?matching_heuristics=True'}", ["own.pkl"]),
        ("MODEL: {WEIGHTS: 'detectron2://a.pkl'}", []),
    ],
)
def test_a_detectron2_config_lists_its_bases_and_local_weights(tmp_path, own, weights):
    (tmp_path / "c").mkdir()
    (tmp_path / "c/own.yaml").write_text(f"_BASE_: ../middle.yaml\n{own}")
    (tmp_path / "middle.yaml").write_text("_BASE_: base.yaml")
    (tmp_path / "base.yaml").write_text(
        'MODEL: {WEIGHTS: base.pth, SIZES: !!python/object/apply:eval ["1 / 0"]}'
    )
    names = ["c/own.yaml", "c/../middle.yaml", "c/../base.yaml", *weights]
    assert config_files(Path("c/own.yaml"), tmp_path.joinpath) == list(map(Path, names))


@pytest.mark.parametrize(
    ("text", "message"),
    [("_BASE_: a.yaml", "its own _BASE_"), ("a: [", "not valid YAML"), ("", "not a detectron2")],
)
def test_a_broken_detectron2_config_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(KgcapError, match=message):
        config_files(tmp_path / "a.yaml")
