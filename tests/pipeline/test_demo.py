"""The whole demo, as a user runs it in a checkout."""

import csv
import json
import os
import random
import re
import shutil
import signal
import time
from contextlib import chdir, suppress

import h5py
import numpy as np
import pytest

from kgcap import Captioner
from kgcap.pipeline.config import paths
from kgcap.pipeline.config.project import render_params, starting_params
from kgcap.storage.files import read_json
from projects import WORK_STAGES, Install, copy_checkout, outputs, set_params


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    checkout = copy_checkout(tmp_path_factory.mktemp("checkout"))
    # The working tree's params.yaml may hold an experiment.
    (checkout / "params.yaml").write_text(render_params(starting_params(checkout, "demo")))
    install = Install.create(tmp_path_factory.mktemp("venv"), "--editable", checkout)
    assert install.stages_run(checkout, "repro") == {"check", "fingerprint", *WORK_STAGES}
    return install, checkout


def test_a_second_repro_only_checks(demo):
    install, checkout = demo
    assert install.stages_run(checkout, "repro") == {"check"}
    untracked = install.run(checkout, "git", "ls-files", "--others", "--exclude-standard")
    assert untracked.split() == ["dvc.lock", "results/metrics.json"]


def test_the_detector_names_most_scenes_objects(demo):
    _, checkout = demo
    objects = read_json(checkout / paths.objects("train"))
    scenes = read_json(checkout / "data/demo/captions.json")["images"][: len(objects)]
    named = [
        set(objects[s["filename"]]) & set(s["sentences"][0]["raw"][:-1].split()) for s in scenes
    ]
    assert np.mean([bool(names) for names in named]) > 0.8


def test_the_model_learns_far_more_than_on_shuffled_features(demo, kgcap, tmp_path):
    _, checkout = demo
    shutil.copytree(checkout / "data", tmp_path / "data")
    shutil.copy(checkout / "params.yaml", tmp_path)
    set_params(tmp_path, {"scst.epochs": 0})
    for split in ("train", "val", "test"):
        (tmp_path / paths.features(split)).chmod(0o644)
        with h5py.File(tmp_path / paths.features(split), "r+") as file:
            order = np.random.default_rng(0).permutation(len(file["names"]))
            for key in ("features", "boxes", "classes", "scores"):
                file[key][:] = file[key][:][order]
    with chdir(tmp_path):
        for stage in ("knowledge", "train-xe", "train-scst", "evaluate"):
            kgcap("stage", stage)
    real, shuffled = (read_json(f / "results/test/xe-scores.json") for f in (checkout, tmp_path))
    print(f"CIDEr {real['CIDEr']:.3f}, and {shuffled['CIDEr']:.3f} on shuffled features")
    assert real["CIDEr"] > 4 and real["CIDEr"] > 3 * shuffled["CIDEr"]


def test_the_model_alone_gives_the_captions_that_evaluate_gave(demo, tmp_path):
    _, checkout = demo
    evaluated = read_json(checkout / paths.COCO_RESULTS)
    captioner = Captioner.load(shutil.copytree(checkout / "results/model", tmp_path / "model"))
    captions = captioner.caption(checkout / "data/demo/images" / e["image_id"] for e in evaluated)
    assert captions == [entry["caption"] for entry in evaluated] and len(set(captions)) > 20


def test_dvc_shows_the_metrics_and_the_curves(demo):
    install, checkout = demo
    shown = json.loads(install.run(checkout, "dvc", "metrics", "show", "--json"))[""]["data"]
    assert len(shown) == 3 and all("CIDEr" in file["data"] for file in shown.values())
    plots = install.run(checkout, "dvc", "plots", "show", "--json")
    assert "xe/plots/metrics/val_CIDEr.tsv" in plots and "sampled_reward.tsv" in plots
    with (checkout / "results/curves/scst/plots/metrics/sampled_reward.tsv").open() as file:
        assert [row["step"] for row in csv.DictReader(file, delimiter="\t")] == ["1", "2", "3"]


def kill_in(process, stages, seconds):
    """Kill DVC and its stage so long after one of `stages` starts. False if DVC ends first."""
    printed = ""
    for line in process.stdout:
        printed += line
        if stages.intersection(re.findall(r"Running stage '(.+)'", line)):
            time.sleep(seconds)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            break
    printed += process.communicate()[0]
    assert process.returncode in (0, -signal.SIGKILL), printed[-3000:]
    return process.returncode != 0


def test_twenty_kills_end_with_the_unbroken_runs_bytes(demo, tmp_path):
    install, checkout = demo
    install.run(tmp_path, "kgcap", "init", ".")
    rng, long_stages = random.Random(0), ("features@train", "train-xe", "train-scst")
    aims = sorted([*long_stages * 3, *rng.choices(WORK_STAGES, k=11)], key=WORK_STAGES.index)
    for aim in aims:
        seconds = rng.uniform(0, 12 if aim in long_stages else 3)
        from_there = set(WORK_STAGES[WORK_STAGES.index(aim) :])
        while not kill_in(install.start(tmp_path, "dvc", "repro"), from_there, seconds):
            # A quick machine got to the end. Give it work again, and less time.
            (tmp_path / paths.REPORT).unlink()
            shutil.rmtree(tmp_path / ".dvc/cache")
            seconds /= 2
    install.run(tmp_path, "dvc", "repro")
    broken, unbroken = outputs(tmp_path), outputs(checkout)
    assert [name for name in broken | unbroken if broken.get(name) != unbroken.get(name)] == []
    assert install.stale_stages(tmp_path) == set()


def test_a_stage_run_by_hand_leaves_nothing_to_rerun(demo):
    install, checkout = demo
    install.run(checkout, "kgcap", "stage", "features", "--split", "val")
    assert install.stale_stages(checkout) == set()


def test_an_edit_in_the_checkout_is_noticed(demo):
    install, checkout = demo
    with (checkout / "kgcap/training/xe.py").open("a") as source:
        source.write("EDITED = True\n")
    assert install.stale_stages(checkout) == {"train-xe"}
