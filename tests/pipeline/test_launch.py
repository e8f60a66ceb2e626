"""Stages under torchrun, on a tiny demo."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from kgcap.storage.files import read_json
from projects import set_params

pytestmark = pytest.mark.usefixtures("project")
STAGE = ("-m", "kgcap.pipeline", "stage")


def stage(*arguments):
    return subprocess.run([sys.executable, *STAGE, *arguments], capture_output=True, text=True)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_two_processes_give_the_features_of_one(tiny_run):
    set_params(Path(), {"compute.processes": 2, "features.batch_size": 3})
    Path("data/kgcap/features/train.h5").unlink()
    shutil.rmtree("data/cache")
    assert stage("features", "--split", "train").returncode == 0
    with (
        h5py.File("data/kgcap/features/train.h5") as two,
        h5py.File(tiny_run / two.filename) as one,
    ):
        assert dict(two.attrs) == dict(one.attrs)
        for key in ("names", "class_names", "classes"):
            assert (two[key][:] == one[key][:]).all()
        for key in ("features", "boxes", "scores"):
            assert two[key][:] == pytest.approx(one[key][:], rel=2e-3, abs=1e-3)


def test_two_machines_train_one_model():
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = f"--rdzv-endpoint=127.0.0.1:{free.getsockname()[1]}"
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1"]
    command = [*torchrun, "--nnodes=2", "--rdzv-backend=c10d", meeting, *STAGE, "train-scst"]
    Path("data/kgcap/models/scst/model.json").unlink()
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    machines = [subprocess.Popen(command, stderr=subprocess.PIPE, env=one_thread) for _ in "ab"]
    printed = b"".join(machine.communicate(timeout=300)[1] for machine in machines)
    assert [machine.returncode for machine in machines] == [0, 0], printed
    assert printed.count(b"Keeping epoch 1") == 1
    assert read_json(Path("data/kgcap/models/scst/model.json"))["validation"]["epoch"] == 1


def test_an_error_in_any_process_stops_all_and_loses_nothing():
    set_params(Path(), {"compute.processes": 2, "features.batch_size": 1})
    shutil.rmtree("data/cache")
    before = Path("data/kgcap/features/val.h5").read_bytes()
    Path("data/demo/images/val-0001.jpg").write_bytes(b"")
    done = stage("features", "--split", "val")
    assert done.returncode == 1 and "val-0001.jpg cannot be read" in done.stderr
    assert Path("data/kgcap/features/val.h5").read_bytes() == before


def test_what_cannot_run_as_set_is_refused(kgcap, monkeypatch):
    set_params(Path(), {"compute.cuda_graphs": True, "compute.processes": 2})
    assert "cuda_graphs needs 'processes: 1'" in kgcap("stage", "check", exit_code=1).stderr
    set_params(Path(), {"compute.cuda_graphs": False, "compute.processes": 9})
    assert "at most xe.batch_size" in kgcap("stage", "check", exit_code=1).stderr
    set_params(Path(), {"compute.processes": 1})
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "1")
    assert "without torchrun" in kgcap("stage", "tokenize", exit_code=1).stderr


def test_a_command_that_loaded_triton_ends_quietly():
    pytest.importorskip("triton")
    code = "from kgcap.pipeline.runner.startup import importing\nwith importing(): import triton"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""
