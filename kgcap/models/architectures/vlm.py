"""The language model of a pretrained vision-language model, tuned by LoRA (Hu et al., 2021).

It reads the stored image tokens in a prompt, and its answer is the caption.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor

from kgcap.models.base_model import BaseModel
from kgcap.models.batches import Batch
from kgcap.models.interface import CaptionModel, ModelConfig, SearchStyle
from kgcap.models.packing import computed, preceding_tokens
from kgcap.models.shared_prefix import ATTENTION, Captions, Prompt
from kgcap.models.subwords import END_OF_TURN, Subwords
from kgcap.runtime.devices import mixed_precision
from kgcap.text.vocabulary import Vocabulary

_ADAPTED = ["q_proj", "k_proj", "v_proj", "o_proj", "down_proj"]
_CACHED_TOKENS_AT_ONCE = 6000

Memory = tuple[Tensor, ...]
"""Each layer's keys and values of the photos' prompts."""
State = tuple[Tensor, ...]
"""The token that each row read last, then each layer's keys and values of its tokens."""


@dataclass(frozen=True, kw_only=True)
class VlmConfig(ModelConfig):
    rank: int = 16
    alpha: float = 32
    prompt: str = "Describe this photo briefly."

    def __post_init__(self) -> None:
        if not (type(self.rank) is int and self.rank > 0 and self.alpha > 0):
            raise ValueError("rank must be a whole number above 0, and alpha a number above 0.")
        if not isinstance(self.prompt, str):
            raise ValueError("prompt must be text.")


class Vlm(CaptionModel):
    Config = VlmConfig
    config: VlmConfig
    tokenizer: Subwords
    before_photo: Tensor
    after_photo: Tensor
    forbidden: Tensor

    def __init__(self, config: VlmConfig, vocabulary: Vocabulary, base: BaseModel) -> None:
        super().__init__(config, vocabulary)
        self.tokenizer = tokenizer = self.tokenizer_for(vocabulary, base)
        self.search = SearchStyle(_CACHED_TOKENS_AT_ONCE // config.max_length, like_generate=True)
        whole = base.load().requires_grad_(False)
        self.decoder, self.output = whole.model.text_model, whole.lm_head
        self.decoder.set_attn_implementation(ATTENTION)
        lora = LoraConfig(
            r=config.rank,
            lora_alpha=config.alpha,
            lora_dropout=config.dropout,
            target_modules=_ADAPTED,
        )
        inject_adapter_in_model(lora, self.decoder)
        for layer in self._adapters():
            layer.lora_A.float()
            layer.lora_B.float()
            layer.cast_input_dtype_enabled = False  # Autocast converts the far smaller weights.

        # The chat template of these models, for one tile, up to the start token.
        edge = tokenizer.markup("<fake_token_around_image>")
        before = [*tokenizer.markup(f"{base.tokenizer.bos_token}User:"), *edge]
        before += tokenizer.markup("<global-img>")
        after = [*edge, *tokenizer.plain([config.prompt])[0]]
        after += tokenizer.markup(f"{END_OF_TURN}\nAssistant:")[:-1]
        forbidden = torch.zeros(len(tokenizer))
        forbidden[[token for token in tokenizer.special if token != tokenizer.end]] = -torch.inf
        self.register_buffer("before_photo", torch.tensor(before), persistent=False)
        self.register_buffer("after_photo", torch.tensor(after), persistent=False)
        self.register_buffer("forbidden", forbidden, persistent=False)

    @classmethod
    def build(cls, config: ModelConfig, vocabulary: Vocabulary, base: BaseModel) -> Self:
        assert isinstance(config, VlmConfig)
        return cls(config, vocabulary, base)

    @classmethod
    def tokenizer_for(cls, vocabulary: Vocabulary, base: BaseModel) -> Subwords:
        return Subwords(base.tokenizer, vocabulary)

    def encode(self, batch: Batch) -> Memory:
        before, after = (
            self.decoder.embed_tokens(ids).expand(len(batch.features), -1, -1)
            for ids in (self.before_photo, self.after_photo)
        )
        prompts = torch.cat([before, batch.features.to(before.dtype), after], 1)
        positions = torch.arange(prompts.shape[1], device=prompts.device)
        self._decode(prompts, positions, reading := Prompt())
        return tuple(reading.cache)

    def start(self, memory: Memory, photos: Tensor) -> State:
        return torch.zeros_like(photos), *(layer[:, :, :0][photos] for layer in memory)

    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        rows = torch.arange(len(photos), device=photos.device)
        reading = Captions(memory, photos, state[1:], 1, rows)
        return self._logits(tokens, reading) + self.forbidden, (tokens, *reading.cache)

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        """No token is forbidden here, so that the loss is transformers' own."""
        every = torch.arange(captions.numel(), device=captions.device).view(captions.shape)
        wanted = computed(every, captions, self.tokenizer.pad)
        places = wanted if len(wanted) else every[0, :1]  # Each rank must have every gradient.
        past = self.start(memory, photos)[1:]
        reading = Captions(memory, photos, past, captions.shape[1], places)
        tokens = preceding_tokens(captions, self.tokenizer.start).take(places)
        return self._logits(tokens, reading)[: len(wanted)].float()

    def region_weights(self, memory: Memory, photos: Tensor, before: State, after: State) -> Tensor:
        """The attention to the image tokens, averaged over the heads and layers."""
        rows, layers = torch.arange(len(photos)).to(photos), list[Tensor]()
        self._logits(after[0], Captions(memory, photos, before[1:], 1, rows, on_prompt=layers))
        on_photo = torch.stack(layers).mean(0)[:, len(self.before_photo) : -len(self.after_photo)]
        return on_photo / on_photo.sum(1, keepdim=True)

    @contextmanager
    def untuned(self) -> Iterator[bool]:
        for layer in self._adapters():
            layer.enable_adapters(False)
        try:
            yield True
        finally:
            for layer in self._adapters():
                layer.enable_adapters(True)

    @torch.no_grad()
    def weight_changes(self) -> dict[str, Tensor]:
        """What the adapters add to each layer's weight, by the layer's name in the decoder."""
        layers = self.decoder.named_modules()
        return {
            n: own.get_delta_weight("default") for n, own in layers if isinstance(own, LoraLayer)
        }

    def _logits(self, tokens: Tensor, reading: Captions) -> Tensor:
        earlier = reading.prompts[0].shape[2] + reading.past[0].shape[2]
        positions = earlier + reading.places % reading.length
        (hidden,) = self._decode(self.decoder.embed_tokens(tokens)[None], positions, reading)
        return self.output(hidden)[:, : len(self.tokenizer)]

    def _decode(self, inputs: Tensor, positions: Tensor, reading: Prompt | Captions) -> Tensor:
        with mixed_precision(inputs.device, inputs.dtype == torch.bfloat16):
            return self.decoder(
                inputs_embeds=inputs, position_ids=positions[None], use_cache=False, reading=reading
            ).last_hidden_state

    def _adapters(self) -> list[LoraLayer]:
        return [layer for layer in self.decoder.modules() if isinstance(layer, LoraLayer)]
