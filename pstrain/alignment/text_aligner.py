"""Align one recording with an imperfect text: search it, join the paths, and refine the times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pstrain.alignment import boundaries, segmentation, verification
from pstrain.alignment.recording_search import AlignedPiece, RecordingSearch
from pstrain.alignment.spoken_words import SpokenWord, spoken_words, with_unspoken
from pstrain.arrays import Bools, Float32, Float64, Ints
from pstrain.errors import InputError, Kind
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.recording import Recording
from pstrain.hmm.garbage import PENALTY
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import Span
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import GARBAGE, Lexicon
from pstrain.text.tokens import Token
from pstrain.timings.timed_text import (
    GARBAGE_LABEL,
    AlignedWord,
    Stretch,
    TimedPhone,
    TimedToken,
    TimedUtterance,
    boundaries_ms,
)

_FRAMES_PER_PHONE = 8  # that a word which was not found counts for in the fit
_CONFIDENCE_SCALE = 1.5  # in spreads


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
        ms, words, by_token = self.ms.tolist(), [], [list[AlignedWord]() for _ in self.text.tokens]
        for (word, place, spans, guessed), trust in zip(self.words, self.confidences, strict=True):
            labels = (GARBAGE_LABEL if span.name == GARBAGE else span.name for span in spans)
            phones = [
                TimedPhone(x, ms[y.first], ms[y.end]) for x, y in zip(labels, spans, strict=True)
            ]
            start, end = (phones[0].start_ms, phones[-1].end_ms) if phones else (None, None)
            words.append(AlignedWord(word, start, end, phones, round(trust, 3), guessed))
            by_token[self.text.token_indices[place]].append(words[-1])
        tokens = list(map(_timed_token, self.text.tokens, by_token))
        stretches = [Stretch(ms[first], ms[end]) for first, end in self.untranscribed]
        return TimedUtterance(name, ms[-1], round(self.fit, 3), words, tokens, stretches)


def _timed_token(token: Token, words: Sequence[AlignedWord]) -> TimedToken:
    found = [word for word in words if word.phones]
    times = (found[0].start_ms, found[-1].end_ms) if found else (None, None)
    return TimedToken(token.written, *times, [word.word for word in words])


@dataclass(frozen=True)
class TextAligner:
    """Finds the times of texts with one model."""

    scorer: Scorer
    config: FeatureConfig
    lexicon: Lexicon
    is_exact: bool = False  # whether every word is taken to be spoken, and nothing else
    refines: bool = True
    min_evidence: float = 0  # that a passage needs, as verification.py measures it

    def place(
        self,
        sound: Recording,
        text: SearchText,
        n_threads: int = 1,
        advance: Advance = ignore,
    ) -> Placement:
        """Search one recording. Any thread may call this."""
        front_end = self.config.front_end
        extra = [boundaries.front_end(front_end)] * self.refines
        frames, *fine = sound.cepstra([front_end, *extra], n_threads)
        inputs = self.scorer, self.lexicon, text, frames, self.config.vectors
        search = RecordingSearch(*inputs, n_threads, advance)
        cut, is_sound = search.cut(min_evidence=self.min_evidence)
        if self.is_exact:  # the coarse search then only lowers the confidence of a wrong text
            cut = [search.whole()]
            search.penalty = PENALTY
        path = _Path(search)
        for part in search.align(cut, is_exact=self.is_exact):
            if self.is_exact and (problem := part.aligned.result.problem):
                raise problem
            path.add(part)
        ms = np.array(boundaries_ms(front_end, len(frames), sound.seconds))
        return path.placement(None if self.is_exact else is_sound, ms, fine[0] if fine else None)

    def refine(self, placements: Sequence[Placement]) -> None:
        """Refine the boundaries of several placements together, in place."""
        chosen = [each for each in placements if each.fine_cepstra is not None]
        if phones := [
            boundaries.Phones(each.labels, each.ms[each.firsts].astype(float), each.fine_cepstra)
            for each in placements
            if each.fine_cepstra is not None
        ]:
            times = boundaries.refined(phones, boundaries.front_end(self.config.front_end))
            for each, own in zip(chosen, times, strict=True):
                each.ms = np.rint(np.interp(range(len(each.ms)), each.firsts, own)).astype(int)


class _Path:
    """Joins the paths of a recording's pieces."""

    def __init__(self, search: RecordingSearch) -> None:
        self._search, n_frame = search, len(search.features)
        self._any_speech = search.scores.garbage(search.penalty)
        self._scores = self._any_speech.astype(np.float64)
        self._is_free = np.ones(n_frame, bool)  # whether the text leaves the frame unexplained
        self._is_filler = np.ones(n_frame, bool)
        self._phones = {0: SILENCE, n_frame: SILENCE}  # by first frame
        self._found: list[SpokenWord] = []

    def add(self, part: AlignedPiece) -> None:
        if (path := part.aligned.alignment) is None:
            return
        search, (_, first, end) = self._search, part.piece
        mdef = search.scorer.model.mdef
        self._scores[first:end], self._is_free[first:end] = path.scores, False
        self._is_filler[first:end] = mdef.is_filler[mdef.triphones[path.rows, 0]]
        for span in path.words:
            self._is_free[first + span.first : first + span.end] = span.name == GARBAGE
        self._phones |= {first + span.first: span.name for span in path.phones} | {end: SILENCE}
        for word in spoken_words(path, part.piece.words, search.text):
            spans = [Span(x.name, first + x.first, first + x.end, 0) for x in word.phones]
            self._found.append(word._replace(phones=spans))

    def placement(self, is_sound: Bools | None, ms: Ints, fine: Float32 | None) -> Placement:
        search, text = self._search, self._search.text
        words = with_unspoken(self._found, text)
        margins = np.concatenate([[0], np.cumsum(self._scores - self._any_speech)])
        margins /= search.spread
        passage_is_right = verification.probabilities(search.evidence)
        confidences = [
            _confidence(word.phones, margins, search.wrong_word_cost)
            * float(passage_is_right[word.place])
            for word in words
        ]
        absent = {word.place for word in words if not word.phones}
        n_absent_phone = sum(len(text.words[n].usual.phones) for n in absent)
        stretches = [] if is_sound is None else segmentation.untranscribed(self._is_free, is_sound)
        firsts, index = sorted(self._phones), search.scorer.model.mdef.phone_index
        labels = np.array([index.get(self._phones[first], -1) for first in firsts[:-1]])
        if not self._found and len(ms) <= n_absent_phone * search.scorer.model.mdef.n_state:
            raise InputError("its audio is too short for its text", kind=Kind.TOO_SHORT)
        fit = self._fit(_FRAMES_PER_PHONE * n_absent_phone)
        return Placement(
            text, words, confidences, stretches, fit, ms, np.array(firsts), labels, fine
        )

    def _fit(self, n_absent_frame: int) -> float:
        """Return the measure of fit.py. The catch-all scores what text or speech alone has."""
        scores, mdef = self._search.scores, self._search.scorer.model.mdef
        is_quiet = self._is_filler & mdef.is_filler[scores.costs.argmin(axis=1) // mdef.n_state]
        total = np.sum(self._scores - scores.best, where=~is_quiet)
        total -= n_absent_frame * self._search.penalty * self._search.spread
        return float(total) / max(1, int((~is_quiet).sum()) + n_absent_frame)


def _confidence(phones: Sequence[Span], margins: Float64, cost: float) -> float:
    """Return the tempered posterior of a word against the catch-all in its place."""
    if not phones:
        return 0.0
    if phones[0].name == GARBAGE:
        return 0.5
    margin = margins[phones[-1].end] - margins[phones[0].first] + cost
    return (1 + math.tanh(margin / _CONFIDENCE_SCALE / 2)) / 2
