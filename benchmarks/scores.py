"""Record a finished Flickr8k project's scores: `python -m benchmarks.scores PROJECT KEY`."""

from contextlib import chdir
from pathlib import Path

import click

from kgcap import Captioner
from kgcap.data.formats import read_captions
from kgcap.metrics.scores import Scorer, Scores
from kgcap.pipeline.config import paths
from kgcap.pipeline.stages.shared.curves import read_curve
from kgcap.storage.files import read_json

from .records import hardware, record


@click.command()
@click.argument("project", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("key")
@click.option(
    "--coco",
    type=click.Path(exists=True, path_type=Path),
    nargs=2,
    metavar="CAPTIONS IMAGES",
    help="Also caption and score these photos, which are unlike those it trained on.",
)
def main(project: Path, key: str, coco: tuple[Path, Path] | None) -> None:
    """Copy PROJECT's scores to results/flickr8k.json, under KEY."""
    with chdir(project):
        entry = read_json(paths.METRICS)
        for phase in ("xe", "scst"):
            if read_json(paths.test_scores(phase)):
                kept = read_json(paths.model(phase) / "model.json")["validation"]
                entry[phase] = read_json(paths.test_scores(phase)) | {"validation": kept}
        entry["evidence"] = read_json(paths.STATISTICS)["evidence"]
        if "scst" in entry:
            rewards = read_curve("scst", "sampled_reward")
            entry["scst"]["sampled_reward_by_epoch"] = list(rewards.values())
    if coco:
        entry["coco"] = _scores_on(project / paths.BEST_MODEL, *coco)
    record("flickr8k.json", key, value=entry | {"hardware": hardware()})


def _scores_on(model: Path, captions: Path, images: Path) -> Scores:
    photos = read_captions(captions)
    written = Captioner.load(model).caption(images / photo.name for photo in photos)
    with Scorer([photo.captions for photo in photos]) as scorer:
        return scorer.score(written)


if __name__ == "__main__":
    main()
