import os
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from kgcap.files import read_json
from kgcap.pipeline.cli import STAGES
from kgcap.pipeline.params import load_params
from support import real_data


def test_a_project_for_ones_own_files(kgcap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p/photos").mkdir(parents=True)
    Path('a "b": #c.txt').touch()
    result = kgcap("init", "p", "--captions", 'a "b": #c.txt', "--images", "p/photos")
    params = load_params(Path("p/params.yaml"))
    assert (params.data.captions, params.data.images) == (
        tmp_path / 'a "b": #c.txt',
        Path("photos"),
    )
    assert params.knowledge_weight == 0 and "lambda is 0" in result.stderr
    stages = YAML(typ="safe").load(Path("p/dvc.yaml"))["stages"]
    assert list(stages) == [stage for stage in STAGES if stage != "demo"]
    assert "demo" not in Path("p/dvc.yaml").read_text()


def test_nothing_is_overwritten(kgcap, tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    assert "already holds params.yaml" in kgcap("init", tmp_path, exit_code=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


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
    sizes = [len(read_json(Path(f"data/photos/{s}.json"))) for s in ("train", "val", "test")]
    assert sizes == [6000, 1000, 1000]
