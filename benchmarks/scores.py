"""Record a finished Flickr8k project's scores: `python -m benchmarks.scores PROJECT KEY`."""

import csv
from pathlib import Path

import click

from kgcap.files import read_json
from kgcap.pipeline import paths

from .records import hardware, record


@click.command()
@click.argument("project", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("key")
def main(project: Path, key: str) -> None:
    """Copy PROJECT's scores to results/flickr8k.json, under KEY."""
    entry = read_json(project / paths.METRICS)
    for phase in ("xe", "scst"):
        if (scores := project / paths.TEST_RESULTS / f"{phase}-scores.json").exists():
            kept = read_json(project / paths.model(phase) / "model.json")["validation"]
            entry[phase] = read_json(scores) | {"validation": kept}
    if "scst" in entry:
        with (project / paths.curves("scst") / "plots/metrics/sampled_reward.tsv").open() as file:
            rewards = [float(row["sampled_reward"]) for row in csv.DictReader(file, delimiter="\t")]
        entry["scst"]["sampled_reward_by_epoch"] = rewards
    record("flickr8k.json", key, value=entry | {"hardware": hardware()})


if __name__ == "__main__":
    main()
