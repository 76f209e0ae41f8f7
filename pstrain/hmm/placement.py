"""What a search made of one recording, and its times once the boundaries are refined."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float32, Float64, Ints
from pstrain.corpus import causes
from pstrain.errors import InputError
from pstrain.formats.dictionary import base_word
from pstrain.formats.mdef_table import SILENCE
from pstrain.formats.transcript import PAUSE
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.recording import Recording
from pstrain.hmm import pieces, refining
from pstrain.hmm.alignment import Span
from pstrain.hmm.placing import AlignedPiece, Placer
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.timing import (
    CATCH_ALL_LABEL,
    Stretch,
    TimedPhone,
    TimedToken,
    TimedUtterance,
    TimedWord,
    boundaries_ms,
)
from pstrain.progress_bar import Advance, ignore
from pstrain.text import phrases
from pstrain.text.lexicon import CATCH_ALL, REMARK, Lexicon
from pstrain.text.phrases import SearchText
from pstrain.text.tokens import Token

_FRAMES_PER_PHONE = 8  # that a word which was not found counts for in the fit
_CONFIDENCE_SCALE = 1.5  # in spreads


class SpokenWord(NamedTuple):
    word: str
    place: int  # the index of the text's word or phrase that it is part of
    phones: Sequence[Span]  # without silence; none if it was not found
    guessed: bool


def spoken_words(part: AlignedPiece, text: SearchText, lexicon: Lexicon) -> Iterator[SpokenWord]:
    """Yield the words on a piece's path, with each phrase as the words of the chosen reading."""
    if alignment := part.aligned.alignment:
        for span, place in zip(alignment.words, alignment.places, strict=True):
            if 0 < place <= len(part.piece.words) and span.name != CATCH_ALL:
                words = _words(span.name, part.piece.words[place - 1], span.phones, text, lexicon)
                yield from (word for word in words if word.phones)


def with_unspoken(
    found: Sequence[SpokenWord], text: SearchText, lexicon: Lexicon
) -> list[SpokenWord]:
    """Return all the words of a text in order. A remark or a noise need not have been found."""
    placed, optional = {word.place for word in found}, {PAUSE, REMARK, *lexicon.fillers}
    absent = ((n, x) for n, x in enumerate(text.words) if n not in placed and x not in optional)
    missing = (word for n, name in absent for word in _words(name, n, (), text, lexicon))
    return sorted([*found, *missing], key=lambda word: word.place)


def _words(
    name: str, place: int, spans: Sequence[Span], text: SearchText, lexicon: Lexicon
) -> Iterator[SpokenWord]:
    parts, phones = phrases.parts_of(name, lexicon), iter(spans)
    for word, size in [(x.word, len(x.phones)) for x in parts] if parts else [(name, None)]:
        own = [phone for phone in itertools.islice(phones, size) if phone.name != SILENCE]
        if parts and word == REMARK:
            yield SpokenWord(text.tokens[text.owners[place]].written, place, own, False)
        else:
            guessed = word in lexicon.guessed or word not in lexicon.entries
            yield SpokenWord(base_word(word), place, own, guessed)


@dataclass(eq=False)
class Placement:
    """A text's words on a recording's frames."""

    text: SearchText
    words: list[SpokenWord]
    confidences: list[float]
    untranscribed: list[tuple[int, int]]  # first and end frames
    fit: float
    ms: Ints  # when each frame begins, and the last ends
    firsts: Ints  # the first frame of each phone, pauses included, and the end of the last
    labels: Ints  # a number for each of those phones
    fine_cepstra: Float32 | None  # for refining

    def timed(self, name: str) -> TimedUtterance:
        ms, words, by_token = self.ms.tolist(), [], [list[TimedWord]() for _ in self.text.tokens]
        for (word, place, spans, guessed), trust in zip(self.words, self.confidences, strict=True):
            labels = (CATCH_ALL_LABEL if span.name == CATCH_ALL else span.name for span in spans)
            phones = [
                TimedPhone(x, ms[y.first], ms[y.end]) for x, y in zip(labels, spans, strict=True)
            ]
            start, end = (phones[0].start_ms, phones[-1].end_ms) if phones else (None, None)
            words.append(TimedWord(word, start, end, phones, round(trust, 3), guessed))
            by_token[self.text.owners[place]].append(words[-1])
        tokens = list(map(_timed_token, self.text.tokens, by_token))
        stretches = [Stretch(ms[first], ms[end]) for first, end in self.untranscribed]
        return TimedUtterance(name, ms[-1], round(self.fit, 3), words, tokens, stretches)


def _timed_token(token: Token, words: Sequence[TimedWord]) -> TimedToken:
    found = [word for word in words if word.phones]
    times = (found[0].start_ms, found[-1].end_ms) if found else (None, None)
    return TimedToken(token.written, *times, [word.word for word in words])


