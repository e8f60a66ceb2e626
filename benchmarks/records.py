"""The JSON files in results/, which each script updates a key at a time."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kgcap.storage.files import read_json, write_json

RESULTS = Path(__file__).parent / "results"


def record(name: str, *keys: str, value: Any) -> None:
    """Set one entry, below `keys`, and keep the rest of the file."""
    path = RESULTS / name
    branch = tree = read_json(path) if path.exists() else {}
    for key in keys[:-1]:
        branch = branch.setdefault(key, {})
    branch[keys[-1]] = value
    write_json(path, tree, indent=2)


def hardware() -> str:
    """On Linux."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    cpu = f"{fields['model name']} (family {fields['cpu family']})"
    versions = f"Python {platform.python_version()}, torch {version('torch')}"
    return f"{len(os.sched_getaffinity(0))} cores of {cpu}; {versions}"
