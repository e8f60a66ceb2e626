"""Real installs of kgcap and real projects, for the tests that run DVC."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from ruamel.yaml import YAML

from kgcap.pipeline.config import paths
from support import CHECKOUT

WORK_STAGES = (
    *("demo", "prepare", "translate", "tokenize", "tfidf", "embed", "conceptnet"),
    *("features@train", "features@val", "features@test"),
    *("knowledge", "train-xe", "train-scst", "evaluate", "report"),
)
TINY = {
    "demo.train": 8,
    "demo.val": 3,
    "demo.test": 3,
    "model.width": 16,
    "xe.epochs": 2,
    "scst.epochs": 1,
}


def set_params(folder, changes):
    yaml = YAML()
    params = yaml.load(folder / "params.yaml")
    for key, value in changes.items():
        *sections, name = key.split(".")
        section = params
        for part in sections:
            section = section[part]
        section[name] = value
    yaml.dump(params, folder / "params.yaml")


def outputs(project):
    """The bytes of every stage's outputs."""
    files = [*project.glob("data/**/*"), *project.glob("results/**/*")]
    named = {str(file.relative_to(project)): file for file in files if file.is_file()}
    notes = tuple(map(str, (paths.CACHE, paths.WRITTEN, paths.LOCKS, paths.INPUTS)))
    return {name: file.read_bytes() for name, file in named.items() if not name.startswith(notes)}


def copy_checkout(folder):
    """The working tree as a new repository, as a clone would have it."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0"):
        if (CHECKOUT / name).is_file() and name not in ("dvc.lock", "results/metrics.json"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    for command in ("init", "config user.name t", "config user.email t@t", "add .", "commit -m t"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


def without_java(monkeypatch, scratch):
    """METEOR takes ten seconds to load. Other programs stay on the PATH."""
    (scratch / "java").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(scratch), prepend=os.pathsep)


def write_collection(folder, count=60):
    """A user's own photos/ and captions.csv."""
    (folder / "photos").mkdir(parents=True)
    rows = ["image,caption"]
    for number in range(count):
        noise = np.random.default_rng(number).integers(256, size=(8, 8, 3), dtype=np.uint8)
        Image.fromarray(noise).resize((32, 32)).save(folder / f"photos/{number}.png")
        rows.append(f"{number}.png,A private caption of the number {number}.")
    (folder / "captions.csv").write_text("\n".join(rows))


@dataclass
class Install:
    """A virtual environment with a kgcap of its own, which borrows this one's dependencies."""

    prefix: Path

    @classmethod
    def create(cls, prefix, *requirement):
        venv.create(prefix, symlinks=True)
        install = cls(prefix)
        (install.site_packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        pip = ("python", "-m", "pip", "install", "--no-deps", "--no-build-isolation")
        install.run(prefix, *pip, "--ignore-installed", *requirement)
        return install

    @property
    def site_packages(self):
        return Path(sysconfig.get_path("purelib", "venv", {"base": self.prefix}))

    def start(self, folder, *command):
        """In a process group of its own, as a terminal would."""
        path = [self.prefix / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        return subprocess.Popen(
            [str(part) for part in command],
            cwd=folder,
            env=os.environ | {"PATH": os.pathsep.join(map(str, path)), "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    def run(self, folder, *command, succeeds=True):
        process = self.start(folder, *command)
        printed, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, printed[-3000:]
        return printed

    def stages_run(self, folder, *arguments):
        return set(re.findall(r"Running stage '(.+)'", self.run(folder, "dvc", *arguments)))

    def stale_stages(self, folder):
        """Those that a change itself reaches. Later ones rerun if these write other bytes."""
        self.run(folder, "dvc", "repro", "fingerprint")
        status = self.run(folder, "dvc", "status", "--json")
        return set(json.loads(status.splitlines()[-1])) - {"check"}
