"""Translate the captions by machine, if translate.model names a model."""

from dataclasses import replace
from pathlib import Path

from kgcap.data.formats import read_captions
from kgcap.data.readers.coco import write_coco
from kgcap.storage.files import replacing, write_json

from ..config import paths
from ..config.params import Params, Translate


def run(params: Params) -> None:
    given = {"val": params.data.val_captions, "test": params.data.test_captions}
    with replacing(paths.TRANSLATED) as folder:
        write_json(folder / "model.json", params.translate.model)
        if params.translate.model:
            kept = {split for split, references in given.items() if references}
            _translate(params.translate.model, params.translate, kept, folder)
        else:  # In place of any earlier translations.
            for split in paths.SPLITS:
                write_json(folder / paths.captions(split).name, None)


def _translate(model: str, settings: Translate, kept: set[str], folder: Path) -> None:
    """References that were given apart are in the target language already."""
    from kgcap.runtime.devices import pick_device
    from kgcap.text.translation import Translator

    translate = Translator(model, settings.prefix, settings.beam_size, pick_device(), paths.located)
    for split in paths.SPLITS:
        photos = read_captions(paths.captions(split))
        if split not in kept:
            captions = (caption for photo in photos for caption in photo.captions)
            table = translate(captions, paths.TRANSLATION_CACHE, settings.batch_size)
            photos = [replace(p, captions=[table[text] for text in p.captions]) for p in photos]
        write_coco(folder / paths.captions(split).name, photos)
