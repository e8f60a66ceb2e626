"""DVC never calls a stage up to date, or records it, with inputs that it did not read."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from kgcap.pipeline.config import paths
from kgcap.pipeline.stages import conceptnet
from kgcap.training.updates import Updater
from projects import set_params, write_collection


def start_project(install, parent):
    """As the guide does."""
    files = ("--captions", "captions.csv", "--images", "photos")
    install.run(parent, "kgcap", "init", "my-model", "--preset", "best", *files)
    return parent / "my-model"


def test_the_file_that_is_watched_follows_git_and_experiments(install, folder):
    for name in "ab":
        (folder / f"{name}.txt").write_text(f"2 1\na 0.1\nthe 0.{ord(name)}\n")
    set_params(folder, {"embed.vectors": "a.txt"})
    for command in ("dvc repro embed", "git add .", "git commit --message run"):
        install.run(folder, *command.split())
    install.run(folder, "dvc", "exp", "run", "--name", "bb", "-S", "embed.vectors=b.txt", "embed")
    for command, edited in (("git checkout HEAD .", "a.txt"), ("dvc exp apply bb", "b.txt")):
        install.run(folder, *command.split())
        (folder / edited).write_text(f"2 1\na 0.{ord(edited[0])}\nthe 0.5\n")
        assert "embed" in install.stages_run(folder, "repro", "embed")


def test_photos_behind_a_link_or_an_absolute_path_are_watched_and_the_parent_can_move(
    install, tmp_path
):
    write_collection(parent := tmp_path / "parent")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (parent / "photos/linked").symlink_to(elsewhere)
    for name, colour in (("a.png", "red"), ("b.png", "blue")):
        Image.new("RGB", (9, 9), colour).save(elsewhere / name)
    with (parent / "captions.csv").open("a") as captions:
        captions.write(f"\nlinked/a.png,Red.\n{elsewhere}/b.png,Blue.\n")
    install.run(start_project(install, parent), "dvc", "repro", "prepare")

    project = parent.rename(tmp_path / "renamed") / "my-model"
    assert install.stages_run(project, "repro", "prepare") == {"check"}
    for name, colour in (("a.png", "green"), ("b.png", "yellow")):
        Image.new("RGB", (9, 9), colour).save(elsewhere / name)
        assert install.stages_run(project, "repro", "prepare") == {"check", "prepare"}

    (project / "../captions.csv").unlink()
    assert "change data.captions" in install.run(project, "dvc", "repro", succeeds=False)


def test_a_parameter_that_changes_during_training_fails_it_and_keeps_its_checkpoint(
    kgcap, project, monkeypatch
):
    def edited(*arguments):
        set_params(project, {"model.dropout": 0.4, "evaluate.beam_size": 9})
        return update(*arguments)

    shutil.rmtree(paths.CHECKPOINTS)
    monkeypatch.setenv("DVC_ROOT", str(project))
    with monkeypatch.context() as patch:
        update = Updater.__call__
        patch.setattr(Updater, "__call__", edited)
        assert "running, model.dropout changed" in kgcap("stage", "train-xe", exit_code=1).stderr
    set_params(project, {"model.dropout": 0.2})
    assert "Resuming after 2 epochs" in kgcap("stage", "train-xe").stderr


def test_a_file_that_changes_while_it_is_read_fails_the_stage(kgcap, project, monkeypatch):
    def edited(params):
        run(params)
        Path("own.csv").write_text(Path("own.csv").read_text() * 2)

    shutil.copy(paths.DEMO / "knowledge.csv", "own.csv")
    set_params(project, {"knowledge.source": "own.csv"})
    run = conceptnet.run
    monkeypatch.setattr(conceptnet, "run", edited)
    monkeypatch.setenv("DVC_ROOT", str(project))
    printed = kgcap("stage", "conceptnet", exit_code=1).stderr
    assert "the contents of knowledge.source changed" in printed


@pytest.mark.usefixtures("project")
def test_a_stage_records_what_it_reads_even_if_check_saw_something_else(kgcap):
    set_params(Path(), {"knowledge.objects": 1})
    kgcap("stage", "knowledge")
    assert '"knowledge.objects": 1' in (paths.INPUTS / "knowledge").read_text()
