"""The best preset, on a tiny demo's photos, and with a small encoder in place of its own."""

import pytest

from kgcap.pipeline.config import paths
from kgcap.pipeline.stages import STAGES
from kgcap.storage.files import read_json
from projects import set_params


@pytest.mark.parametrize("language", ["en", "zh"])
def test_from_photos_to_a_model_that_captions_alone(kgcap, project, monkeypatch, language):
    set_params(project, {"text.language": language})
    kgcap("stage", "demo")
    demo = project / paths.DEMO
    files = ("--captions", demo / "captions.json", "--images", demo / "images")
    kgcap("init", "best", "--preset", "best", *files)
    smaller = {"features.encoder": "facebook/dinov2-small", "model.width": 16}
    shorter = {
        "xe.epochs": 60,
        "xe.patience": 60,
        "xe.decay": 1.0,
        "xe.learning_rate": 0.02,
        "scst.epochs": 1,
        "text.language": language,
    }
    set_params(project / "best", smaller | shorter)
    monkeypatch.chdir("best")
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
