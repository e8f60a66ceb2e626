"""What a project's tags are worth on other photos: `python -m benchmarks.tags --help`."""

from pathlib import Path

import click

from kgcap import Captioner
from kgcap.evaluation import read_test_set
from kgcap.metrics.bootstrap import gain_over
from kgcap.metrics.objects import object_scores
from kgcap.metrics.scores import Scorer
from kgcap.pipeline.config import paths

from .records import hardware, record

_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("project", type=_PATH)
@click.argument("key")
@click.argument("captions", type=_PATH)
@click.argument("images", type=_PATH)
def main(project: Path, key: str, captions: Path, images: Path) -> None:
    """Score PROJECT's model with and without knowledge, in results/flickr8k.json under KEY."""
    captioner = Captioner.load(project / paths.BEST_MODEL)
    photos = read_test_set(captions, images, captioner.models)
    entry, ciders = {}, []
    with Scorer([photo.captions for photo in photos]) as scorer:
        for name, weight in (("without_knowledge", 0.0), ("with_knowledge", None)):
            written = captioner.caption((images / p.name for p in photos), knowledge_weight=weight)
            measures = scorer.measure(written)
            things = object_scores(scorer.tokenize(written), scorer.references)
            entry[name] = scorer.signed(measures) | things._asdict()
            ciders.append(measures["CIDEr"])
            click.echo("\n".join([name, *written[::12], ""]))
    gain = gain_over(ciders[:1], ciders[1:])._asdict()
    scores = entry["with_knowledge"] | {"without_knowledge": entry["without_knowledge"]}
    record("flickr8k.json", key, value=scores | {"gain": gain, "hardware": hardware()})


if __name__ == "__main__":
    main()
