"""Finding a trained model by its folder, or by its name on the Hugging Face hub."""

import re
from pathlib import Path

from kgcap.models.folder import FILES
from kgcap.runtime.pretrained import loading_model

# Never results/model, which in the wrong folder would fetch a stranger's model.
_HUB_NAME = re.compile(r"(?!results/)(\w[\w.-]*/\w[\w.-]*)(?:@(.+))?")


def model_folder(name: str) -> Path:
    """`owner/model` or `owner/model@revision` is downloaded, unless `owner` is a folder here."""
    on_hub = _HUB_NAME.fullmatch(name)
    if not on_hub or Path(name.split("/")[0]).exists():
        return Path(name)
    from huggingface_hub import hf_hub_download

    repository, revision = on_hub.groups()
    with loading_model(name):
        folder = Path(hf_hub_download(repository, FILES[0], revision=revision)).parent
        for file in FILES[1:]:
            hf_hub_download(repository, file, revision=folder.name)
    return folder
