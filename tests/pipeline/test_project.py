import os
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from kgcap.pipeline.config import paths
from kgcap.pipeline.config.declarations import TEMPLATES
from kgcap.pipeline.config.loading import load_params
from kgcap.pipeline.config.presets import PRESETS
from kgcap.pipeline.stages import STAGES
from kgcap.storage.files import read_json
from support import CHECKOUT, real_data


def test_a_project_for_ones_own_files(kgcap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p/photos").mkdir(parents=True)
    Path('a "b": #c.txt').write_text("a.jpg#0\tA dog .\na.jpg#1\tA sign says 狗 .")
    result = kgcap("init", "p", "--captions", 'a "b": #c.txt', "--images", "p/photos")
    params = load_params(Path("p/params.yaml"))
    assert (params.data.captions, params.data.images) == (
        Path('../a "b": #c.txt'),
        Path("photos"),
    )
    assert params.model.architecture == "vlm" and "2 captions in English" in result.stderr
    assert "is `best`" in result.stderr and "minutes" in result.stderr
    stages = YAML(typ="safe").load(Path("p/dvc.yaml"))["stages"]
    assert list(stages) == [stage for stage in STAGES if stage != "demo"]
    assert "demo" not in Path("p/dvc.yaml").read_text()


@pytest.mark.parametrize(
    ("caption", "options", "expected"),
    [
        ("一只狗", [], ("zh", "grid", PRESETS["fast"]["lambda"])),
        ("一只狗", ["--preset", "detector"], ("zh", "detr", 0)),
        ("A dog.", ["--preset", "fast"], ("en", "grid", PRESETS["fast"]["lambda"])),
        ("A dog.", ["--knowledge", "c.csv"], ("en", "detr", 0.2)),
    ],
)
def test_the_settings_suit_the_captions(kgcap, tmp_path, monkeypatch, caption, options, expected):
    monkeypatch.chdir(tmp_path)
    Path("c.csv").write_text(f"image,caption\na.jpg,{caption}", "utf-8")
    kgcap("init", "p", "--captions", "c.csv", "--images", ".", *options)
    p = load_params(Path("p/params.yaml"))
    assert (p.text.language, p.features.backend, p.knowledge_weight) == expected


@pytest.mark.parametrize(("caption", "penalty"), [("A cat", 4), ("On the mat, on the left", 0)])
def test_repeats_cost_nothing_if_the_captions_have_them(kgcap, tmp_path, caption, penalty):
    (tmp_path / "c.txt").write_text(f"a.jpg#0 {caption}")
    kgcap("init", tmp_path / "p", "--captions", tmp_path / "c.txt", "--images", tmp_path)
    assert load_params(tmp_path / "p/params.yaml").evaluate.repeat_penalty == penalty


def test_no_project_is_made_from_captions_that_cannot_be_read(kgcap, tmp_path):
    (tmp_path / "c.json").write_text("{")
    files = ("--captions", tmp_path / "c.json", "--images", tmp_path)
    assert "c.json" in kgcap("init", tmp_path / "p", *files, exit_code=1).stderr
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize("name", ["params.yaml", "dvc.lock", "results/model/model.json"])
def test_nothing_is_overwritten(kgcap, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert f"already holds {name}" in kgcap("init", tmp_path, exit_code=1).stderr
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.parametrize(
    ("template", "own"),
    [("stages.yaml", "dvc.yaml"), ("dvc-config", ".dvc/config"), ("dvcignore", ".dvcignore")],
)
def test_templates_are_plain_copies_of_the_checkouts_files(template, own):
    """A source zip would turn a symbolic link into a file that holds its target's name."""
    assert not (TEMPLATES / template).is_symlink()
    assert (TEMPLATES / template).read_text() == (CHECKOUT / own).read_text()


def test_the_first_commit_needs_no_git_identity(kgcap, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    kgcap("init", tmp_path)
    committed = subprocess.check_output(["git", "ls-tree", "--name-only", "HEAD"], cwd=tmp_path)
    assert committed.split() == [b".dvc", b".dvcignore", b".gitignore", b"dvc.yaml", b"params.yaml"]


def test_the_flickr8k_preset_finds_the_official_splits(kgcap, tmp_path, monkeypatch):
    folder = real_data("flickr8k")
    files = ("--captions", folder / "Flickr8k.token.txt", "--images", folder / "images")
    kgcap("init", tmp_path, "--preset", "flickr8k", *files)
    monkeypatch.chdir(tmp_path)
    kgcap("stage", "prepare")
    sizes = [len(read_json(paths.photos(s))) for s in ("train", "val", "test")]
    assert sizes == [6000, 1000, 1000]
