"""Remotes, clones, and experiments in temporary copies of a project."""

import csv
import json
import os
import shutil
import signal
import time

import pytest

from kgcap.pipeline.config import paths
from kgcap.pipeline.config.loading import load_params
from kgcap.pipeline.config.presets import PRESETS
from kgcap.storage.files import read_json
from projects import outputs, set_params, without_java

TEXT_STAGES = {"check", "fingerprint", "demo", "prepare", "translate", "tokenize", "tfidf"}


@pytest.fixture
def here(install, folder, monkeypatch):
    """That project as the working directory."""
    without_java(monkeypatch, folder / ".git")
    monkeypatch.setenv("PATH", str(install.prefix / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(folder)
    return folder


def results(project):
    """What a study must leave alone."""
    own = {name: content for name, content in outputs(project).items() if "results" in name}
    kept = {name: content for name, content in own.items() if "studies" not in name}
    return kept | {"params.yaml": (project / paths.PARAMS).read_bytes()}


def test_no_caption_or_photo_is_pushed_and_a_clone_needs_no_training(install, folder, tmp_path):
    install.run(folder, "dvc", "remote", "add", "--default", "local", tmp_path / "remote")
    for command in ("git add .", "git commit --message run", "dvc push --run-cache"):
        install.run(folder, *command.split())
    pushed = [file.read_bytes() for file in (tmp_path / "remote").rglob("*") if file.is_file()]
    caption = read_json(folder / paths.captions("test"))["annotations"][0]["caption"].encode()
    ids = [(folder / file).read_bytes() for file in (paths.tokens("train"), paths.NGRAM_WEIGHTS)]
    for private in (caption, b"data:image/jpeg", b"JFIF", *ids):
        assert not any(private in content for content in pushed)

    install.run(tmp_path, "git", "clone", folder, clone := tmp_path / "clone")
    install.run(clone, "dvc", "pull")
    assert install.stages_run(clone, "repro") == {*TEXT_STAGES, "report"}
    assert outputs(clone) == outputs(folder)
    assert install.run(clone, "git", "status", "--short") == ""


def test_a_queued_experiment_finds_the_data_and_reuses_the_features(install, folder):
    shutil.copytree(folder / paths.DEMO, folder / "data/own")
    own = {"data.captions": "data/own/captions.json", "data.images": "data/own/images"}
    set_params(folder, own | {"knowledge.source": "data/own/knowledge.csv"})
    before = outputs(folder)
    queue = ("dvc", "exp", "run", "--queue", "-S", "features.batch_size=3", "features@val")
    install.run(folder, *queue)
    assert "val: extracting 0 of 3 photos" in install.run(folder, "dvc", "exp", "run", "--run-all")
    assert outputs(folder) == before


def test_the_study_of_units(install, here, kgcap, monkeypatch, capfd):
    changes = ("-S", "text.language=zh", "-S", "scst.epochs=0")
    install.run(here, "dvc", "exp", "run", "--name", "units-rnn-char", *changes)
    before, metrics = results(here), read_json(paths.METRICS)
    small_rnn = load_params(paths.PARAMS).model_dump(by_alias=True)
    small_rnn["model"]["architecture"] = "rnn"
    monkeypatch.setitem(PRESETS, "flickr30k-zh", small_rnn)

    table = [line.split()[:4] for line in kgcap("study", "units").stdout.splitlines()[1:]]
    units = ("word", "char")
    assert table == [[m, t, "xe", s] for s in units for m in ("lstm", "rnn") for t in units]
    assert read_json(paths.study("units"))[0]["CIDEr"] == metrics["CIDEr"]
    printed = capfd.readouterr().err
    assert printed.count("Running stage 'train-xe'") == 3 and "Running stage 'feat" not in printed
    assert "units-rnn-char-2" in install.run(here, "dvc", "exp", "list")
    assert results(here) == before and not install.stale_stages(here)


def test_studies_share_their_runs_and_leave_no_result_in_a_project_that_had_none(
    install, here, kgcap, capfd
):
    own = read_json(paths.test_scores("xe"))["CIDEr"]
    set_params(here, {"scst.epochs": 0})
    shutil.rmtree("results")
    paths.DVC_LOCK.unlink()
    before = results(here)
    rows = json.loads(kgcap("study", "lambda", "--value", "30", "--seeds", "2", "--json").stdout)
    assert [(row["lambda"], row["seeds"]) for row in rows] == [("0", 2), ("30", 2)]
    assert rows[1]["gain"]["gain"] == pytest.approx(rows[1]["CIDEr"] - rows[0]["CIDEr"])
    assert rows[1]["gain"]["low"] < rows[1]["gain"]["high"]
    names = [f"lambda-{weight}-seed-1" for weight in (0, 30)]
    plain, guided = csv.DictReader(kgcap("compare", *names, "--format", "csv").stdout.splitlines())
    assert (plain["gain"], guided["changes"]) == ("", "lambda=30.0")
    gain = float(guided["val_CIDEr"]) - float(plain["val_CIDEr"])
    assert float(guided["val_gain"]) == pytest.approx(gain, abs=2e-3)
    assert kgcap("compare").stdout.count("| lambda-") == 4
    for absent in ("lambda-9", "HEAD", "workspace"):
        assert "not a run that has been evaluated" in kgcap("compare", absent, exit_code=1).stderr
    capfd.readouterr()

    assert "both, whole sentence" in kgcap("study", "ablation").stdout
    assert {row["ablation"]: row["CIDEr"] for row in read_json(paths.study("ablation"))}[
        "both"
    ] == own
    printed = capfd.readouterr().err
    assert printed.count("Running stage 'train-xe'") == 3 and "Running stage 'feat" not in printed
    assert all(paths.study(name).with_suffix(".svg").exists() for name in ("ablation", "lambda"))
    assert results(here) == before


def test_a_study_that_is_terminated_stops_its_training_and_leaves_the_project_alone(install, here):
    before, study = results(here), install.start(here, "kgcap", "study", "ablation")
    assert any("Running stage 'train-xe'" in line for line in study.stdout)
    time.sleep(1)
    study.send_signal(signal.SIGTERM)
    assert "Running stage" not in study.communicate()[0] and study.returncode == 1
    assert results(here) == before
