"""Files from different runs are refused, and the message says what differs."""

import shutil
from pathlib import Path

import pytest

from kgcap.pipeline.config import paths
from projects import set_params

pytestmark = pytest.mark.usefixtures("project")
FEWER_WORDS = {"text.vocabulary_size": 10}


@pytest.mark.parametrize(
    ("changes", "rerun", "refusing", "message"),
    [
        (FEWER_WORDS, ["tokenize"], "train-xe", "embeddings.safetensors was made from another voc"),
        (FEWER_WORDS, ["tokenize", "embed"], "train-xe", "word-weights.safetensors was made from"),
        (FEWER_WORDS, ["tokenize"], "train-scst", "train.safetensors was made from another voc"),
        (FEWER_WORDS, ["tokenize", "tfidf"], "train-scst", "ngram-weights.safetensors was made"),
        ({"model.width": 8}, [], "train-xe", "is 16 wide, and model.width is 8"),
        ({"features.regions": 9}, ["features --split val"], "train-xe", "features.regions 9, and"),
        ({"features.encoder_size": 56}, ["features --split test"], "evaluate", "encoder_size 56"),
    ],
)
def test_a_stage_that_was_left_out(kgcap, monkeypatch, changes, rerun, refusing, message):
    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    set_params(Path(), changes)
    for stage in rerun:
        kgcap("stage", *stage.split())
    assert message in kgcap("stage", refusing, exit_code=1).stderr


def test_as_many_photos_but_other_ones(kgcap):
    for path in (paths.features, paths.objects):
        path("test").replace(path("val"))
    printed = kgcap("stage", "train-xe", exit_code=1).stderr
    assert "val.safetensors was made from another list of photos" in printed


@pytest.mark.parametrize("file", ["weights.safetensors", "vocabulary.json", "knowledge.json"])
def test_a_file_of_another_model(kgcap, file):
    foreign = paths.model("scst") / file
    if foreign.suffix == ".json":
        foreign.write_text(foreign.read_text().replace('"grass"', '"lawn"'))
    shutil.copy(foreign, paths.model("xe"))
    printed = kgcap("caption", "data", "--model", paths.model("xe"), exit_code=1).stderr
    assert f"model.json is from another run than {file}" in printed
