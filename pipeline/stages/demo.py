"""Draw the demo's synthetic scenes, and write their captions and a synthetic knowledge file."""

import logging
import random

from kgcap.demo.facts import assertion_lines
from kgcap.demo.scenes import Scene
from kgcap.errors import KgcapError
from kgcap.storage.files import replacing, write_json

from ..config import paths
from ..config.params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    if params.demo is None:
        raise KgcapError(f"{paths.PARAMS} has no demo section. `kgcap init DIR` makes a demo.")
    records, is_chinese = [], params.text.language == "zh"
    with replacing(paths.DEMO) as folder:
        (folder / "images").mkdir(parents=True)
        for split, count in params.demo:
            for name in (f"{split}-{number:04}.jpg" for number in range(count)):
                scene = Scene.at_random(random.Random(name))
                scene.draw().save(folder / "images" / name, quality=90)
                captions = scene.chinese_captions() if is_chinese else scene.captions()
                sentences = [{"raw": caption} for caption in captions]
                records.append({"filename": name, "split": split, "sentences": sentences})
        write_json(folder / "captions.json", {"dataset": "synthetic", "images": records}, indent=1)
        (folder / "knowledge.csv").write_text("".join(assertion_lines()), "utf-8")
    log.info("Drew %d scenes. They, their captions and the knowledge are synthetic.", len(records))
