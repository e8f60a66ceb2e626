"""Each format of what users store, written out by hand. Every later release must open these."""

import json

import h5py
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from kgcap.decoding.settings import Decoding
from kgcap.errors import KgcapError
from kgcap.features.store import RegionFile
from kgcap.models.batches import Batch
from kgcap.models.folder import TrainedModel
from kgcap.pipeline.config.loading import load_params

CPU = torch.device("cpu")
LSTM_SHAPES = {
    "word_weights": (6,),
    "embedding.weight": (6, 2),
    "project_regions.weight": (2, 3),
    "project_regions.bias": (2,),
    "initial_state.weight": (4, 2),
    "initial_state.bias": (4,),
    "attend_regions.weight": (2, 2),
    "attend_hidden.weight": (2, 2),
    "attend_score.weight": (1, 2),
    "word_gates.weight": (8, 2),
    "word_gates.bias": (8,),
    "recurrent_gates.weight": (8, 4),
    "output.weight": (6, 2),
    "output.bias": (6,),
}
RNN_SHAPES = {
    "embedding.weight": (6, 2),
    "image.weight": (2, 3),
    "word.weight": (2, 2),
    "word.bias": (2,),
    "recurrent.weight": (2, 2),
    "output.weight": (6, 2),
    "output.bias": (6,),
}


def fixed_numbers(*shape):
    return np.sin(np.arange(np.prod(shape), dtype=np.float32) + 1).reshape(shape)


def write_model(folder, architecture="lstm", version=1):
    network = {"architecture": architecture, "vocabulary_size": 6, "feature_width": 3, "width": 2}
    network |= {
        "dropout": 0.5,
        "word_attention": "prefix",
        "knowledge_weight": 0.2,
        "max_length": 9,
    }
    files = {
        "model": {"network": network, "features": {"regions": 4}, "validation": {"CIDEr": 0.5}},
        "vocabulary": {"language": "en", "unit": "word", "words": ["a", "dog"]},
        "knowledge": {"words": {"dog": [["dog", "Self", 1.0]]}, "objects": 3, "min_score": 0.5},
    }
    files["model"]["beam_size"] = 3
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps({"format_version": version, **content}))
    shapes = LSTM_SHAPES if architecture == "lstm" else RNN_SHAPES
    weights = {name: fixed_numbers(*shape) for name, shape in shapes.items()}
    save_file(weights, folder / "weights.safetensors", {"format_version": "1"})


@pytest.mark.parametrize(
    ("architecture", "expected"),
    [("lstm", [0.183597, -0.802188, 0.029488]), ("rnn", [-1.847940, -0.954934, -2.467796])],
)
def test_a_model_gives_the_logits_that_it_always_gave(tmp_path, architecture, expected):
    write_model(tmp_path, architecture)
    model = TrainedModel.load(tmp_path, CPU)
    assert model.vocabulary.decode([4, 5, 2]) == ["a", "dog"]
    assert model.knowledge.words == {"dog": [("dog", "Self", 1.0)]}
    assert (model.features, model.validation) == ({"regions": 4}, {"CIDEr": 0.5})
    guided = model.with_knowledge()
    memory = guided.encode(Batch(torch.from_numpy(fixed_numbers(1, 4, 3)), torch.eye(6)[5:]))
    logits = guided(memory, torch.tensor([0]), torch.tensor([[4, 5, 2]]))
    assert logits[-1, [2, 4, 5]].tolist() == pytest.approx(expected, abs=1e-5)


def test_a_model_from_a_later_release_is_refused(tmp_path):
    write_model(tmp_path, version=99)
    with pytest.raises(KgcapError, match=r"format 99.*Upgrade kgcap"):
        TrainedModel.load(tmp_path, CPU)


