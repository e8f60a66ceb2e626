"""No file that kgcap did not write is deleted or overwritten, wherever the user keeps it."""

import shutil
from pathlib import Path

import pytest

from kgcap.pipeline.config import paths
from kgcap.pipeline.config.declarations import declarations, output_files
from kgcap.pipeline.stages import STAGES
from projects import write_collection

OUTPUTS = [out for stage in declarations().values() for out in stage.outs]


def plant(project):
    """A file beside every output, inside each that is a folder, and where 0.2.0 kept its own."""
    folders = {folder for out in OUTPUTS for folder in (*out.parents, out) if not folder.suffix}
    names = [folder / "notes.txt" for folder in folders]
    names += ["data/captions/train.json", "data/features/train.h5", "data/photos/val.json"]
    names += [f"data/cache/features/train-{n}.h5" for n in "abc"]
    names += [f"data/cache/checkpoints/xe-{n}.pt" for n in "abc"]
    for name in names:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("mine")
    return [project / name for name in names]


def lost(files):
    return [file for file in files if not (file.exists() and file.read_text() == "mine")]


def test_dvc_deletes_only_single_files():
    """Before a stage it deletes all outputs that do not persist, and an experiment all cached."""
    persistent = [out for stage in declarations().values() for out in stage.persistent]
    assert [out for out in OUTPUTS if out not in persistent and out not in output_files()] == []


def test_files_among_the_outputs_outlive_an_experiment_that_reruns_every_stage(install, folder):
    planted = plant(folder)
    ran = install.stages_run(folder, "exp", "run", "--force", "-S", "scst.epochs=0")
    assert {name.partition("@")[0] for name in ran} == set(STAGES)
    assert lost(planted) == []
    assert "ERROR" not in install.run(folder, "dvc", "plots", "show")


def test_a_file_in_an_outputs_place_stops_the_run_before_dvc_deletes_it(install, folder):
    own = [folder / name for name in (paths.METRICS, paths.REPORT, paths.features("val"))]
    for file in own:
        file.unlink()
        file.write_text("mine")
    printed = install.run(folder, "dvc", "repro", succeeds=False)
    assert all(str(file.relative_to(folder)) in printed for file in own) and lost(own) == []


@pytest.mark.parametrize(
    ("stage", "output"),
    [
        ("demo", paths.DEMO / "images/val-0001.jpg"),
        ("prepare", paths.captions("train")),
        ("train-xe", paths.model("xe") / "model.json"),
        ("train-scst", paths.curves("scst") / "metrics.json"),
        ("report", paths.REPORT),
    ],
)
def test_a_stage_never_writes_over_a_file_that_it_did_not_write(kgcap, project, stage, output):
    output.write_text("mine")
    assert f"to {output}, but did not write" in kgcap("stage", stage, exit_code=1).stderr
    assert lost([output]) == []


def test_a_study_and_an_explanation_replace_only_their_own(kgcap, project):
    for file in (paths.study("lambda"), Path("index.html")):
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    assert "did not write" in kgcap("study", "lambda", exit_code=1).stderr
    explain = ("caption", "data/demo/images/test-0000.jpg", "--explain")
    assert "index.html exists" in kgcap(*explain, "index.html", exit_code=1).stderr
    assert lost([paths.study("lambda"), Path("index.html")]) == []
    for _ in range(2):
        kgcap(*explain, "why.html")


@pytest.mark.parametrize("images", ["data/photos", "."])
def test_photos_captions_and_lists_inside_the_project(install, tmp_path, images):
    write_collection(source := tmp_path / "source")
    project = tmp_path / "project"
    shutil.copytree(source / "photos", project / images, dirs_exist_ok=True)
    (project / "data/captions").mkdir(parents=True)
    shutil.copy(source / "captions.csv", project / "data/captions")
    lists = [f"data/captions/{split}.txt" for split in paths.SPLITS]
    for start, name in enumerate(lists):
        (project / name).write_text("\n".join(f"{n}.png" for n in range(start, 60, 3)))
    before = {file: file.read_bytes() for file in project.rglob("*") if file.is_file()}

    files = ("--captions", "data/captions/captions.csv", "--images", images, "--splits", *lists)
    install.run(project, "kgcap", "init", ".", *files)
    assert "test: 20 photos" in install.run(project, "dvc", "repro", "prepare")
    assert "test: 20 photos" in install.run(project, "dvc", "exp", "run", "--temp", "prepare")
    assert {file: file.read_bytes() for file in before} == before
    (experiment,) = install.run(project, "git", "for-each-ref", "refs/exps").split()[:1]
    assert ".png" not in install.run(project, "git", "ls-tree", "-r", experiment)
