"""Tags through the pipeline and the commands, with a tiny SigLIP."""

import json
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from kgcap.knowledge.habits import Habit
from kgcap.models.folder import TrainedModel
from kgcap.pipeline.config import paths
from kgcap.pipeline.runner import studies
from kgcap.pipeline.stages import STAGES
from kgcap.storage.files import read_json
from kgcap.vision import matching
from projects import TINY, set_params, without_java
from tiny_vlm import save_siglip

PHOTOS = [f"data/demo/images/test-000{n}.jpg" for n in range(3)]


@pytest.fixture(scope="module")
def tagged(kgcap, tmp_path_factory):
    folder, siglip = tmp_path_factory.mktemp("tags"), save_siglip(tmp_path_factory.mktemp("siglip"))
    kgcap("init", folder)
    features = {"backend": "grid", "detector": None, "encoder": siglip, "encoder_size": 32}
    set_params(folder, {f"features.{key}": value for key, value in features.items()})
    set_params(folder, TINY | {"scst.epochs": 0, "knowledge.tagger": siglip, "lambda": 40})
    set_params(folder, {"xe.epochs": 20, "xe.patience": 20, "xe.learning_rate": 0.03})
    set_params(folder, {"knowledge.weighting": False})  # So that every photo gets tags.
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")  # METEOR takes ten seconds to load.
        for stage in STAGES:
            kgcap("stage", stage)
    return folder


@pytest.fixture
def project(tagged, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tagged, tmp_path / "copy"))


def captions(kgcap, *options):
    return [line.split("\t")[1] for line in kgcap("caption", *PHOTOS, *options).stdout.splitlines()]


def test_captions_name_their_tags_without_a_second_look(kgcap, project, monkeypatch):
    monkeypatch.delattr(matching, "VisionTower")
    written = captions(kgcap, "--explain", "why.html")
    assert written == [entry["caption"] for entry in read_json(paths.COCO_RESULTS)]
    for caption, tags in zip(written, read_json(paths.STATISTICS)["tags"], strict=True):
        assert any(tag[:-1] in caption for tag in tags)
    assert captions(kgcap, "--model", paths.BEST_MODEL, "--model", paths.model("xe")) == written
    assert "in the place of" in Path("why.html").read_text()
    assert "Knowledge boosted" in paths.REPORT.read_text()
    assert captions(kgcap, "--lambda", "0") == captions(kgcap, "--model", paths.model("xe"))

    monkeypatch.setenv("PATH", "")
    validation = ("--captions", paths.captions("val"), "--images", "data/demo/images", "--json")
    scores = json.loads(kgcap("evaluate", *validation, "--matcher", "none").stdout)
    assert scores["CIDEr"] == read_json(paths.METRICS)["val_CIDEr"] > 0


def test_a_habit_keeps_its_word_out_of_the_captions(kgcap, project):
    model = TrainedModel.load(paths.BEST_MODEL, torch.device("cpu"))
    word = next(w for w in " ".join(captions(kgcap)).split() if w in ("a", "the", "on"))
    never_seen = Habit((word, "unheard of"), np.float32(model.tag_set.background[:1] * 0), 1)
    replace(model, tag_set=replace(model.tag_set, habits=[never_seen])).save(Path("wary"))
    assert word not in " ".join(captions(kgcap, "--model", "wary")).split()


def test_lambda_and_concepts_change_only_the_inputs_of_evaluate(kgcap, project):
    def changed():
        before = {file.name: file.read_bytes() for file in paths.INPUTS.iterdir()}
        kgcap("stage", "check")
        return {name for name in before if (paths.INPUTS / name).read_bytes() != before[name]}

    shutil.copy(PHOTOS[0], "rex.jpg")
    Path("own.csv").write_text("name,examples\nRex,rex.jpg")
    set_params(Path(), {"lambda": 30, "knowledge.concepts": "own.csv"})
    assert changed() == {"evaluate"}
    shutil.copy(PHOTOS[1], "rex.jpg")
    assert changed() == {"evaluate"}
    for setting in ({"lambda": 20}, {"knowledge.reasoning": False}):
        set_params(Path(), setting)
        assert changed() == {"evaluate"}


def test_own_concepts_at_the_command_line_or_kept_in_the_model(kgcap, project, monkeypatch):
    Path("own.csv").write_text(f"name,kind,examples\nZorblax,horse,{PHOTOS[1]}")
    given = captions(kgcap, "--concepts", "own.csv")
    assert "Zorblax" in given[1]
    set_params(Path(), {"knowledge.concepts": "own.csv"})
    monkeypatch.setenv("PATH", "")
    kgcap("stage", "evaluate")
    Path("own.csv").rename("moved.csv")
    assert captions(kgcap) == given
    assert b"test-000" not in (paths.BEST_MODEL / "weights.safetensors").read_bytes()

    untagged = ("--model", paths.model("xe"), "--concepts", "moved.csv")
    assert "uses no tags" in kgcap("caption", *PHOTOS, *untagged, exit_code=1).stderr


def test_the_ablation_trains_once_and_scores_a_second_data_set(kgcap, project, capfd, monkeypatch):
    parts = studies._parts_of_tags(40, 3)
    assert list(parts) == ["no knowledge", "tags", "and weighting", "and ConceptNet"]
    del parts["and weighting"], parts["and ConceptNet"]  # Each row takes a while.
    monkeypatch.setattr(studies, "_parts_of_tags", lambda *_: parts)
    without_java(monkeypatch, Path(".git").resolve())
    shutil.copy(paths.captions("test"), "other.json")
    other = ("--also-on", "other.json", "data/demo/images")
    rows = json.loads(kgcap("study", "ablation", *other, "--json").stdout)
    assert [row["other_CIDEr"] for row in rows] == pytest.approx([row["CIDEr"] for row in rows])
    assert rows[0]["other_absent"] < rows[1]["other_absent"]
    assert capfd.readouterr().err.count("Running stage 'train-xe'") == 1
