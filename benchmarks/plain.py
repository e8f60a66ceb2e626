"""An attention LSTM as it is usually written: every layer in a loop over time, padding and all."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgcap.text.vocabulary import END, PAD, START

from . import workload as w
from .libraries import cider_against
from .workload import Job, Workload

_State = tuple[Tensor, ...]


class _Captioner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.drop = nn.Embedding(w.TOKENS, w.WIDTH), nn.Dropout(w.DROPOUT)
        self.project, self.keys = nn.Linear(w.FEATURE_WIDTH, w.WIDTH), nn.Linear(w.WIDTH, w.WIDTH)
        self.query, self.score = nn.Linear(w.WIDTH, w.WIDTH), nn.Linear(w.WIDTH, 1)
        self.cell, self.output = nn.LSTMCell(2 * w.WIDTH, w.WIDTH), nn.Linear(w.WIDTH, w.TOKENS)
        self.output.bias.data = (1e6 * w.word_frequencies() + 1).log()

    def start(self, features: Tensor, rows_each: int) -> tuple[_State, _State, Tensor]:
        v = self.drop(self.project(features).relu())
        v, keys = (part.repeat_interleave(rows_each, 0) for part in (v, self.keys(v)))
        h = v.new_zeros(len(v), w.WIDTH)
        return (v, keys), (h, h), torch.full((len(v),), START, device=v.device)

    def step(self, regions: _State, state: _State, words: Tensor) -> tuple[Tensor, _State]:
        v, keys = regions
        alpha = self.score((keys + self.query(state[0])[:, None]).tanh()).softmax(1)
        state = self.cell(torch.cat([self.drop(self.embed(words)), (alpha.mT @ v)[:, 0]], 1), state)
        return self.output(self.drop(state[0])), state


def xe(work: Workload) -> Job:
    model, (features, references, _) = _Captioner().to(work.device), work.batch(w.XE_PHOTOS)
    optimizer, captions = torch.optim.Adam(model.parameters()), references.flatten(0, 1)

    @work.autocast()
    def loss() -> Tensor:
        (regions, state, words), losses = model.start(features, w.CAPTIONS), []
        for answers in captions[:, : w.MAX_LENGTH].T:
            logits, state = model.step(regions, state, words)
            losses.append(F.cross_entropy(logits, answers, ignore_index=PAD, reduction="sum"))
            words = answers
        return torch.stack(losses).sum() / (captions != PAD).sum()

    return lambda: _update(optimizer, loss())


def scst(work: Workload) -> Job:
    model, batch = _Captioner().to(work.device).eval(), work.batch(w.SCST_PHOTOS)
    optimizer = torch.optim.Adam(model.parameters(), 1e-6)
    scores_of = cider_against(batch.references)

    @work.autocast()
    def decode(rows_each: int, greedy: bool) -> tuple[Tensor, Tensor]:
        regions, state, words = model.start(batch.features, rows_each)
        lengths, going = batch.lengths.repeat_interleave(rows_each), torch.ones_like(words)
        captions, log_p = [], []
        for position in range(w.MAX_LENGTH):
            logits, state = model.step(regions, state, words)
            logits[:, END] = w.end_score(position, lengths)
            scores = logits.log_softmax(1)
            words = scores.argmax(1) if greedy else scores.exp().multinomial(1)[:, 0]
            captions.append(words * going)
            log_p.append(scores.gather(1, words[:, None])[:, 0] * going)
            if not (going := going * (words != END)).any():
                break
        shape = (len(batch.features), rows_each)
        return torch.stack(captions, 1).unflatten(0, shape), torch.stack(log_p).sum(0).view(shape)

    def job() -> None:
        with torch.no_grad():
            baseline, _ = decode(1, greedy=True)
        samples, log_p = decode(w.SAMPLES, greedy=False)
        rewards = scores_of(torch.cat([baseline, samples], 1)).to(log_p)
        _update(optimizer, -((rewards[:, 1:] - rewards[:, :1]) * log_p).mean())

    return job


def beam(work: Workload) -> Job:
    model, batch = _Captioner().to(work.device).eval(), work.batch(w.BEAM_PHOTOS)
    photos = torch.arange(w.BEAM_PHOTOS, device=work.device)

    @torch.no_grad()
    def job() -> list[list[int]]:
        regions, state, words = model.start(batch.features, w.BEAM_SIZE)
        scores = torch.tensor([0] + [-torch.inf] * (w.BEAM_SIZE - 1), device=work.device)
        scores, beams = scores.repeat(len(photos))[:, None], words[:, None]
        for position in range(w.MAX_LENGTH):
            logits, state = model.step(regions, state, words)
            logits[:, END] = w.end_score(position, batch.lengths.repeat_interleave(w.BEAM_SIZE))
            best, chosen = (scores + logits.log_softmax(1)).view(len(photos), -1).topk(w.BEAM_SIZE)
            parents = (photos[:, None] * w.BEAM_SIZE + chosen // w.TOKENS).flatten()
            scores, words = best.view(-1, 1), (chosen % w.TOKENS).flatten()
            state = tuple(part[parents] for part in state)
            beams = torch.cat([beams[parents], words[:, None]], 1)
            if (beams == END).any(1).all():
                break
        return beams[:: w.BEAM_SIZE, 1:].tolist()

    return job


def _update(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
