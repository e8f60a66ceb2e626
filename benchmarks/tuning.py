"""transformers and peft on the model of `best`: in batches, on one tile, with the same adapters."""

from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from PIL import Image
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForImageTextToText, AutoProcessor

from . import workload as w
from .workload import Job, Workload


def finetune(work: Workload) -> Job:
    """Each photo is decoded and each caption is tokenised once, before the epochs."""
    model, processor, prompt = _load(work)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, w.TUNING_RATE, fused=True)
    tokenizer, sentences = processor.tokenizer, work.sentences()

    def job() -> None:
        inputs = _prepare(work, processor, prompt, work.photos)
        endings = [f" {sentence}<end_of_utterance>" for own in sentences for sentence in own]
        answers = [torch.tensor(ids) for ids in tokenizer(endings).input_ids]
        for _ in range(w.TUNING_EPOCHS):
            for rows in torch.randperm(len(answers)).split(w.TUNING_PHOTOS * w.CAPTIONS):
                labels = pad_sequence([answers[row] for row in rows], True, -100).to(work.device)
                said = labels.masked_fill(labels < 0, tokenizer.pad_token_id)
                photos = rows // w.CAPTIONS
                ids = torch.cat([inputs.input_ids[photos], said[:, :-1]], 1)
                with work.autocast():
                    pixels, kept = inputs.pixel_values[photos], labels.shape[1]
                    logits = model(input_ids=ids, pixel_values=pixels, logits_to_keep=kept).logits
                    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(trained, 1)
                optimizer.step()

    return job


def caption_best(work: Workload) -> Job:
    model, processor, prompt = _load(work)
    model, size = model.merge_and_unload().eval(), w.PHOTOS_AT_ONCE[work.device]

    def job() -> None:
        for start in range(0, len(work.photos), size):
            inputs = _prepare(work, processor, prompt, work.photos[start : start + size])
            ids = model.generate(**inputs, num_beams=w.BEAM_SIZE, max_new_tokens=w.MAX_LENGTH)
            processor.batch_decode(ids[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)

    return job


def _load(work: Workload) -> tuple[Any, Any, str]:
    dtype = torch.bfloat16 if work.bfloat16 else torch.float32
    model = AutoModelForImageTextToText.from_pretrained(w.VLM, dtype=dtype).to(work.device)
    lora = LoraConfig(r=16, lora_alpha=32, target_modules=r".*text_model.*([qkvo]|down)_proj")
    processor = AutoProcessor.from_pretrained(w.VLM, do_image_splitting=False, do_resize=False)
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": w.PROMPT}]}
    prompt = processor.apply_chat_template([turn], add_generation_prompt=True)
    return get_peft_model(model, lora), processor, prompt


def _prepare(work: Workload, processor: Any, prompt: str, paths: list) -> Any:
    photos = [[Image.open(path).convert("RGB").resize((512, 512))] for path in paths]
    return processor(text=[prompt] * len(paths), images=photos, return_tensors="pt").to(work.device)
