"""Which stages each kind of change reruns, in a project whose kgcap came from a wheel."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from kgcap.files import read_json
from kgcap.pipeline import paths
from kgcap.pipeline.params import load_params
from kgcap.pipeline.presets import PRESETS
from projects import TINY, WORK_STAGES, Install, copy_checkout, outputs, set_params
from support import CHECKOUT

FEATURES = {"features@train", "features@val", "features@test"}
TRAINING = {"train-xe", "train-scst"}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def install(repository, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, repository]
    subprocess.run(build, check=True, capture_output=True)
    return Install.create(tmp_path_factory.mktemp("venv"), *dist.glob("*.whl"))


@pytest.fixture(scope="module")
def finished(install, tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects") / "my project"
    install.run(folder.parent, "kgcap", "init", folder.name)
    set_params(folder, TINY)
    assert install.stages_run(folder, "repro") == {"check", "fingerprint", *WORK_STAGES}
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True)


def directly_stale(install, folder):
    """The stages that a change itself reaches. Later ones rerun if those write other bytes."""
    install.run(folder, "dvc", "repro", "fingerprint")
    return install.stale_stages(folder)


@contextmanager
def appended(path, text):
    original = path.read_bytes()
    path.write_bytes(original + text)
    try:
        yield
    finally:
        path.write_bytes(original)


def installed_files(install):
    package = install.site_packages / "kgcap"
    files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path.relative_to(package)): path.read_bytes() for path in files}


def test_the_wheel_holds_every_module_under_one_name(install):
    sources = {str(p.relative_to(CHECKOUT / "kgcap")) for p in CHECKOUT.glob("kgcap/**/*.py")}
    sources |= {str(p.relative_to(CHECKOUT)) for p in CHECKOUT.glob("pipeline/**/*.py")}
    assert {name for name in installed_files(install) if name.endswith(".py")} == sources
    assert [p.name for p in install.site_packages.iterdir() if not p.suffix] == ["kgcap"]


def test_a_git_url_installs_the_same(install, repository, tmp_path):
    from_git = Install.create(tmp_path / "venv", f"git+{repository.as_uri()}")
    assert installed_files(from_git) == installed_files(install)
    from_git.run(tmp_path, "kgcap", "init", "project")
    assert "prepare" in from_git.stages_run(tmp_path / "project", "repro", "prepare")


def test_a_second_repro_runs_nothing(install, finished):
    assert install.stages_run(finished, "repro") == set()


def test_features_are_on_the_disk_once(finished):
    (saved,) = (finished / paths.SAVED_FEATURES).glob("train-*.h5")
    assert saved.samefile(finished / paths.features("train"))


def test_the_same_inputs_and_seed_give_the_same_bytes(finished, tiny_run):
    first, second = outputs(finished), outputs(tiny_run)
    assert first.keys() == second.keys() and "results/model/weights.safetensors" in first
    assert [name for name in first if first[name] != second[name]] == []


def test_an_experiment_on_lambda_reruns_training_and_no_work_before_it(install, folder):
    ran = install.stages_run(folder, "exp", "run", "--name", "more", "-S", "lambda=0.3")
    assert ran == {"check", *TRAINING, "evaluate", "report"}
    assert read_json(folder / "results/model/model.json")["network"]["knowledge_weight"] == 0.3
    assert "more" in install.run(folder, "dvc", "exp", "show")
    assert ".kgcap" not in install.run(folder, "git", "ls-files")
    assert install.stale_stages(folder) == set()


@pytest.mark.parametrize(
    ("changes", "stale"),
    [
        ({"seed": 1}, {"embed", *TRAINING}),
        ({"text.min_count": 2}, {"tokenize"}),
        ({"text.language": "zh", "text.unit": "char"}, {"demo", "tokenize"}),
        ({"model.width": 8}, {"embed", "train-xe"}),
        ({"model.word_attention": "none"}, {"train-xe"}),
        ({"features.regions": 10}, FEATURES),
        ({"knowledge.objects": 1}, {"knowledge"}),
        ({"scst.samples": 2}, {"train-scst"}),
        ({"evaluate.beam_size": 5}, {"evaluate"}),
    ],
    ids=lambda value: " ".join(sorted(value)),
)
def test_a_parameter(install, folder, changes, stale):
    set_params(folder, changes)
    assert install.stale_stages(folder) == {"check", *stale}


@pytest.mark.parametrize(
    ("module", "text", "stale"),
    [
        ("vision/encoder.py", b"# A comment.\n'''A docstring.'''\n", set()),
        ("vision/encoder.py", b"EDITED = True\n", FEATURES),
        ("text/english.py", b"EDITED = True\n", {"tokenize", "evaluate", "report"}),
        ("decoding/beam.py", b"EDITED = True\n", {*TRAINING, "evaluate", "report"}),
        ("report/assets/style.css", b"\n", {"report"}),
        ("pipeline/stages/embed.py", b"EDITED = True\n", {"embed"}),
        ("demo/assets/bus.png", b"\0", {"demo"}),
    ],
)
def test_an_edit_or_upgrade_of_the_code(install, folder, module, text, stale):
    with appended(install.site_packages / "kgcap" / module, text):
        assert directly_stale(install, folder) == stale


def test_the_users_files(install, folder):
    shutil.copytree(folder / "data/demo", folder / "own", copy_function=shutil.copyfile)
    (folder / "own/vectors.txt").write_text("2 1\na 0.1\nthe 0.2\n")
    own = {"data.captions": "own/captions.json", "embed.vectors": "own/vectors.txt"}
    set_params(folder, own | {"knowledge.source": "own/knowledge.csv"})
    install.run(folder, "dvc", "repro", "prepare")
    install.run(folder, "dvc", "commit", "--force", "embed", "conceptnet")
    folder = folder.rename(folder.with_name("moved"))
    assert install.stale_stages(folder) == set()

    with appended(folder / "own/vectors.txt", b"\n"), appended(folder / "own/knowledge.csv", b"\n"):
        assert install.stale_stages(folder) == {"embed", "conceptnet"}

    captions = read_json(folder / "own/captions.json")
    captions["images"][0]["sentences"][0]["raw"] = "A new training caption."
    (folder / "own/captions.json").write_text(json.dumps(captions))
    assert install.stages_run(folder, "repro", "prepare") == {"prepare"}
    assert install.stale_stages(folder) == {"translate", "tokenize", "report"}


def test_a_changed_photo_reruns_its_own_split(install, folder):
    photo = folder / "data/demo/images/test-0000.jpg"
    photo.unlink()
    shutil.copy(photo.with_name("test-0001.jpg"), photo)
    assert install.stages_run(folder, "repro", "--single-item", "prepare") == {"prepare"}
    assert install.stale_stages(folder) == {"demo", "features@test", "report"}


def test_a_clone_or_a_moved_install_only_remakes_the_links(install, folder):
    shutil.rmtree(folder / ".kgcap")
    assert install.stages_run(folder, "repro") == {"check"}
    for link in filter(Path.is_symlink, (folder / ".kgcap").iterdir()):
        link.unlink()
        link.symlink_to(folder / "gone")
    assert "run-kgcap-stage-check" in install.run(folder, "dvc", "repro", succeeds=False)
    install.run(folder, "kgcap", "stage", "check")
    assert install.stages_run(folder, "repro") == set()


def test_a_clone_pulls_all_the_work_from_a_remote(install, folder, tmp_path):
    install.run(folder, "dvc", "remote", "add", "--default", "local", tmp_path / "remote")
    for command in ("git add .", "git commit --message run", "dvc push"):
        install.run(folder, *command.split())
    install.run(tmp_path, "git", "clone", folder, "clone")
    install.run(tmp_path / "clone", "dvc", "pull")
    assert outputs(tmp_path / "clone") == outputs(folder)
    assert install.stages_run(tmp_path / "clone", "repro") == {"check"}  # It makes the links.
    assert install.stale_stages(tmp_path / "clone") == set()


def test_a_check_that_failed_in_a_clone_runs_again(install, folder):
    (folder / "vectors.txt").touch()
    set_params(folder, {"embed.vectors": "vectors.txt"})
    install.run(folder, "dvc", "repro", "check")
    shutil.rmtree(folder / ".kgcap")
    (folder / "vectors.txt").unlink()
    for _ in range(2):
        assert "change embed.vectors" in install.run(folder, "dvc", "repro", succeeds=False)


def test_a_folder_of_photos_and_txt_files(install, finished, tmp_path):
    photos = shutil.copytree(finished / "data/demo/images", tmp_path / "photos")
    for photo in list(photos.iterdir()):
        photo.with_suffix(".txt").write_text("A scene.")
    install.run(tmp_path, "kgcap", "init", "own", "--captions", photos, "--images", photos)
    set_params(tmp_path / "own", {"data.holdout": 0.33})
    assert "prepare" in install.stages_run(tmp_path / "own", "repro", "prepare")
    (photos / "val-0000.txt").write_text("Another scene.")
    assert install.stages_run(tmp_path / "own", "repro", "prepare") == {"prepare"}


def test_a_mistyped_key_stops_the_run_before_any_work(install, folder):
    set_params(folder, {"lamda": 0.3, "features.regions": 10})
    printed = install.run(folder, "dvc", "repro", succeeds=False)
    assert "unknown key 'lamda'. Did you mean 'lambda'?" in printed
    assert printed.count("Running stage") == 1
    assert (folder / "data/features/train.h5").exists()


def test_chinese_reruns_no_features_and_its_study_leaves_the_project_as_it_was(
    install, folder, kgcap, monkeypatch, capfd
):
    changes = ("-S", "text.language=zh", "-S", "scst.epochs=0")
    ran = install.stages_run(folder, "exp", "run", "--name", "units-rnn-char", *changes)
    assert {"tokenize", "knowledge", "train-xe", "evaluate"} <= ran and not ran & FEATURES
    before, metrics = (folder / "params.yaml").read_bytes(), read_json(folder / paths.METRICS)

    small_rnn = load_params(folder / "params.yaml").model_dump(by_alias=True)
    small_rnn["model"]["architecture"] = "rnn"
    monkeypatch.setitem(PRESETS, "flickr30k-zh", small_rnn)
    monkeypatch.setenv("PATH", str(install.prefix / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(folder)
    table = [line.split()[:4] for line in kgcap("study", "units").stdout.splitlines()[1:]]
    units = ("word", "char")
    assert table == [[m, t, "xe", s] for s in units for m in ("lstm", "rnn") for t in units]
    assert read_json(paths.study("units"))[0]["CIDEr"] == metrics["CIDEr"]
    printed = capfd.readouterr().err
    assert printed.count("Running stage 'train-xe'") == 3 and "Running stage 'feat" not in printed
    assert "units-rnn-char-2" in install.run(folder, "dvc", "exp", "list")
    assert (folder / "params.yaml").read_bytes() == before and not install.stale_stages(folder)


def test_the_ablation_and_the_lambda_curve_share_their_runs(
    install, folder, kgcap, monkeypatch, capfd
):
    set_params(folder, {"scst.epochs": 0})
    (folder / "java").symlink_to(shutil.which("false"))  # METEOR takes ten seconds to load.
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(install.prefix / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(folder)
    before = paths.PARAMS.read_bytes()
    rows = json.loads(kgcap("study", "lambda", "--value", "30", "--seeds", "2", "--json").stdout)
    assert [(row["lambda"], row["seeds"]) for row in rows] == [("0", 2), ("30", 2)]
    assert rows[1]["gain"]["gain"] == pytest.approx(rows[1]["CIDEr"] - rows[0]["CIDEr"])
    assert rows[1]["gain"]["low"] < rows[1]["gain"]["high"]
    assert "lambda-30-seed-1" in install.run(folder, "dvc", "exp", "list")
    capfd.readouterr()

    assert "both, whole sentence" in kgcap("study", "ablation").stdout
    ablation = {row["ablation"]: row for row in read_json(paths.study("ablation"))}
    assert ablation["both"]["CIDEr"] == read_json(folder / "results/test/xe-scores.json")["CIDEr"]
    printed = capfd.readouterr().err
    assert printed.count("Running stage 'train-xe'") == 3 and "Running stage 'feat" not in printed
    assert all(paths.study(name).with_suffix(".svg").exists() for name in ("ablation", "lambda"))
    assert paths.PARAMS.read_bytes() == before
