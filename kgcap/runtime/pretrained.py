"""Loading a transformers model from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from kgcap.errors import KgcapError, some


def load_processor(
    processor_class: Any, name: str, source: Path | str, revision: str | None = None
) -> Any:
    """Or a tokeniser. `source` is the model's folder or repository. Messages call it `name`."""
    _quieten_transformers()
    with loading_model(name):
        return processor_class.from_pretrained(source, revision=revision, trust_remote_code=False)


def load_network(
    model_class: Any,
    name: str,
    source: Path | str,
    revision: str | None = None,
    dtype: torch.dtype = torch.float32,
) -> Any:
    """On the CPU, and ready to infer."""
    _quieten_transformers()
    with loading_model(name):
        model, report = model_class.from_pretrained(
            source,
            revision=revision,
            dtype=dtype,
            output_loading_info=True,
            trust_remote_code=False,
        )
    # transformers fills what a checkpoint lacks with random numbers. Poolers go unused here.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise KgcapError(f"{name} has no weights for {some(missing, 3)}. Use another model.")
    return model.eval()


def _quieten_transformers() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


@contextmanager
def loading_model(name: str) -> Iterator[None]:
    try:
        yield
    except KgcapError:
        raise
    except Exception as error:  # The libraries raise many kinds for files that they cannot use.
        raise KgcapError(
            f"The model {name} cannot be loaded. Check its name, revision and the connection to "
            f"huggingface.co, or name a folder that holds it.\n{error}"
        ) from error
