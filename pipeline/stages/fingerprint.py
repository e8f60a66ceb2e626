"""Write, for each stage, a digest of the code that it imports, less comments and docstrings.

DVC can depend only on paths, and a list of source files in dvc.yaml would go stale at the first
new import. With these, an edit or an upgrade reruns just the stages that it touches.
"""

from pathlib import Path

from kgcap.files import write_json

from .. import paths
from ..params import Params
from ..sources import code_digests, stage_module


def run(_params: Params) -> None:
    for module in Path(__file__).parent.glob("[!_]*.py"):
        stage = module.stem.replace("_", "-")
        write_json(paths.FINGERPRINTS / stage, code_digests(stage_module(stage)), indent=0)
