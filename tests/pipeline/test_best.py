"""The best preset, with tiny pretrained models in place of its own."""

import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from PIL import Image

from kgcap.data.seen import SEEN
from kgcap.models.folder import TAGS
from kgcap.pipeline.config import paths
from kgcap.pipeline.stages import STAGES
from kgcap.storage.arrays import read_arrays
from kgcap.storage.files import read_json
from kgcap.training import loop
from kgcap.training.updates import Updater
from projects import set_params, write_collection
from tiny_vlm import save_siglip, save_vlm

FILES = ("--captions", "captions.csv", "--images", "photos")
OWN_STAGES = [stage for stage in STAGES if stage != "demo"]


@pytest.fixture(scope="module")
def trained(kgcap, tmp_path_factory):
    folder = tmp_path_factory.mktemp("best")
    write_collection(folder, 31)
    with chdir(folder):
        kgcap("init", "model", *FILES)
    smaller = {
        "features.encoder": save_vlm(folder / "vlm"),
        "evaluate.reranker": save_siglip(folder / "siglip"),
        "knowledge.tagger": str(folder / "siglip"),
    }
    longer = {"xe.epochs": 25, "xe.patience": 25, "xe.learning_rate": 0.01, "scst.epochs": 1}
    set_params(folder / "model", smaller | longer | {"model.max_length": 40})
    with chdir(folder / "model"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")  # METEOR takes ten seconds to load.
        printed = {stage: kgcap("stage", stage) for stage in OWN_STAGES}
    return folder, printed


@pytest.fixture
def project(trained, tmp_path, monkeypatch):
    shutil.copytree(trained[0], tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy/model")


def test_it_writes_sentences_as_the_user_does_and_captions_alone(kgcap, project):
    evaluated = read_json(paths.COCO_RESULTS)
    assert all(entry["caption"].startswith("A private caption of") for entry in evaluated)
    photos = [f"../photos/{entry['image_id']}" for entry in evaluated]
    printed = kgcap("caption", *photos, "--explain", "why.html").stdout
    assert [line.split("\t")[1] for line in printed.splitlines()] == [
        entry["caption"] for entry in evaluated
    ]
    assert ">private<" in Path("why.html").read_text()
    stored = read_arrays(paths.BEST_MODEL / "weights.safetensors")
    assert all("lora_" in name for name in stored.keys() - {SEEN} if not name.startswith(TAGS))


def test_the_terminal_and_the_report_open_with_the_verdict(trained):
    folder, printed = trained
    statistics = read_json(folder / "model" / paths.STATISTICS)
    headline, evidence = statistics["verdict"]["headline"], statistics["evidence"]
    assert printed["evaluate"].stdout.startswith(headline) and headline in printed["report"].stderr
    assert headline in (folder / "model" / paths.REPORT).read_text().split("<h2>")[0]
    assert evidence["cider"] == read_json(folder / "model" / paths.METRICS)["CIDEr"]
    assert evidence["untuned"]["cider"] == 0 and evidence["person"] is None


def test_a_stopped_run_ends_with_the_same_weights(kgcap, project, monkeypatch):
    weights, update, calls = paths.model("xe") / "weights.safetensors", Updater.__call__, []

    def stop_once(*arguments):
        calls.append(1)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return update(*arguments)

    set_params(Path(), {"xe.epochs": 2})
    kgcap("stage", "train-xe")
    unbroken = weights.read_bytes()
    shutil.rmtree(paths.CHECKPOINTS)
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(Updater, "__call__", stop_once)
    kgcap("stage", "train-xe", exit_code=1)
    kgcap("stage", "train-xe")
    assert weights.read_bytes() == unbroken and len(calls) == 9


def test_two_processes_train_the_model_of_one(kgcap, project, monkeypatch):
    def losses():
        return [float(line.split()[1]) for line in curve.read_text().splitlines()[1:]]

    curve = Path("results/curves/xe/plots/metrics/loss.tsv")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    set_params(Path(), {"xe.epochs": 1, "xe.learning_rate": 1e-3})
    kgcap("stage", "train-xe")
    alone = losses()
    set_params(Path(), {"compute.processes": 2})
    subprocess.run([sys.executable, "-m", "kgcap.pipeline", "stage", "train-xe"], check=True)
    assert losses() == pytest.approx(alone, rel=0.01)


def test_going_on_starts_from_its_weights_and_never_tests_on_its_photos(kgcap, project, tmp_path):
    earlier = Path("results/model").resolve()
    trained_on = {f"copy-{name}.jpg" for name in read_json(paths.photos("train"))}
    write_collection(more := tmp_path / "more", 60)
    for photo in list((more / "photos").iterdir()):
        Image.open(photo).resize((48, 40)).save(photo.with_name(f"copy-{photo.name}.jpg"))
    rows = [f"copy-{number}.png.jpg,Another caption." for number in range(60)]
    (more / "captions.csv").write_text("\n".join(["image,caption", *rows]))

    with chdir(more):
        kgcap("init", "next", *FILES, "--from", earlier)
    with chdir(more / "next"):
        set_params(Path(), {"xe.epochs": 1, "xe.learning_rate": 1e-12})
        for stage in OWN_STAGES[: OWN_STAGES.index("train-scst")]:
            kgcap("stage", stage)
        assert trained_on <= read_json(paths.photos("train")).keys()
        old, new = (read_arrays(m / "weights.safetensors") for m in (earlier, paths.model("xe")))
        assert set(map(tuple, old.pop(SEEN))) < set(map(tuple, new[SEEN]))
        adapters = [name for name in old if not name.startswith(TAGS)]
        assert all(new[name] == pytest.approx(old[name], abs=1e-6) for name in adapters)

        set_params(Path(), {"model.options": {"rank": 4}})
        assert "was trained with rank 16" in kgcap("stage", "train-xe", exit_code=1).stderr
        set_params(Path(), {"model.start_from": "results/model"})
        assert "would replace" in kgcap("stage", "check", exit_code=1).stderr
