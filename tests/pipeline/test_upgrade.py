"""Projects that earlier releases made.

Each archive in released/ is a tiny demo after `dvc repro`, without its report and checkpoints.
"""

import subprocess
import tarfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from kgcap import Captioner
from kgcap.pipeline.config import paths
from kgcap.pipeline.config.declarations import STAGES_VERSION, stages_template
from kgcap.pipeline.runner.merging import merge_changes
from kgcap.storage.files import read_json
from projects import set_params, without_java

releases = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
OWN_STAGE = """
  count:  # Mine.
    cmd: cat data/captions/test.json data/captions/mine.txt | wc -c > count.txt
    deps: [data/captions/test.json]
    outs: [count.txt]
"""


@pytest.fixture
def old(release, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("released") / f"{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="tar")
    monkeypatch.chdir(tmp_path)
    for command in ("init", "config user.name t", "config user.email t@t", "add .", "commit -m t"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    without_java(monkeypatch, tmp_path / ".git")
    return tmp_path


@releases
def test_its_model_and_features_give_the_captions_that_they_gave(kgcap, old):
    evaluated = read_json(paths.COCO_RESULTS)
    photos = [paths.DEMO / "images" / entry["image_id"] for entry in evaluated]
    assert Captioner.load(paths.BEST_MODEL).caption(photos) == [e["caption"] for e in evaluated]

    assert "Run `kgcap upgrade`" in kgcap("stage", "evaluate", exit_code=1).stderr
    before = read_json(paths.METRICS)
    kgcap("upgrade")
    assert paths.STAGES.read_text() == stages_template(STAGES_VERSION, has_demo=True)
    assert {path.name for path in Path("data").iterdir()} - {"cache"} == {"demo", "kgcap"}
    kgcap("stage", "evaluate")
    assert read_json(paths.COCO_RESULTS) == evaluated
    assert read_json(paths.METRICS)["CIDEr"] == before["CIDEr"]
    assert "up to date" in kgcap("upgrade").stderr


@releases
def test_it_runs_with_the_users_edits_and_files(install, old, release):
    edited = paths.STAGES.read_text().replace("stage tfidf", "stage tfidf && touch hooked")
    paths.STAGES.write_text(edited.replace("\nmetrics:", f"{OWN_STAGE}\nmetrics:"))
    Path("data/captions/mine.txt").write_text("mine")
    weights = (paths.BEST_MODEL / "weights.safetensors").read_bytes()

    assert "count now reads from data/kgcap" in install.run(old, "kgcap", "upgrade")
    install.run(old, "dvc", "checkout", "evaluate")
    assert (paths.BEST_MODEL / "weights.safetensors").read_bytes() == weights
    printed = install.run(old, "dvc", "repro")
    assert ("train: extracting 0 of 6" in printed) == (release == "0.2.0")  # 0.1.0 saved none.
    assert paths.REPORT.exists() and Path("hooked").exists()
    assert int(Path("count.txt").read_text()) == paths.captions("test").stat().st_size + 4
    assert "# Mine." in paths.STAGES.read_text()


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_stage_that_writes_the_captions_still_runs_first(kgcap, old):
    own = "  scrape:\n    cmd: ./scrape\n    outs: [scraped]\n"
    paths.STAGES.write_text(paths.STAGES.read_text().replace("\nmetrics:", f"{own}\nmetrics:"))
    set_params(old, {"data.captions": "scraped/captions.csv", "model.length_penalty": 0.7})
    kgcap("upgrade")
    assert YAML().load(paths.STAGES)["stages"]["check"]["deps"] == ["scraped/captions.csv"]
    params = YAML().load(paths.PARAMS)
    assert params["evaluate"]["length_penalty"] == 0.7 and "length_penalty" not in params["model"]


@pytest.mark.parametrize(
    ("edited", "merged", "conflicts"),
    [
        ("{a: 1, b: [x, y], c: 1}", "{a: 2, b: [x, z], d: 1}", []),
        ("{a: 1, b: [y, own], c: 1, e: 5}", "{a: 2, b: [own, z], d: 1, e: 5}", []),
        ("{a: 7, b: [x, y], c: 7}", "{a: 7, b: [x, z], c: 7, d: 1}", ["s.a", "s.c"]),
        ("{b: [x, y]}", "{b: [x, z], d: 1}", ["s.a"]),
    ],
)
def test_the_users_changes_and_kgcaps_are_both_kept(edited, merged, conflicts):
    texts = (edited, "{a: 1, b: [x, y], c: 1}", "{a: 2, b: [x, z], d: 1}", merged)
    own, old, new, expected = ({"s": YAML().load(text)} for text in texts)
    assert merge_changes(own, old, new) == conflicts and own == expected
