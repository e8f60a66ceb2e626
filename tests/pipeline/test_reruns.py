"""Which stages each kind of change reruns, in a project whose kgcap came from a wheel."""

import json
import shutil
from contextlib import contextmanager

import pytest

from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json
from projects import Install, outputs, set_params, write_collection
from support import CHECKOUT

FEATURES = {"features@train", "features@val", "features@test"}
TRAINING = {"train-xe", "train-scst"}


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


def test_a_second_repro_only_checks(install, finished):
    assert install.stages_run(finished, "repro") == {"check"}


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
    assert read_json(folder / "results/model/model.json")["knowledge_weight"] == 0.3
    assert "more" in install.run(folder, "dvc", "exp", "show")
    assert "data/" not in install.run(folder, "git", "ls-files")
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
        ({"evaluate.beam_size": 5, "evaluate.length_penalty": 1.0}, {"evaluate"}),
    ],
    ids=lambda value: " ".join(sorted(value)),
)
def test_a_parameter(install, folder, changes, stale):
    set_params(folder, changes)
    assert install.stale_stages(folder) == stale


@pytest.mark.parametrize(
    ("module", "text", "stale"),
    [
        ("vision/encoder.py", b"# A comment.\n'''A docstring.'''\n", set()),
        ("vision/encoder.py", b"log.info('A message.')\n", set()),
        ("vision/encoder.py", b"EDITED = True\n", FEATURES),
        ("text/english.py", b"EDITED = True\n", {"tokenize", "evaluate", "report"}),
        ("decoding/beam.py", b"EDITED = True\n", {*TRAINING, "evaluate", "report"}),
        ("models/architectures/transformer.py", b"EDITED = True\n", set()),
        ("models/architectures/lstm.py", b"EDITED = True\n", {*TRAINING, "evaluate", "report"}),
        ("report/assets/style.css", b"\n", {"report"}),
        ("pipeline/stages/embed.py", b"EDITED = True\n", {"embed"}),
        ("demo/assets/bus.png", b"\0", {"demo"}),
    ],
)
def test_an_edit_or_upgrade_of_the_code(install, folder, module, text, stale):
    with appended(install.site_packages / "kgcap" / module, text):
        assert install.stale_stages(folder) == stale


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
    assert install.stages_run(folder, "repro", "prepare") == {"check", "prepare"}
    assert install.stale_stages(folder) == {"translate", "tokenize", "evaluate", "report"}


def test_a_changed_photo_reruns_its_own_split(install, folder):
    photo = folder / "data/demo/images/test-0000.jpg"
    photo.unlink()
    shutil.copy(photo.with_name("test-0001.jpg"), photo)
    assert install.stages_run(folder, "repro", "--single-item", "prepare") == {"prepare"}
    assert install.stale_stages(folder) == {"demo", "features@test", "evaluate", "report"}


def test_a_folder_of_photos_and_txt_files(install, tmp_path):
    write_collection(tmp_path)
    for photo in list((photos := tmp_path / "photos").iterdir()):
        photo.with_suffix(".txt").write_text("A scene.")
    install.run(tmp_path, "kgcap", "init", "own", "--captions", photos, "--images", photos)
    assert "prepare" in install.stages_run(tmp_path / "own", "repro", "prepare")
    (photos / "0.txt").write_text("Another scene.")
    assert install.stages_run(tmp_path / "own", "repro", "prepare") == {"check", "prepare"}


def test_a_mistyped_key_stops_the_run_before_any_work(install, folder):
    set_params(folder, {"lamda": 0.3, "features.regions": 10})
    printed = install.run(folder, "dvc", "repro", succeeds=False)
    assert "unknown key 'lamda'. Did you mean 'lambda'?" in printed
    assert printed.count("Running stage") == 1
    assert (folder / paths.features("train")).exists()


def test_chinese_reruns_no_features(install, folder):
    ran = install.stages_run(folder, "exp", "run", "-S", "text.language=zh", "knowledge")
    assert {"tokenize", "knowledge"} <= ran and not ran & FEATURES


def test_installing_java_reruns_evaluate(kgcap, project, monkeypatch):
    kgcap("stage", "check")
    with_java = (paths.INPUTS / "evaluate").read_text()
    (project / "java").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", "" if shutil.which("java") else str(project))
    kgcap("stage", "check")
    assert (paths.INPUTS / "evaluate").read_text() != with_java
