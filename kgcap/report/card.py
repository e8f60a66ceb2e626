"""A model card, in the Hugging Face hub's format. It holds no caption, photo or local path."""

from collections.abc import Mapping
from pathlib import Path

from kgcap.models.folder import TrainedModel
from kgcap.runtime.model_names import without_revision
from kgcap.storage.files import replacing
from kgcap.vision.weights import recorded_weights

_CARD = """\
---
library_name: kgcap
pipeline_tag: image-to-text
language: "{language}"
---

# An image-captioning model

It was trained with kgcap on {photos:,} photos. Its architecture is `{architecture}`, and it sees
photos through {sees}.

```python
from kgcap import Captioner

Captioner.load("THIS_FOLDER_OR_HUB_NAME").caption("photo.jpg")
```

## Scores

On the test split of its own data, with the signature `{signature}`:

| Score | Value |
| --- | --- |
{rows}

## Limits

It writes as its training captions do, with their biases, and may name things that are not there.
It does worse on photos unlike those it trained on. The terms of its training data and of the
models that it uses apply to it.{knowledge}
"""
_CONCEPTNET = " It holds data derived from ConceptNet, which is under CC BY-SA 4.0."


def write_card(
    path: Path, model: TrainedModel, photos: int, scores: Mapping[str, float | str]
) -> None:
    names = [
        f"`{without_revision(model.features[role])}`" if weights["revision"] else f"a local {role}"
        for role, weights in recorded_weights(model.features).items()
    ]
    card = _CARD.format(
        language=model.vocabulary.language,
        photos=photos,
        architecture=model.architecture.rpartition(":")[2],
        sees=" and ".join(names) or "imported features",
        signature=str(scores["signature"])[str(scores["signature"]).index("lang:") :],
        rows="\n".join(f"| {k} | {v:.3f} |" for k, v in scores.items() if not isinstance(v, str)),
        knowledge=_CONCEPTNET * bool(model.tag_set or any(model.knowledge.words.values())),
    )
    with replacing(path) as draft:
        draft.write_text(card, "utf-8")
