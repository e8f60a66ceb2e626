import shutil
from contextlib import chdir

import pytest

from kgcap.pipeline.cli import STAGES
from projects import TINY, set_params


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
