"""Steering a search by a photo's tags."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kgcap.data.pixels import Source
from kgcap.knowledge.concepts import Concept
from kgcap.knowledge.habits import absence
from kgcap.knowledge.names import FORMS, NameTable, NamingTokenizer, name_table, whole_tokens
from kgcap.knowledge.tag_set import TagSet, TagSettings
from kgcap.knowledge.tagging import Tag, Tagger, photo_vectors
from kgcap.models.batches import Batch
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import Searchable
from kgcap.models.with_names import WithNames
from kgcap.runtime.model_names import Locate, as_given, without_revision
from kgcap.vision.stored_settings import Settings
from kgcap.vision.weights import recorded_weights


class TagGuide:
    def __init__(self, model: TrainedModel, tag_set: TagSet, locate: Locate = as_given) -> None:
        network, self.entries = model.network, tag_set.entries
        self._see = PhotoReader(tag_set.settings, model.features, network.device, locate)
        self._tagger = Tagger(tag_set)
        self._habits = [(h, whole_tokens(h.words, network.tokenizer)) for h in tag_set.habits]
        names = [form for entry in self.entries for form in entry.forms]
        self.tokenizer = NamingTokenizer(network.tokenizer, names, model.vocabulary.language)
        self.table = name_table(tag_set, network.tokenizer)
        self._on_device = NameTable(*(part.to(network.device) for part in self.table))

    def with_names(self, model: Searchable) -> WithNames:
        """The model, able to say the names. Equation 15 goes around this."""
        return WithNames(model, self._on_device, self.tokenizer)

    def steer(
        self, batch: Batch, photos: Sequence[Source], features: Tensor
    ) -> tuple[Batch, list[list[Tag]]]:
        """The batch, with each name's p_k after those of the model's own tokens; and the tags."""
        vectors = self._see(photos, features)
        tags, of_tokens = list(self._tagger(vectors)), batch.prior.clone()
        for habit, tokens in self._habits:
            of_tokens[:, tokens] = -absence(habit, vectors)[:, None]
        of_names = torch.zeros(len(tags), len(self.entries), FORMS)
        for row, own in zip(of_names, tags, strict=True):
            for tag in own:
                row[tag.entry] = tag.p
        return batch._replace(prior=torch.cat([of_tokens, of_names.flatten(1)], 1)), tags

    def path(self, entry: int, stand_in: str) -> tuple[str, ...]:
        """The word whose place a name took, and any edges that join the two."""
        own = self.entries[entry]
        if stand_in in own.forms:
            return ()
        relatives = (other.concept for other in self.entries if stand_in in other.forms)
        edges = (_edges_between(own.concept, relative) for relative in relatives)
        return f"in the place of {stand_in}", *next(filter(None, edges), ())


def _edges_between(concept: Concept, relative: Concept) -> list[str]:
    if relative.name in concept.kinds:
        return [f"{concept.name} IsA {relative.name}"]
    shared = [kind for kind in concept.kinds if kind in relative.kinds][:1]
    return [f"{own.name} IsA {kind}" for kind in shared for own in (concept, relative)]


class PhotoReader:
    """Gives photos' SigLIP vectors: from their features, if those hold them, as `fast`'s do."""

    def __init__(
        self, settings: TagSettings, features: Settings, device: torch.device, locate: Locate
    ) -> None:
        encoder, self._matcher = recorded_weights(features).get("encoder"), None
        if not (
            encoder
            and encoder["revision"] == settings.files["revision"]
            and without_revision(features["encoder"]) == without_revision(settings.tagger)
            and "imported" not in features
        ):
            from kgcap.vision.matching import Matcher

            self._matcher = Matcher(settings.tagger, device, settings.files, locate, "tagger")

    def __call__(self, photos: Sequence[Source], features: Tensor) -> Tensor:
        if self._matcher:
            return photo_vectors(self._matcher.see(photos))
        return photo_vectors(features[:, 0].half().chunk(2, 1)[1])
