"""A DVC release can install cleanly and still crash beside newer releases of what it needs."""

import os
import subprocess
import sys
from pathlib import Path


def test_dvc_runs_and_records_a_stage(kgcap, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    kgcap("init", tmp_path)
    command = [sys.executable, "-m", "dvc", "repro", "fingerprint"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "kgcap stage fingerprint" in (tmp_path / "dvc.lock").read_text()
