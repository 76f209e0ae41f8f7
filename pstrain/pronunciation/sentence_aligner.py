"""Align the expected phones with a corpus's speech, and gather the acoustic model's evidence."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.alignment import speech
from pstrain.alignment.spoken_words import spoken_words, with_unspoken
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.frontend import vtln
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.frontend.recording import Recording
from pstrain.hmm.batches import Batch
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner
from pstrain.model import AcousticModel
from pstrain.pronunciation import cleaned, parts, posteriors, sentences, text_match
from pstrain.pronunciation.omissions import OmissionSearch
from pstrain.pronunciation.parts import Division, Part
from pstrain.pronunciation.posteriors import FrameEvidence
from pstrain.pronunciation.sentences import AlignedSpeech, Sentence
from pstrain.pronunciation.text_match import Match
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon
from pstrain.timings.timed_text import Stretch, boundaries_ms

_DIVIDING_SHARE = 0.2  # of the work
_MIN_RIGHT_SHARE = 1 / 3  # of the words; fewer may match a different text by chance


class _Heard(NamedTuple):
    """What was found in one part."""

    sentences: list[Sentence]
    match: Match
    n_word: int


_Outcomes = dict[str, _Heard | Skip]  # by the id of a part


@dataclass(frozen=True)
class SentenceAligner:
    model: AcousticModel
    lexicon: Lexicon
    evidence: float
    n_threads: int
    checks_text: bool = True  # whether to look for unspoken words, and for a different text

    def align(
        self, corpus: Sequence[Utterance], texts: Texts, advance: Advance = ignore
    ) -> tuple[list[AlignedSpeech], list[Skip]]:
        """Return the utterances that were aligned, and why the others were not."""
        scorer, results = self.model.scorer(), list[AlignedSpeech | Skip]()
        sound_of = partial(Recording.of_utterance, rate=self.model.front_end.samprate)
        divide = partial(parts.divide, self.model, scorer, self.lexicon)
        dividing = progress_bar.part(advance, 2 * _DIVIDING_SHARE)  # its search reports a half
        divided: list[tuple[Utterance, Division, list[Part]]] = []
        for whole, each in speech.each_recording(
            corpus, texts, sound_of, divide, self.n_threads, dividing
        ):
            if isinstance(each, Skip):
                results.append(each)
            else:
                divided.append((whole, each, each.parts(whole, cleaned.trimmed_ms(whole))))
        by_id = {part.utterance.id: (part, each) for _, each, own in divided for part in own}
        outcomes = self._align_parts(by_id, scorer, progress_bar.part(advance, 1 - _DIVIDING_SHARE))
        for whole, division, own in divided:
            results.append(self._joined(whole, division, [outcomes[x.utterance.id] for x in own]))
        skipped = sorted(each for each in results if isinstance(each, Skip))
        return [each for each in results if not isinstance(each, Skip)], skipped

    def _align_parts(
        self, by_id: Mapping[str, tuple[Part, Division]], scorer: Scorer, advance: Advance
    ) -> _Outcomes:
        model = self.model
        texts: Texts = {name: _text_of(part, division) for name, (part, division) in by_id.items()}
        corpus = [part.utterance for part, _ in by_id.values()]
        warps = vtln.alternatives(model.front_end)
        outcomes = _Outcomes()
        with speech.prepared(model, corpus, self.lexicon, texts, self.n_threads, warps) as ready:

            def work(batch: Batch) -> _Outcomes:
                done = _Outcomes()
                found = []
                for aligned in _likeliest(batch, ready, scorer):
                    name = aligned.result.id
                    if self.checks_text:
                        aligned = self._without_unspoken(aligned, *by_id[name], scorer)
                    if aligned.result.problem:
                        done[name] = Skip.of(name, aligned.result.problem)
                    else:
                        found.append(aligned)
                tables = posteriors.of_frames(found, scorer, self.evidence)
                for aligned, table in zip(found, tables, strict=True):
                    name = aligned.result.id
                    seconds = ready.seconds[name]
                    done[name] = self._heard(aligned, *by_id[name], table, seconds, scorer)
                return done

            for done in parallel.ordered_map(work, ready.usable.batches(), self.n_threads):
                outcomes |= done
                advance(len(done) / len(by_id))
        return outcomes | {skip.id: skip for skip in ready.skipped}

    def _without_unspoken(
        self, forced: AlignedUtterance, part: Part, division: Division, scorer: Scorer
    ) -> AlignedUtterance:
        n_frame = len(forced.features)
        if n_frame < FEWEST_FRAMES:
            return forced
        # The part was analysed again, so it may end a frame later than its piece.
        frames = part.piece.first + np.arange(n_frame)
        is_loud = division.is_loud.take(frames, mode="clip")
        words = _text_of(part, division).words
        search = OmissionSearch(scorer, self.lexicon, words, forced, is_loud, division.spread)
        return search.without_unspoken()

    def _heard(
        self,
        aligned: AlignedUtterance,
        part: Part,
        division: Division,
        table: FrameEvidence,
        seconds: float,
        scorer: Scorer,
    ) -> _Heard:
        places = part.piece.words
        match = text_match.RIGHT
        if self.checks_text:
            match = text_match.judge(aligned, table, part, division, scorer)
        if match.is_clearly_wrong:
            return _Heard([], match, len(places))
        ms = np.array(boundaries_ms(self.model.front_end, len(aligned.features), seconds))
        assert aligned.alignment
        words = list(spoken_words(aligned.alignment, places, division.text))
        found = list(sentences.of_part(part, words, ms, table, self.model.mdef))
        return _Heard(found, match, len(places))

    def _joined(
        self, whole: Utterance, division: Division, outcomes: Sequence[_Heard | Skip]
    ) -> AlignedSpeech | Skip:
        heard = [each for each in outcomes if isinstance(each, _Heard)]
        skipped = [each for each in outcomes if isinstance(each, Skip)]
        if skipped and not heard:
            return Skip(whole.id, skipped[0].reason, skipped[0].kind, skipped[0].subject)
        found = [sentence for each in heard for sentence in each.sentences]
        spoken = [word for each in found for word in each.words]
        words = with_unspoken(spoken, division.text)
        unspoken = {word.place for word in words if not word.phones}
        unspoken_phones = [x for place in unspoken for x in division.phones[place] if x != SILENCE]
        lead = cleaned.trimmed_ms(whole)
        return AlignedSpeech(
            whole,
            [each for each in found if len(each.phones)],
            words,
            [Stretch(lead + x.start_ms, lead + x.end_ms) for x in division.untranscribed],
            n_unspoken_phone=len(unspoken_phones),
            sound=division.sound,
            credit=_credit(heard) if spoken else 0,
        )


def _credit(heard: Sequence[_Heard]) -> float:
    """Return the credit that the best third of the words reach."""
    by_word = [each.match.credit for each in heard for _ in range(each.n_word)]
    by_word.sort(reverse=True)
    return by_word[math.ceil(_MIN_RIGHT_SHARE * len(by_word)) - 1]


def _text_of(part: Part, division: Division) -> SearchText:
    places = part.piece.words
    return division.text._replace(words=division.text.words[places.start : places.stop])


def _likeliest(batch: Batch, ready: speech.Speech, scorer: Scorer) -> list[AlignedUtterance]:
    """Align a batch under each VTLN warp, and keep each utterance's likeliest."""

    def log_likelihood(aligned: AlignedUtterance) -> float:
        return aligned.result.log_likelihood if aligned.alignment else -math.inf

    aligner = Aligner(scorer)
    best = aligner.align(batch)
    for source in ready.warped:
        others = aligner.align(batch, replace(batch.chunk, source=source).features())
        best = [max(pair, key=log_likelihood) for pair in zip(best, others, strict=True)]
    return best
