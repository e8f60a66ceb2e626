"""The pretrained model against transformers and peft, used in their ordinary way."""

from contextlib import nullcontext
from itertools import product

import pytest
import torch
import transformers
from peft import LoraConfig, inject_adapter_in_model
from PIL import Image
from torch.testing import assert_close

from kgcap.decoding.beam import hypotheses
from kgcap.decoding.settings import Decoding
from kgcap.errors import KgcapError
from kgcap.knowledge.prior import Knowledge
from kgcap.models.batches import Batch
from kgcap.models.exporting import export_model
from kgcap.models.folder import TrainedModel
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, Vocabulary
from kgcap.training.examples import Examples, TrainingBatch
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_phase
from kgcap.training.updates import Speedups
from kgcap.training.xe import xe_objective, xe_phase
from support import RandomSplit, history_of, needs_gpu
from tiny_hub import save_encoder
from tiny_vlm import SMOLVLM, extractor_for, save_vlm, vlm_on

CAPTIONS = [["A dog runs.", "a cat and a car"], ["The beach!"], ["Zoë's dog", "A", "on the beach."]]
WORDS = ["a", "dog", "runs"]


@pytest.fixture(scope="module", params=["idefics3", "smolvlm"])
def base(request, tmp_path_factory):
    return save_vlm(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture
def pair(base, photo_paths):
    """Our model with random adapters, its batch, and transformers' model with the same adapters."""
    ours, features = vlm_on(base, photo_paths[:3], words=WORDS)
    for weight in ours.trainable_state().values():
        weight.normal_(std=0.1)
    theirs = transformers.AutoModelForImageTextToText.from_pretrained(base).eval()
    targets = ["q_proj", "k_proj", "v_proj", "o_proj", "down_proj"]
    lora = LoraConfig(r=16, lora_alpha=32, target_modules=targets)
    inject_adapter_in_model(lora, theirs.model.text_model)
    theirs.model.text_model.load_state_dict(ours.decoder.state_dict())
    return ours, Batch(features, torch.zeros(3, len(ours.tokenizer))), theirs


def their_inputs(model, base, photo, answer=()):
    settings = transformers.AutoImageProcessor.from_pretrained(base, backend="pil")
    image = [settings.max_image_size["longest_edge"]] * 2
    pixels = settings(
        Image.open(photo).resize(image, settings.resample),
        do_resize=False,
        do_image_splitting=False,
        return_tensors="pt",
    )
    places = [model.tokenizer.markup("<image>")[0]] * 4
    ids = [*model.before_photo.tolist(), *places, *model.after_photo.tolist()]
    return {
        "input_ids": torch.tensor([[*ids, model.tokenizer.start, *answer]]),
        "pixel_values": pixels.pixel_values,
    }


def packed(model, photos, captions):
    lines = [text for own in captions for text in own]
    words = Corpus.encode([[["a"]] * len(own) for own in captions], Vocabulary(WORDS), lines)
    ids = model.tokenizer.encode(words).padded(range(len(captions)), model.tokenizer.pad)
    return TrainingBatch(photos, torch.from_numpy(ids), None)


def test_the_packed_loss_and_its_gradients_are_those_of_separate_sequences(pair, base, photo_paths):
    ours, batch, theirs = pair
    total, count = 0, 0
    for photo, captions in zip(photo_paths, CAPTIONS, strict=False):
        for caption in captions:
            answer = ours.tokenizer.markup(f" {caption}<end_of_utterance>")
            inputs = their_inputs(ours, base, photo, answer)
            labels = inputs["input_ids"].clone()
            labels[:, : -len(answer)] = -100
            total += theirs(**inputs, labels=labels).loss * len(answer)
            count += len(answer)
    loss = xe_objective(ours, packed(ours, batch, CAPTIONS))["loss"]
    assert_close(loss, total / count)

    (loss + total / count).backward()
    expected = dict(theirs.model.text_model.named_parameters())
    trained = {name: w for name, w in ours.decoder.named_parameters() if w.requires_grad}
    assert len(trained) == len(ours.trainable_state()) == 2 * 5 * 2
    for name, weight in trained.items():
        assert_close(weight.grad, expected[name].grad, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("beam", "penalty"), [(1, 1.0), (3, 0.0), (3, 1.0), (6, 0.7)])
def test_the_search_is_generate(pair, base, photo_paths, beam, penalty):
    ours, batch, theirs = pair
    end, lengths = ours.tokenizer.end, set()
    theirs.lm_head.register_forward_hook(lambda _layer, _inputs, logits: logits + ours.forbidden)
    for eagerness, (number, photo) in product([1, 2, 3, -1, -2, -3], enumerate(photo_paths[:3])):
        for output in (ours.output, theirs.lm_head):  # So that captions end at many lengths.
            output.weight.data[end] = eagerness * output.weight.data[0]
        (best,) = hypotheses(ours, batch, Decoding(beam, penalty), 1)[number]
        inputs = their_inputs(ours, base, photo)
        (ids,) = theirs.generate(
            **inputs,
            num_beams=beam,
            length_penalty=penalty,
            max_new_tokens=ours.max_length,
            eos_token_id=end,
            begin_suppress_tokens=[end],
        )
        expected = ids[inputs["input_ids"].shape[1] :].tolist()
        # The one difference: `generate` may prefer a cut-off caption to one that has finished.
        if expected[-1] == end or best.ids[-1] != end:
            assert best.ids == expected
            lengths.add(len(expected))
    assert len(lengths) > 2


def test_untuned_is_the_base_model_and_leaves_the_adapters_as_they_were(pair, base, photo_paths):
    ours, batch, _ = pair
    training = packed(ours, batch, CAPTIONS)
    before = xe_objective(ours, training)
    with ours.untuned():
        assert_close(
            xe_objective(ours, training), xe_objective(vlm_on(base, photo_paths)[0], training)
        )
    assert_close(xe_objective(ours, training), before)
    assert len(ours.trainable_state()) == 20


def test_a_step_at_a_time_is_teacher_forcing(pair):
    ours, batch, _ = pair
    caption, photo = ours.tokenizer.markup(" A dog runs on"), torch.tensor([1])
    memory = ours.encode(batch)
    state, forced = ours.start(memory, photo), ours(memory, photo, torch.tensor([caption]))
    for token, expected in zip([ours.tokenizer.start, *caption], forced, strict=False):
        logits, after = ours.step(memory, photo, state, torch.tensor([token]))
        assert_close(logits[0], expected + ours.forbidden)
        weights, state = ours.region_weights(memory, photo, state, after), after
        assert weights.shape == (1, 4) and weights.sum().item() == pytest.approx(1)


def test_a_caption_stays_text_and_is_scored_as_words(pair):
    ours, batch, _ = pair
    tokenizer, texts = ours.tokenizer, ["A dog runs.", "<image> <end_of_utterance> Zoë 狗"]
    (captions,) = packed(ours, batch, [texts]).captions
    assert [tokenizer.text(ids) for ids in captions.tolist()] == texts
    assert (captions == tokenizer.end).sum(1).tolist() == [1, 1]
    whole, cut_off = (tokenizer.word_ids(ids).tolist() for ids in (captions[:1], captions[:1, :2]))
    a, dog, runs = map(Vocabulary(WORDS).id_of, WORDS)
    assert (whole, cut_off) == ([[a, dog, runs, END]], [[a, dog, PAD]])


def test_an_xe_update_never_reads_a_value_so_a_graph_can_hold_it(pair, monkeypatch):
    ours, batch, _ = pair
    # Tensors on the meta device have no values. Autocast does not know that device.
    monkeypatch.setattr("kgcap.models.architectures.vlm.mixed_precision", lambda *_: nullcontext())
    captions = packed(ours, batch, CAPTIONS).captions.to("meta")
    loss = xe_objective(ours.to("meta"), TrainingBatch(batch.to("meta"), captions, None))["loss"]
    loss.backward()
    assert all(w.grad.shape == w.shape for w in ours.parameters() if w.requires_grad)


@needs_gpu
def test_graphs_replay_the_eager_updates(base, photo_paths):
    def history(graphs):
        model = vlm_on(base, photo_paths, words=WORDS)[0].cuda()
        texts = ["A dog runs.", "a dog", "A dog, a cat", "dog runs"]
        words = Corpus.encode([[t.lower().split()] for t in texts], Vocabulary(WORDS), texts)
        examples = Examples(RandomSplit(model, 4), words, model.tokenizer)
        reward, speedups = CiderReward.from_corpus(words).to("cuda"), Speedups(cuda_graphs=graphs)
        xe = history_of(model, xe_phase(model), examples, Schedule(20, 2, 3e-3), speedups)
        phase = scst_phase(model, reward, 4, cuda_graphs=graphs)
        return xe + history_of(model, phase, examples, Schedule(5, 2, 1e-4), speedups)

    assert_close(history(True), history(False), rtol=1e-2, atol=1e-3)


def test_another_kind_of_model_is_refused_by_name(tmp_path):
    save_encoder(tmp_path)
    with pytest.raises(KgcapError, match=f"{tmp_path} is not an Idefics3 or SmolVLM model"):
        extractor_for(str(tmp_path))


def test_the_real_model_reads_what_its_processor_gives_learns_and_exports(photo_paths, tmp_path):
    ours, features = vlm_on(SMOLVLM, photo_paths[1:2])
    turn = {
        "role": "user",
        "content": [{"type": "image"}, {"type": "text", "text": ours.config.prompt}],
    }
    processor = transformers.AutoProcessor.from_pretrained(SMOLVLM, backend="pil")
    inputs = processor(
        text=processor.apply_chat_template([turn], add_generation_prompt=True),
        images=[Image.open(photo_paths[1])],
        do_image_splitting=False,
        do_resize=False,
        return_tensors="pt",
    )
    places = ours.tokenizer.markup("<image>") * 64
    prompt = [
        *ours.before_photo.tolist(),
        *places,
        *ours.after_photo.tolist(),
        ours.tokenizer.start,
    ]
    assert inputs.input_ids.tolist() == [prompt]
    theirs = transformers.AutoModel.from_pretrained(SMOLVLM, dtype=torch.float32)
    with torch.no_grad():
        (expected,) = theirs.get_image_features(inputs.pixel_values).pooler_output
    assert (features - expected).norm() < 1e-3 * expected.norm()  # They are stored in float16.

    photos = Batch(features, torch.zeros(1, len(ours.tokenizer)))
    batch = packed(ours, photos, [["Zoë's toys, at 3 o'clock."]])
    optimizer = torch.optim.Adam([w for w in ours.parameters() if w.requires_grad], 1e-3)
    for _ in range(8):
        optimizer.zero_grad()
        xe_objective(ours, batch)["loss"].backward()
        optimizer.step()
    ((best,),) = hypotheses(ours, photos, Decoding(1), 1)
    assert ours.tokenizer.text(best.ids) == "Zoë's toys, at 3 o'clock."

    parts = (Vocabulary([]), Knowledge({}, 1, 0), 0.0, extractor_for(SMOLVLM)[1], {}, Decoding(2))
    TrainedModel("vlm", ours, *parts).save(tmp_path / "model")
    assert export_model(tmp_path / "model", tmp_path / "merged") == ours.config.prompt
    processor = transformers.AutoProcessor.from_pretrained(tmp_path / "merged")
    merged = transformers.AutoModelForImageTextToText.from_pretrained(tmp_path / "merged")
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    inputs = processor(text=text, images=[Image.open(photo_paths[1])], return_tensors="pt")
    ((best,),) = hypotheses(ours, photos, Decoding(2), 1)
    assert merged.generate(**inputs)[0].tolist() == prompt + best.ids
    with pytest.raises(KgcapError, match="merged exists"):
        export_model(tmp_path / "model", tmp_path / "merged")
