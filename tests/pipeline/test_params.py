import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from kgcap.errors import KgcapError
from kgcap.pipeline.config.loading import load_params
from kgcap.pipeline.config.presets import PRESETS
from kgcap.pipeline.config.project import render_params, starting_params
from kgcap.pipeline.runner.sources import PIPELINE
from kgcap.pipeline.stages import STAGES
from support import CHECKOUT

LEAST = "data: {captions: c.json, images: photos}\nknowledge: {source: dump.csv}\n"


def load(folder, text):
    (folder / "params.yaml").write_text(text)
    return load_params(folder / "params.yaml")


def test_numbers_are_read_as_dvc_reads_them(tmp_path):
    params = load(tmp_path, LEAST + "lambda: 1\nxe: {learning_rate: 5e-4}")
    assert (params.knowledge_weight, params.xe.learning_rate) == (1.0, 0.0005)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "xe: {epoch: 3}", "xe: unknown key 'epoch'. Did you mean 'epochs'?"),
        (LEAST + "colour: 3", "unknown key 'colour'. Known: "),
        (LEAST + "lambda: -1", "lambda: Input should be greater than or equal to 0, not -1."),
        (LEAST + "lambda: .nan", "lambda: Input should be a finite number"),
        (LEAST + "xe: {patience: true}", "xe.patience: Input should be a valid integer, not True."),
        (LEAST + "model: {word_attention: all}", "model.word_attention: Input should be 'prefix'"),
        (LEAST + "features: {detectron2: {weights: w}}", "need 'backend: detectron2'"),
        (LEAST + "text: {unit: char}", "For en, set text.unit and evaluate.unit to word"),
        (LEAST + "text: {language: ja}", "For ja, set text.unit and evaluate.unit to char"),
        (LEAST + "text: {language: de}", "Knowledge needs text.language"),
        (LEAST + "text: {language: German}", "text.language: String should match"),
        (LEAST + "text: {language: zh}\nevaluate: {tokenizer: ptb}", "ptb only if text.language"),
        (LEAST + "features: {backend: classifier}", "needs 'regions: 1'"),
        (LEAST + "features: {backend: grid, regions: 10}", "a square number of regions"),
        (
            LEAST + "features: {backend: grid, detector: null}",
            "knowledge.tagger or features.detector",
        ),
        (LEAST + "features: {detector: null}", "null only with 'backend: grid'"),
        (LEAST + "scst: {baseline: others, samples: 1}", "needs 2 samples"),
        (LEAST + "text: {min_count: 0}", "text.min_count: Input should be a whole number above 0"),
        (LEAST + "model: {max_length: true}", "above 0 or auto, not True."),
        (LEAST + "model: {max_characters: Auto}", "above 0 or auto, not 'Auto'."),
        (LEAST + "format_version: 2", "format_version: "),
        (LEAST + "seed: 1\nseed: 2", "duplicate key"),
        ("data: {captions: c, images: i}", "knowledge.source must name"),
        ("data: {captions: c}", "data.images: Field required"),
    ],
)
def test_a_fault_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(KgcapError, match=re.escape(message)):
        load(tmp_path, text)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_reads_back_as_written(tmp_path, preset):
    params = starting_params(tmp_path, preset)
    assert load(tmp_path, render_params(params)) == params


@pytest.mark.parametrize("preset", PRESETS)
def test_only_the_presets_for_a_users_own_photos_take_their_limits_from_the_data(preset):
    p = starting_params(Path(), preset)
    limits = (p.text.min_count, p.model.max_length, p.model.max_characters)
    assert limits.count("auto") == {"best": 2, "fast": 3, "detector": 3}.get(preset, 0)


def test_best_becomes_fast_if_only_its_language_is_changed_to_chinese(tmp_path):
    best, fast = (render_params(starting_params(tmp_path, name)) for name in ("best", "fast"))
    chinese = ('language: "en"', 'language: "zh"')
    assert load(tmp_path, best.replace(*chinese)) == load(tmp_path, fast.replace(*chinese))
    edited = load(tmp_path, best.replace(*chinese).replace('epochs: "auto"', "epochs: 7"))
    assert (edited.model.architecture, edited.xe.epochs) == ("lstm", 7)


@pytest.mark.parametrize("preset", ["coco", "flickr30k"])
def test_the_papers_presets_hold_section_4_2(preset):
    p = starting_params(Path(), preset)
    assert (p.features.backend, p.features.encoder) == ("detectron2", None)
    assert "_C4_" in p.features.detector
    assert (p.features.detector_size, p.features.regions, p.text.vocabulary_size) == (256, 36, 8000)
    assert (p.model.width, p.model.dropout, p.knowledge_weight) == (512, 0.5, 0.2)
    assert (p.xe.learning_rate, p.xe.decay, p.xe.decay_every, p.xe.batch_size) == (5e-4, 0.7, 5, 64)
    assert (p.xe.epochs, p.xe.patience, p.xe.monitor) == (30, 5, "Bleu_4")
    assert (p.scst.learning_rate, p.scst.batch_size, p.scst.epochs) == (1e-4, 32, 20)
    assert (p.evaluate.beam_size, p.model.max_length, p.knowledge.objects) == (3, 16, 3)


def test_flickr30k_zh_holds_the_second_papers_settings():
    p = starting_params(Path(), "flickr30k-zh")
    assert (p.model.architecture, p.model.width, p.knowledge_weight) == ("rnn", 256, 0)
    assert (p.features.backend, p.features.detector) == ("classifier", "timm/vgg16.tv_in1k")
    assert (p.xe.optimizer, 5 * p.xe.batch_size, p.scst.epochs) == ("rmsprop", 100, 0)
    assert (p.evaluate.beam_size, p.model.max_length, p.model.max_characters) == (7, 20, 20)


@pytest.mark.parametrize("stage", [stage for stage in STAGES if stage != "check"])
def test_a_stage_declares_every_parameter_that_it_reads(stage):
    definition = YAML(typ="safe").load(CHECKOUT / "dvc.yaml")["stages"][stage]
    declared = definition.get("do", definition).get("params", [])
    source = (PIPELINE / "stages" / f"{stage.replace('-', '_')}.py").read_text()
    for shared in set(re.findall(r"from \.shared\.(\w+)", source)) - {"models"}:
        source += (PIPELINE / f"stages/shared/{shared}.py").read_text()
    source = re.sub(
        r"\bfrom \S+|_?params\.data\.images" if stage == "features" else r"\bfrom \S+", "", source
    )
    # The stage's input record holds these: see test_tags.py.
    recorded = "lambda_in_training|tagger" + r"|knowledge\w*" * (stage == "evaluate")
    source = re.sub(rf"params\.({recorded})", "", source)
    keys = re.findall(r"\bparams\.([\w.]+)", source)
    assert {d for d in declared if any(f"{key}.".startswith(f"{d}.") for key in keys)} == set(
        declared
    )
    assert [key for key in keys if not any(f"{key}.".startswith(f"{d}.") for d in declared)] == []
