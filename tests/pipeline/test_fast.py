"""The fast preset, on a tiny demo's photos, and with a small encoder in place of its own."""

from pathlib import Path

import pytest
import torch

from kgcap.models.folder import TrainedModel
from kgcap.pipeline.config import paths
from kgcap.pipeline.stages import STAGES
from kgcap.storage.files import read_json
from projects import set_params, write_collection
from tiny_hub import save_encoder


@pytest.mark.parametrize(("language", "preset"), [("en", "fast"), ("zh", "best")])
def test_from_photos_to_a_model_that_captions_alone(kgcap, project, monkeypatch, language, preset):
    set_params(project, {"text.language": language})
    kgcap("stage", "demo")
    demo = project / paths.DEMO
    files = ("--captions", demo / "captions.json", "--images", demo / "images")
    assert "is `fast`" in kgcap("init", "own", "--preset", preset, *files).stderr
    smaller = {"features.encoder": "facebook/dinov2-small", "model.width": 16}
    smaller |= {"knowledge.tagger": None, "lambda": 0}
    shorter = {
        "xe.epochs": 60,
        "xe.patience": 60,
        "xe.decay": 1.0,
        "xe.learning_rate": 0.02,
        "scst.epochs": 1,
    }
    set_params(project / "own", smaller | shorter)
    monkeypatch.chdir("own")
    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    for stage in STAGES:
        if stage != "demo":
            kgcap("stage", stage)
    assert "a grid of facebook/dinov2-small" in paths.REPORT.read_text()
    evaluated = read_json(paths.COCO_RESULTS)
    printed = kgcap("caption", *(demo / "images" / e["image_id"] for e in evaluated)).stdout
    assert [line.split("\t")[1] for line in printed.splitlines()] == [
        e["caption"] for e in evaluated
    ]
    assert len({entry["caption"] for entry in evaluated}) > 1
    assert "features.detector" in kgcap("study", "ablation", exit_code=1).stderr


def test_a_word_model_goes_on_with_new_words_and_keeps_its_old_ones(kgcap, project, monkeypatch):
    earlier = (project / paths.BEST_MODEL).resolve()
    write_collection(project / "more", 30)
    monkeypatch.chdir("more")
    kgcap("init", "next", "--captions", "captions.csv", "--images", "photos", "--from", earlier)
    monkeypatch.chdir("next")
    set_params(Path(), {"xe.epochs": 1, "xe.learning_rate": 1e-12, "embed.words": 1000})
    for stage in STAGES[: STAGES.index("train-scst")]:
        if stage != "demo":
            kgcap("stage", stage)
    old, new = (TrainedModel.load(m, torch.device("cpu")) for m in (earlier, paths.model("xe")))
    known = len(old.vocabulary)
    assert new.vocabulary.tokens[:known] == old.vocabulary.tokens
    assert "private" in new.vocabulary.tokens[known:]
    torch.testing.assert_close(new.network.output.weight[:known], old.network.output.weight)


@pytest.mark.parametrize(
    ("caption", "written", "signature"),
    [
        ("Die graue Katze schläft.", "die graue katze schläft", "lang:de|unit:word"),
        ("ネコが寝ています。", "ネコが寝ています", "lang:ja|unit:char"),
    ],
)
def test_other_languages_train_and_score(kgcap, tmp_path, monkeypatch, caption, written, signature):
    write_collection(tmp_path, 30)
    monkeypatch.chdir(tmp_path)
    Path("c.csv").write_text("".join(f"{n}.png,{caption}\n" for n in range(30)), "utf-8")
    kgcap("init", "own", "--preset", "fast", "--captions", "c.csv", "--images", "photos")
    save_encoder(tmp_path / "encoder")
    monkeypatch.chdir("own")
    encoder = {"features.encoder": "../encoder", "features.encoder_size": 56, "embed.words": 1000}
    # All photos have one caption, so CIDEr is always 0.
    learning = {"xe.epochs": 8, "xe.batch_size": 1, "xe.monitor": "Bleu_4", "scst.epochs": 0}
    set_params(Path(), encoder | learning)
    for stage in STAGES:
        if stage != "demo":
            kgcap("stage", stage)
    assert signature in read_json(paths.METRICS)["signature"]
    assert read_json(paths.COCO_RESULTS)[0]["caption"] == written
