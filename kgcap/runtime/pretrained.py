"""Loading a transformers model from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from kgcap.errors import KgcapError, some


def load_pretrained(
    processor_class: Any,
    model_class: Any,
    name: str,
    source: Path | str,
    revision: str | None = None,
) -> tuple[Any, Any]:
    """The model's processor or tokeniser, and the model, on the CPU and ready to infer.

    `source` is its folder or repository. Messages call it `name`.
    """
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with loading_model(name):
        processor = processor_class.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
        model, report = model_class.from_pretrained(
            source,
            revision=revision,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
        )
    # transformers fills what a checkpoint lacks with random numbers. Poolers go unused here.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise KgcapError(f"{name} has no weights for {some(missing, 3)}. Use another model.")
    return processor, model.eval()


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
