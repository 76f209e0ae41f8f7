"""Adapt a model to the very speech that it is about to align.

The speech is aligned once, to find the parts whose text is right. The model is then adapted on
those parts alone, so that it does not learn to accept a wrong text.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, TextIO

from pstrain.adaptation import methods
from pstrain.adaptation.foreign_phones import ForeignPhones
from pstrain.adaptation.methods import Method
from pstrain.alignment import cutting, speech
from pstrain.alignment.text_aligner import TextAligner
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.frontend.recording import Recording
from pstrain.hmm.batches import UtteranceSet
from pstrain.model import AcousticModel
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip
from pstrain.text.alternatives import search_text
from pstrain.text.lexicon import Lexicon
from pstrain.text.phones.mapping import PhoneMapping

# Each of these starts from the result of the one before it. MAP moves each Gaussian only as far as
# its own frames justify, so phones with the same source move apart as their speech grows.
_METHODS = (Method(mllr=True, tau=None), Method(mllr=True, tau=10.0))
_MAX_SECONDS = 3600  # a larger corpus is sampled
# If less than this share of the text is found, the adapted model looks for more, and adapts again.
_ENOUGH_FOUND = 0.8


class Adapted(NamedTuple):
    model: AcousticModel
    phone_map: PhoneMapping | None  # None if the dictionary has the original model's phones


def adapted(
    model: AcousticModel,
    foreign: ForeignPhones | None,
    corpus: Sequence[Utterance],
    lexicon: Lexicon,
    texts: Texts,
    n_threads: int,
    progress: TextIO | None,
) -> Adapted:
    """Return a copy of `model` that is adapted to `corpus`, or `model` if no text matches.

    If `model` was made for `foreign` phones, the speech first chooses their mapping. Nothing is
    reported about faulty utterances, since the alignment that follows will meet them too.
    """
    sample = _sample([each for each in corpus if not isinstance(texts[each.id], Skip)])
    n_token = sum(len(utterance.text.split()) for utterance in sample)
    start = model
    result = Adapted(model, foreign.nearest() if foreign else None)
    for _ in range(2):
        aligner = result.model.text_aligner(lexicon).for_checking()
        parts = _matching_parts(aligner, sample, texts, n_threads, progress)
        with _prepared(model, parts, lexicon, n_threads) as usable:
            if not usable.utterances:
                break
            phone_map = None
            if foreign:
                phone_map = foreign.heard(result.model, usable)
                start = foreign.model(phone_map)
            hmm = start.hmm()
            for method in _METHODS:
                hmm = methods.Adapter(hmm, usable).adapted(method)
        result = Adapted(start.with_hmm(hmm), phone_map)
        if sum(len(part.text.split()) for part in parts) >= _ENOUGH_FOUND * n_token:
            break
    return result


def _sample(corpus: Sequence[Utterance]) -> Sequence[Utterance]:
    """Return evenly spaced utterances that last for up to about `_MAX_SECONDS` in all.

    Those with times that the user has marked are always among them.
    """
    readable = [utterance for utterance in corpus if cutting.is_long(utterance, 0)]
    seconds = sum(utterance.duration() for utterance in readable)
    step = max(1, math.ceil(seconds / _MAX_SECONDS))
    return [each for index, each in enumerate(readable) if index % step == 0 or each.marks]


def _matching_parts(
    aligner: TextAligner,
    corpus: Sequence[Utterance],
    texts: Texts,
    n_threads: int,
    progress: TextIO | None,
) -> list[Utterance]:
    """Align the utterances, and return the stretches in which the text and the speech agree."""
    rate = aligner.config.front_end.samprate
    sound_of = partial(Recording.of_utterance, rate=rate, upsamples=True)
    parts: list[Utterance] = []
    with progress_bar.shown(progress) as advance:
        outcomes = speech.each_recording(corpus, texts, sound_of, aligner.place, n_threads, advance)
        for utterance, outcome in outcomes:
            if isinstance(outcome, Skip):
                continue
            if _is_checked(utterance):
                parts.append(utterance)
            else:
                parts += cutting.matching_parts(outcome.timed(utterance.id), utterance)
    return parts


def _is_checked(utterance: Utterance) -> bool:
    """Return whether the user has marked a short utterance's times, and so vouches for its text."""
    return bool(utterance.marks) and not cutting.is_long(utterance)


@contextmanager
def _prepared(
    model: AcousticModel, parts: Sequence[Utterance], lexicon: Lexicon, n_threads: int
) -> Iterator[UtteranceSet]:
    texts: Texts = {part.id: search_text(part.text, lexicon) for part in parts}
    with speech.prepared(model, parts, lexicon, texts, n_threads, upsamples=True) as ready:
        yield ready.usable
