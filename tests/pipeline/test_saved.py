"""Stages that were stopped, or are given more photos, do only what is left."""

import errno
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from filelock import FileLock

from kgcap.features.store import RegionFile, RegionWriter
from kgcap.pipeline.config import paths
from kgcap.pipeline.runner import resume as saved
from kgcap.pipeline.stages import STAGES
from kgcap.pipeline.stages.shared.curves import read_curve
from kgcap.storage.files import read_json, write_json
from kgcap.training.updates import Updater
from kgcap.vision.extraction import Extractor
from projects import outputs, set_params

pytestmark = pytest.mark.usefixtures("project")
TRAIN_FEATURES = ("stage", "features", "--split", "train")
FAULTS = pytest.mark.parametrize(
    ("fault", "message"),
    [(KeyboardInterrupt(), "Aborted"), (OSError(errno.ENOSPC, "No space"), "The disk is full")],
)


def fail_once(monkeypatch, owner, method, call, fault):
    original, calls = getattr(owner, method), count(1)

    def failing(*arguments):
        result = original(*arguments)
        if next(calls) == call:
            raise fault
        return result

    monkeypatch.setattr(owner, method, failing)


@FAULTS
def test_features_go_on_from_the_last_finished_batch(kgcap, monkeypatch, fault, message):
    set_params(Path(), {"features.batch_size": 3})
    shutil.rmtree("data/cache")
    kgcap(*TRAIN_FEATURES)
    unbroken = paths.features("train").read_bytes()
    shutil.rmtree("data/cache")
    paths.features("train").unlink()

    fail_once(monkeypatch, RegionWriter, "write", 2, fault)
    assert message in kgcap(*TRAIN_FEATURES, exit_code=1).stderr
    assert not paths.features("train").exists()
    with next(paths.SAVED_FEATURES.glob("*.journal")).open("a") as journal:
        journal.write('[[3, "cut sh')
    assert "extracting 5 of 8 photos" in kgcap(*TRAIN_FEATURES).stderr
    assert paths.features("train").read_bytes() == unbroken


def test_only_added_and_changed_photos_are_extracted(kgcap, monkeypatch):
    set_params(Path(), {"demo.train": 18})
    kgcap("stage", "demo")
    captions = read_json(Path("data/demo/captions.json"))
    captions["images"][-1]["split"] = "train"  # From test, and so to the first row.
    write_json(Path("data/demo/captions.json"), captions)
    with Path("data/demo/images/train-0002.jpg").open("ab") as changed:
        changed.write(b" ")
    kgcap("stage", "prepare")
    extracted, extract = [], Extractor.__call__
    monkeypatch.setattr(
        Extractor, "__call__", lambda s, p: extracted.extend(p[min(p)]) or extract(s, p)
    )
    kgcap(*TRAIN_FEATURES)
    assert len(extracted) == 10 + 1

    paths.features("train").rename("reused.h5")
    shutil.rmtree("data/cache")
    kgcap(*TRAIN_FEATURES)
    with RegionFile(Path("reused.h5")) as reused, RegionFile(paths.features("train")) as anew:
        assert reused.names == anew.names and len(anew.names) == 19
        assert reused.features(range(19)) == pytest.approx(anew.features(range(19)), abs=1e-2)


def test_a_drive_without_hard_links(kgcap, tiny_run, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    paths.features("train").unlink()
    kgcap(*TRAIN_FEATURES)
    assert outputs(Path()) == outputs(tiny_run)


@FAULTS
def test_training_goes_on_from_its_checkpoint(kgcap, tiny_run, monkeypatch, fault, message):
    for folder in (paths.CHECKPOINTS, paths.model("xe")):
        shutil.rmtree(folder)
    fail_once(monkeypatch, Updater, "__call__", 2, fault)
    assert message in kgcap("stage", "train-xe", exit_code=1).stderr
    assert not paths.model("xe").exists()
    assert "Resuming after 1 epochs" in kgcap("stage", "train-xe").stderr
    assert outputs(Path()) == outputs(tiny_run)


def test_a_checkpoint_serves_only_the_same_parameters_inputs_and_code(kgcap, monkeypatch):
    def resumes():
        return "Resuming" in kgcap("stage", "train-xe").stderr

    set_params(Path(), {"lambda": 0.3})
    assert not resumes()
    set_params(Path(), {"lambda": 0.2, "evaluate.beam_size": 9})
    assert resumes()
    write_json(paths.objects("val"), {name: [] for name in read_json(paths.objects("val"))})
    assert not resumes()
    monkeypatch.setattr(saved, "code_digests", lambda _module: {"an": "edit"})
    assert not resumes()
    assert len(list(paths.CHECKPOINTS.glob("xe-*"))) == 2


def test_scst_starts_with_its_own_learning_rate():
    assert [read_curve(phase, "learning_rate")[1] for phase in ("xe", "scst")] == [2e-3, 1e-4]


def test_no_stage_writes_through_a_link_into_dvcs_cache(kgcap, monkeypatch):
    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    before = outputs(Path())
    for name in before:
        os.renames(name, cached := Path("cache", name))
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).hardlink_to(cached)
    set_params(Path(), {"seed": 1, "demo.train": 9, "demo.test": 4, "text.vocabulary_size": 10})
    for stage in STAGES:
        kgcap("stage", stage)
    assert outputs(Path("cache")) == before != outputs(Path())


def test_a_stage_waits_for_one_that_outlived_dvc():
    command = [sys.executable, "-m", "kgcap.pipeline", "stage", "prepare"]
    with FileLock("data/kgcap/locks/prepare"):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "Waiting" in second.stderr.readline()
    assert "train: 8 photos" in second.communicate()[1]
