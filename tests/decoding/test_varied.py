import math
from collections import Counter

import pytest
import torch
from transformers import TopPLogitsWarper

from kgcap.decoding.beam import hypotheses
from kgcap.decoding.settings import Decoding, Variety
from kgcap.decoding.varied import diverse, sampled
from kgcap.errors import KgcapError
from kgcap.models.batches import Batch
from kgcap.models.ensemble import with_partners
from kgcap.text.vocabulary import END, PAD
from support import DEVICES, architectures, random_photos, tiny_model


def next_scores(model, batch, photo, said):
    """By teacher forcing, which shares no code with the searches."""
    captions = torch.tensor([[*said, END]], device=batch.prior.device)
    logits = model(model.encode(batch), captions.new_tensor([photo]), captions)
    return logits[len(said)].log_softmax(0).detach()


def ids_of(found):
    return [[hypothesis.ids for hypothesis in own] for own in found]


@pytest.mark.parametrize(("temperature", "top_p"), [(1, 1), (0.5, 1), (1, 0.6), (2, 0.8)])
def test_draws_follow_transformers_temperature_and_top_p(temperature, top_p):
    model = tiny_model(max_length=1)
    one = random_photos(model, 1)
    batch = Batch(*(part.expand(100, *part.shape[1:]) for part in one))
    found = sampled(model, batch, Decoding(200), Variety(temperature, top_p), range(100))
    counts = Counter(ids[0] for own in ids_of(found) for ids in own)
    scores = next_scores(model, one, 0, []).index_fill(0, torch.tensor(END), -math.inf)
    expected = TopPLogitsWarper(top_p)(None, scores[None] / temperature)[0].softmax(0)
    assert set(counts) <= set(expected.nonzero()[:, 0].tolist())
    drawn = [counts[token] / 20_000 for token in range(len(expected))]
    assert drawn == pytest.approx(expected.tolist(), abs=0.015)


@pytest.mark.parametrize("device", DEVICES)
def test_a_photos_draws_depend_on_the_seed_and_its_key_alone(device):
    model = tiny_model().to(device)
    batch = random_photos(model, 3)

    def draws(rows, seed=0):
        own = Batch(*(part[rows] for part in batch))
        return sampled(model, own, Decoding(4, 0, 2), Variety(1.5, seed=seed), rows)

    assert ids_of(draws([2, 0])) == ids_of(draws([0, 1, 2]))[::-2] != ids_of(draws([2, 0], -1))
    for each in draws([1])[0]:
        steps = (next_scores(model, batch, 1, each.ids[:n])[t] for n, t in enumerate(each.ids))
        assert each.log_probability(Decoding(4, 0, 2)) == pytest.approx(sum(steps).item())


@architectures
def test_the_coldest_sample_and_one_diverse_beam_are_greedy(architecture):
    model, one = tiny_model(architecture=architecture), Decoding(1, repeat_penalty=1)
    batch = random_photos(model, 9)
    greedy = ids_of(hypotheses(model, batch, one, 1))
    for variety in (Variety(temperature=1e-300), Variety(top_p=1e-9)):
        assert ids_of(sampled(model, batch, one, variety, range(9))) == greedy
    assert ids_of(diverse(model, batch, one, Variety(diversity=9))) == greedy


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("diversity", [0.3, 2])
def test_diverse_beams_are_the_papers_written_out(diversity, device):
    model = tiny_model().to(device)
    batch = random_photos(model, 5)
    found = diverse(model, batch, Decoding(4), Variety(diversity=diversity))
    for photo, ours in enumerate(ids_of(found)):
        groups = []
        for _ in range(4):
            said = []
            while len(said) < model.max_length and END not in said:
                scores = next_scores(model, batch, photo, said)
                scores[PAD if said else END] = -math.inf
                for earlier in groups:
                    scores[earlier[len(said) : len(said) + 1]] -= diversity
                said.append(scores.argmax().item())
            groups.append(said)
        assert sorted(map(tuple, ours)) == sorted(set(map(tuple, groups)))


def test_an_ensemble_takes_the_mean_of_its_models_probabilities():
    models = [tiny_model(0), tiny_model(1, "transformer", feature_width=4, max_length=5)]
    pairs = [(model, random_photos(model, 3)) for model in models]
    found = hypotheses(with_partners(models[0], pairs[1:]), pairs[0][1], Decoding(3), 2)
    for photo, own in enumerate(found):
        for ids, score in own:
            steps = [
                sum(next_scores(*pair, photo, ids[:n])[token].exp() for pair in pairs) / 2
                for n, token in enumerate(ids)
            ]
            assert len(ids) <= 5 and score == pytest.approx(math.log(math.prod(steps)))


@pytest.mark.parametrize(
    "settings",
    [{"temperature": 0}, {"top_p": 1.1}, {"diversity": math.nan}, {"top_p": 1, "diversity": 1}],
)
def test_settings_that_mean_nothing_are_refused(settings):
    with pytest.raises(KgcapError, match="Give"):
        Variety(**settings)
