"""These download google-t5/t5-small, which translates into German and French."""

import pytest
import torch
import transformers

from kgcap.errors import KgcapError
from kgcap.text.translation import Translator

CPU, T5, GERMAN = torch.device("cpu"), "google-t5/t5-small", "translate English to German: "
CAPTIONS = ["A dog runs.", "A man sings.", "Two children play\nin the snow.", "A dog runs."]


@pytest.fixture(scope="module")
def translate():
    return Translator(T5, GERMAN, 2, CPU)


def test_batches_give_the_librarys_own_translation_of_each_caption(translate, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(T5)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5)

    def alone(caption):
        inputs = tokenizer(GERMAN + caption.replace("\n", " "), return_tensors="pt")
        (ids,) = model.generate(**inputs, num_beams=2, max_length=60)
        return tokenizer.decode(ids, skip_special_tokens=True)

    ours = translate(CAPTIONS, tmp_path / "cache", 8)
    assert ours == {caption: alone(caption) for caption in CAPTIONS}
    assert "Hund" in ours["A dog runs."]


def test_only_new_captions_are_translated(translate, tmp_path, monkeypatch):
    first, rows = translate(CAPTIONS[:1], tmp_path / "cache", 8), []
    generate = transformers.GenerationMixin.generate

    def counted(model, inputs, **settings):
        rows.extend(inputs)
        return generate(model, inputs, **settings)

    monkeypatch.setattr(transformers.GenerationMixin, "generate", counted)
    assert first.items() <= translate(CAPTIONS, tmp_path / "cache", 8).items()
    assert len(rows) == 2


def test_the_cache_never_gives_another_settings_translation(translate, tmp_path):
    translate(CAPTIONS[:1], tmp_path / "cache", 8)
    french = Translator(T5, "translate English to French: ", 2, CPU)
    assert "chien" in french(CAPTIONS[:1], tmp_path / "cache", 8)["A dog runs."]


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(KgcapError, match="cannot be loaded"):
        Translator(str(tmp_path), "", 1, CPU)


def test_another_kind_of_model_is_refused(tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(KgcapError, match="bert model, which does not translate"):
        Translator(str(tmp_path), "", 1, CPU)


def test_a_name_may_pick_a_revision(translate, tmp_path, monkeypatch):
    pinned = Translator(f"{T5}@df1b051c49625cf57a3d0d8d3863ed4d13564fe4", GERMAN, 2, CPU)
    assert pinned(CAPTIONS[:1], tmp_path / "a", 8) == translate(CAPTIONS[:1], tmp_path / "b", 8)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(KgcapError, match="cannot be loaded"):
        Translator(f"{T5}@{'0' * 40}", GERMAN, 2, CPU)