@dataclass(frozen=True)
class Timer:
    """Finds the times of texts with one model."""

    scorer: Scorer
    config: FeatureConfig
    lexicon: Lexicon
    is_exact: bool = False  # whether every word is taken to be spoken, and nothing else
    refines: bool = True

    def place(
        self,
        sound: Recording,
        text: SearchText,
        n_threads: int = 1,
        advance: Advance = ignore,
    ) -> Placement:
        """Search one recording. Any thread may call this."""
        front_end = self.config.front_end
        extra = [refining.front_end(front_end)] * self.refines
        frames, *fine = sound.cepstra([front_end, *extra], n_threads)
        inputs = self.scorer, self.lexicon, text, frames, self.config.vectors
        placer = Placer(*inputs, n_threads, advance)
        cut, is_sound = ([placer.whole()], None) if self.is_exact else placer.cut()
        path = _Path(placer)
        for part in placer.align(cut, is_exact=self.is_exact):
            if self.is_exact and (problem := part.aligned.result.problem):
                raise InputError(problem)
            path.add(part)
        ms = np.array(boundaries_ms(front_end, len(frames), sound.seconds))
        return path.placement(is_sound, ms, fine[0] if fine else None)

    def refine(self, placements: Sequence[Placement]) -> None:
        """Refine the boundaries of several placements together, in place."""
        chosen = [each for each in placements if each.fine_cepstra is not None]
        if phones := [
            refining.Phones(each.labels, each.ms[each.firsts].astype(float), each.fine_cepstra)
            for each in placements
            if each.fine_cepstra is not None
        ]:
            times = refining.refined(phones, refining.front_end(self.config.front_end))
            for each, own in zip(chosen, times, strict=True):
                each.ms = np.rint(np.interp(range(len(each.ms)), each.firsts, own)).astype(int)


class _Path:
    """Joins the paths of a recording's pieces."""

    def __init__(self, placer: Placer) -> None:
        self._placer, n_frame = placer, len(placer.features)
        self._any_speech = placer.scores.catch_all(placer.penalty)
        self._scores = self._any_speech.astype(np.float64)
        self._is_free = np.ones(n_frame, bool)  # whether the text leaves the frame unexplained
        self._is_filler = np.ones(n_frame, bool)
        self._phones = {0: SILENCE, n_frame: SILENCE}  # by first frame
        self._found: list[SpokenWord] = []

    def add(self, part: AlignedPiece) -> None:
        if (path := part.aligned.alignment) is None:
            return
        placer, (_, first, end) = self._placer, part.piece
        mdef = placer.scorer.model.mdef
        self._scores[first:end], self._is_free[first:end] = path.scores, False
        self._is_filler[first:end] = mdef.is_filler[mdef.triphones[path.rows, 0]]
        for span in path.words:
            self._is_free[first + span.first : first + span.end] = span.name == CATCH_ALL
        self._phones |= {first + span.first: span.name for span in path.phones} | {end: SILENCE}
        for word in spoken_words(part, placer.text, placer.lexicon):
            spans = [Span(x.name, first + x.first, first + x.end, 0) for x in word.phones]
            self._found.append(word._replace(phones=spans))

    def placement(self, is_sound: Bools | None, ms: Ints, fine: Float32 | None) -> Placement:
        placer, text = self._placer, self._placer.text
        words = with_unspoken(self._found, text, placer.lexicon)
        margins = np.concatenate([[0], np.cumsum(self._scores - self._any_speech)])
        margins /= placer.spread
        confidences = [_confidence(word.phones, margins, placer.wrong_word_cost) for word in words]
        absent = {word.place for word in words if not word.phones}
        n_absent_phone = sum(len(placer.phones_of(text.words[n])) for n in absent)
        stretches = [] if is_sound is None else pieces.untranscribed(self._is_free, is_sound)
        firsts, index = sorted(self._phones), placer.scorer.model.mdef.phone_index
        labels = np.array([index.get(self._phones[first], -1) for first in firsts[:-1]])
        if not self._found and len(ms) <= n_absent_phone * placer.scorer.model.mdef.n_state:
            raise InputError(f"{causes.TOO_SHORT} for its text")
        fit = self._fit(_FRAMES_PER_PHONE * n_absent_phone)
        return Placement(
            text, words, confidences, stretches, fit, ms, np.array(firsts), labels, fine
        )

    def _fit(self, n_absent_frame: int) -> float:
        """Return the measure of fit.py. The catch-all scores what text or speech alone has."""
        scores, mdef = self._placer.scores, self._placer.scorer.model.mdef
        is_quiet = self._is_filler & mdef.is_filler[scores.costs.argmin(axis=1) // mdef.n_state]
        total = np.sum(self._scores - scores.best, where=~is_quiet)
        total -= n_absent_frame * self._placer.penalty * self._placer.spread
        return float(total) / max(1, int((~is_quiet).sum()) + n_absent_frame)


def _confidence(phones: Sequence[Span], margins: Float64, cost: float) -> float:
    """Return the tempered posterior of a word against the catch-all in its place."""
    if not phones:
        return 0.0
    if phones[0].name == CATCH_ALL:
        return 0.5
    margin = margins[phones[-1].end] - margins[phones[0].first] + cost
    return (1 + math.tanh(margin / _CONFIDENCE_SCALE / 2)) / 2