def test_a_features_file(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.attrs.update(format_version=1, settings='{"regions": 1}')
        file.update(names=["a.jpg"], class_names=["cat", "dog"], boxes=np.ones((1, 1, 4), "f4"))
        file.update(features=np.float16([[[1, 2]]]), classes=np.int32([[1]]))
        file.update(scores=np.float32([[0.5]]))
    with RegionFile(tmp_path / "f.h5") as file:
        assert (file.names, file.class_names) == (["a.jpg"], ["cat", "dog"])
        assert file.features([0]).tolist() == [[[1, 2]]]
        assert [part.tolist() for part in file.detections()] == [[[1]], [[0.5]]]


def test_every_key_of_params_yaml_is_read_and_keeps_its_default(tmp_path):
    least = "data: {captions: c, images: i}\nknowledge: {source: s}\ndemo: {}\n"
    every = """
        format_version: 1
        seed: 0
        lambda: 0.2
        demo: {train: 320, val: 40, test: 40}
        data: {captions: c, val_captions: null, test_captions: null, images: i, splits: null,
            holdout: 0.1}
        translate: {model: null, prefix: ">>cmn_Hans<< ", beam_size: 4, batch_size: 32}
        text: {language: en, unit: word, vocabulary_size: 8000, min_count: 5}
        embed: {vectors: null, words: 3000000}
        features: {backend: hub, detector: facebook/detr-resnet-50, detector_size: 256,
            detectron2: {weights: null, classes: null, proposals: 300},
            encoder: facebook/dinov2-small, encoder_size: 224, regions: 36, batch_size: 8,
            precision: auto}
        knowledge: {source: s, objects: 3, min_score: 0.5}
        model: {architecture: lstm, width: 512, dropout: 0.5, word_attention: prefix,
            max_length: 16, max_characters: 32}
        xe: {epochs: 30, batch_size: 16, learning_rate: 5e-4, decay: 0.7, decay_every: 5,
            patience: 5, monitor: CIDEr, optimizer: adam}
        scst: {epochs: 20, batch_size: 32, samples: 5, learning_rate: 1e-4}
        validation: {beam_size: 3}
        evaluate: {beam_size: 3, tokenizer: spacy, unit: word}
        compute: {processes: 1, precision: auto, compile: false, cuda_graphs: false,
            resident_features: false}
    """
    (tmp_path / "least.yaml").write_text(least)
    (tmp_path / "every.yaml").write_text(every)
    assert load_params(tmp_path / "every.yaml") == load_params(tmp_path / "least.yaml")


def test_a_model_of_format_2(tmp_path):
    write_model(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    description["network"]["length_penalty"] = 0.7
    description["format_version"] = 2
    description["digests"] = {
        "weights.safetensors": "b5a4ffa7d4b54dc6",
        "vocabulary.json": "b9213939ed4649e7",
        "knowledge.json": "c9bd8f664d79c899",
    }
    (tmp_path / "model.json").write_text(json.dumps(description))
    assert TrainedModel.load(tmp_path, CPU).decoding == Decoding(3, 0.7)


def test_a_record_of_weights_in_a_model_and_in_a_features_file(tmp_path):
    def settings(revision, digest):
        return {"encoder": "a/b", "weights": {"encoder": {"revision": revision, "digest": digest}}}

    write_model(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    description["features"] = settings("a" * 40, "0123456789abcdef")
    (tmp_path / "model.json").write_text(json.dumps(description))
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.attrs.update(format_version=1, settings=json.dumps(settings(None, "0123456789abcdef")))
        file.update(names=["a.jpg"], class_names=["cat"], features=np.float16([[[1, 2]]]))
    with RegionFile(tmp_path / "f.h5") as file:
        file.check_settings(TrainedModel.load(tmp_path, CPU).features)
        file.check_settings({"encoder": "a/b"})  # As 0.1.0 and 0.2.0 wrote them.
        with pytest.raises(KgcapError, match=r"another encoder.*0123456789abcdef"):
            file.check_settings(settings("a" * 40, "fedcba9876543210"))


def test_a_model_of_format_3(tmp_path):
    write_model(tmp_path, "rnn")
    network = {"architecture": "rnn", "feature_width": 3, "max_length": 9, "width": 2, "dropout": 0}
    description = {"format_version": 3, "network": network, "knowledge_weight": 0.2, "digests": {}}
    description |= {"features": {"backend": "detr"}, "validation": {}}
    description["decoding"] = {"beam_size": 3, "length_penalty": 0.7}
    (tmp_path / "model.json").write_text(json.dumps(description))
    model = TrainedModel.load(tmp_path, CPU)
    assert (model.knowledge_weight, model.decoding) == (0.2, Decoding(3, 0.7))


def test_the_length_penalty_under_model_still_serves_validation_and_evaluate(tmp_path):
    text = "lambda: 0\ndata: {captions: c, images: i}\nmodel: {length_penalty: 0.7, width: 9}"
    (tmp_path / "params.yaml").write_text(text)
    params = load_params(tmp_path / "params.yaml")
    assert params.validation.length_penalty == params.evaluate.length_penalty == 0.7
    assert params.model.width == 9
