import shutil
import subprocess
import sys
from contextlib import chdir

import pytest

from kgcap.pipeline.stages import STAGES
from projects import TINY, WORK_STAGES, Install, copy_checkout, set_params


@pytest.fixture(scope="session")
def tiny_run(kgcap, tmp_path_factory):
    """A tiny demo, run stage by stage without DVC. Tests only read it."""
    folder = tmp_path_factory.mktemp("tiny")
    kgcap("init", folder)
    set_params(folder, TINY)
    with chdir(folder):
        for stage in STAGES:
            kgcap("stage", stage)
    return folder


@pytest.fixture
def project(tiny_run, tmp_path, monkeypatch):
    """A copy of that run to change, as the working directory."""
    shutil.copytree(tiny_run, tmp_path / "project", symlinks=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="session")
def install(repository, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, repository]
    subprocess.run(build, check=True, capture_output=True)
    return Install.create(tmp_path_factory.mktemp("venv"), *dist.glob("*.whl"))


@pytest.fixture(scope="session")
def finished(install, tmp_path_factory):
    """The tiny demo again, but run by DVC, with a kgcap that came from a wheel."""
    folder = tmp_path_factory.mktemp("projects") / "my project"
    install.run(folder.parent, "kgcap", "init", folder.name)
    set_params(folder, TINY)
    assert install.stages_run(folder, "repro") == {"check", "fingerprint", *WORK_STAGES}
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True)
