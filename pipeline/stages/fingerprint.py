"""Write, for each stage, digests of the code that it imports.

DVC can depend only on paths, and a list of source files in dvc.yaml would go stale at the first
new import. With these, an edit or an upgrade reruns just the stages that it touches.
"""

from ..config import paths
from ..config.declarations import declarations
from ..config.params import Params
from ..runner.input_records import save_record
from ..runner.sources import code_digests, stage_module


def run(_params: Params) -> None:
    for stage, declared in declarations().items():
        if paths.FINGERPRINTS / stage in declared.deps:
            save_record(paths.FINGERPRINTS / stage, code_digests(stage_module(stage)))
