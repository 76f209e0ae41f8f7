"""Give a model the phones of another language, by copying the nearest of its own.

Articulatory features say which of the model's phones are plausible for a foreign phone, and the
speech chooses among those.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pstrain import limits, parallel
from pstrain.arrays import Float32, Float64, Floats
from pstrain.errors import InputError, some_of
from pstrain.hmm import cloning, left_to_right
from pstrain.hmm.batches import Batch, UtteranceSet
from pstrain.hmm.viterbi import Aligner
from pstrain.model import AcousticModel
from pstrain.text import oov, rules
from pstrain.text.lexicon import Lexicon
from pstrain.text.phones import ipa, mapping
from pstrain.text.phones.mapping import PhoneMapping
from pstrain.text.phones.similarity import Candidate, SimilarPhones

log = logging.getLogger(__name__)

# One unit of articulatory distance counts as this much log likelihood in each frame.
_DISTANCE_WEIGHT = 2.0
# The articulatory distance counts as much as this many further occurrences that favour no choice.
_PRIOR_OCCURRENCES = 10
_MAX_OCCURRENCES = 100  # of one phone, which are enough to choose by
_N_LISTED = 4  # the best candidates, which the phone map's file names


def find(
    model: AcousticModel, lexicon: Lexicon, texts: Iterable[str], phone_map: Path | None
) -> "ForeignPhones | None":
    """Return the phones of `lexicon` if they are foreign to `model`, or else None.

    They include those that the lexicon's rules give to the words of `texts`. With the user's own
    `phone_map`, any phones count as foreign. If the model's own phones were mapped, one new phone
    is enough, because the little speech that it learned from rarely has them all.
    """
    if not (lexicon.unusable or lexicon.rules or phone_map or model.is_mapped):
        return None
    fillers = set(lexicon.fillers)
    pronunciations = [
        entry.phones for word, entry in lexicon.entries.items() if word not in fillers
    ]
    by_rule = oov.guesser_for(lexicon).rules if model.is_mapped else lexicon.rules
    if by_rule:
        pronunciations += rules.unrestricted(by_rule, oov.unknown_words(lexicon, texts))
    uses = Counter(phone for pronunciation in pronunciations for phone in pronunciation)
    new = uses.keys() - set(model.phones)
    adds_phones = model.is_mapped and new and all(phone == phone.lower() for phone in new)
    if uses and (phone_map or adds_phones or mapping.is_foreign(uses, model.phones)):
        return ForeignPhones.of(model, uses, phone_map)
    return None


@dataclass(frozen=True, eq=False)
class ForeignPhones:
    """The phones of a dictionary, each with the phones of `original` that could stand for it."""

    original: AcousticModel
    candidates: Mapping[str, tuple[Candidate, ...]]  # the nearest first

    @classmethod
    def of(
        cls, model: AcousticModel, phones: Collection[str], phone_map: Path | None = None
    ) -> "ForeignPhones":
        """Find the candidates for `phones`. The file `phone_map` settles any that it lists."""
        fillers = set(np.compress(model.mdef.is_filler, model.phones).tolist())
        phones = sorted(set(phones) - fillers)
        if len(phones) > limits.MAPPED_PHONES:
            raise InputError(
                f"the dictionary has {len(phones):,} different phones, and at most "
                f"{limits.MAPPED_PHONES} can be mapped to the model's; "
                "give a dictionary that has a space between the phones of each word"
            )
        untrained = model.untrained_phones
        trained = [phone for phone in model.phones if phone not in untrained]
        listed = mapping.read(phone_map, phones, trained) if phone_map else {}
        if marks := list(filter(ipa.is_mark, phones)):
            log.warning(
                "%s",
                f"marks that stand alone in the dictionary take time as phones: {some_of(marks)}; "
                "to avoid that, join each to its letter",
            )
        similar = SimilarPhones([phone for phone in trained if phone not in fillers])
        is_spelling = not any(map(ipa.has_special_letter, phones))
        candidates = {
            phone: (Candidate(listed[phone], 0),)
            if phone in listed
            else similar.candidates(phone, is_spelling=is_spelling)
            for phone in phones
        }
        return cls(model, candidates)

    def model(self, phone_map: PhoneMapping) -> AcousticModel:
        """Return a model of the foreign phones, each a copy of the phone that is mapped to it."""
        return self.original.with_hmm(cloning.with_phones(self.original.hmm(), phone_map.chosen))

    def nearest(self) -> PhoneMapping:
        """Map each phone by its articulatory features alone."""
        return self._phone_map({})

    def heard(self, model: AcousticModel, speech: UtteranceSet) -> PhoneMapping:
        """Map each phone to the candidate that best fits its occurrences in `speech`.

        `model` has the foreign phones, and serves to find those occurrences.
        """
        aligner = Aligner(model.scorer())
        scorer = self.original.scorer()
        mdef = self.original.mdef
        states = np.arange(mdef.n_state)
        columns = {
            phone: mdef.n_state * np.array([cloning.owners(c.phones, mdef) for c in found]) + states
            for phone, found in self.candidates.items()
            if len(found) > 1
        }

        def occurrences(batch: Batch) -> list[tuple[str, Float32]]:
            return [
                (span.name, aligned.features[span.first : span.end])
                for aligned in aligner.align(batch)
                for span in (aligned.alignment.phones if aligned.alignment else ())
                if span.name in columns and span.end - span.first >= mdef.n_state
            ]

        fits: dict[str, list[Floats]] = defaultdict(list)
        for found in parallel.ordered_map(occurrences, speech.batches(), speech.n_threads):
            for phone, frames in found:
                if len(fits[phone]) < _MAX_OCCURRENCES:
                    scores = scorer.ci_log_likelihoods(frames)[:, columns[phone]]
                    fits[phone].append(left_to_right.best_scores(scores.T) / len(frames))
        return self._phone_map(
            {
                phone: np.sum(found, axis=0) / (len(found) + _PRIOR_OCCURRENCES)
                for phone, found in fits.items()
            }
        )

    def _phone_map(self, fits: Mapping[str, Float64]) -> PhoneMapping:
        """Choose among the candidates, given the mean log likelihoods of those that were heard."""
        chosen = {}
        plausible = {}
        for phone, candidates in self.candidates.items():
            distances = np.array([candidate.distance for candidate in candidates])
            order = np.argsort(_DISTANCE_WEIGHT * distances - fits.get(phone, 0), kind="stable")
            chosen[phone] = candidates[order[0]].phones
            plausible[phone] = [candidates[index].phones for index in order[:_N_LISTED]]
        return PhoneMapping(chosen, plausible)
