"""Record a finished Flickr8k project's scores: `python -m benchmarks.scores PROJECT KEY`."""

from contextlib import chdir
from pathlib import Path

import click

from kgcap.pipeline.config import paths
from kgcap.pipeline.stages.shared.curves import read_curve
from kgcap.storage.files import read_json

from .records import hardware, record


@click.command()
@click.argument("project", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("key")
def main(project: Path, key: str) -> None:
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
    record("flickr8k.json", key, value=entry | {"hardware": hardware()})


if __name__ == "__main__":
    main()
