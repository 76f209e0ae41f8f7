"""Align the expected phones with a corpus's speech, and score each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from pstrain import parallel, progress_bar
from pstrain.alignment import speech
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.frontend import vtln
from pstrain.frontend.recording import Recording
from pstrain.hmm.alignment import AlignedUtterance, Aligner
from pstrain.hmm.batches import Batch
from pstrain.hmm.placement import SpokenWord, spoken_words, with_unspoken
from pstrain.hmm.placing import AlignedPiece
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.search import Skip
from pstrain.hmm.timing import boundaries_ms
from pstrain.model import AcousticModel
from pstrain.progress_bar import Advance
from pstrain.pronunciation import listed_phones, parts, posteriors
from pstrain.pronunciation.goodness import PhoneScorer, ScoredPhone, ScoredUtterance, ScoredWord
from pstrain.pronunciation.parts import Division, Part
from pstrain.text.lexicon import Lexicon
from pstrain.text.phrases import SearchText

_DIVIDING_SHARE = 0.2  # of the work


class _Word(NamedTuple):
    spoken: SpokenWord
    phones: list[ScoredPhone]  # none for a noise, or for a word with no pronunciation


@dataclass(frozen=True)
class Assessor:
    model: AcousticModel
    lexicon: Lexicon
    threshold: float
    evidence: float
    n_threads: int

    def score(
        self, corpus: Sequence[Utterance], texts: Texts, advance: Advance
    ) -> Iterator[ScoredUtterance | Skip]:
        """Yield each utterance's scores, or why it has none."""
        scorer = self.model.scorer()
        sound_of = partial(Recording.of_utterance, rate=self.model.front_end.samprate)
        divide = partial(parts.divide, self.model, scorer, self.lexicon)
        dividing = progress_bar.part(advance, 2 * _DIVIDING_SHARE)  # a placer reports a half
        divided: list[tuple[str, Division, list[Part]]] = []
        for whole, each in speech.each_recording(
            corpus, texts, sound_of, divide, self.n_threads, dividing
        ):
            if isinstance(each, Skip):
                yield each
            else:
                divided.append((whole.id, each, each.parts(whole)))
        by_id = {part.utterance.id: (part, each.text) for _, each, own in divided for part in own}
        outcomes = self._score_parts(by_id, scorer, progress_bar.part(advance, 1 - _DIVIDING_SHARE))
        for name, division, own in divided:
            yield self._joined(name, division, [outcomes[part.utterance.id] for part in own])

    def _score_parts(
        self, by_id: Mapping[str, tuple[Part, SearchText]], scorer: Scorer, advance: Advance
    ) -> dict[str, list[_Word] | Skip]:
        model, outcomes = self.model, dict[str, list[_Word] | Skip]()
        texts: Texts = {
            name: text._replace(words=text.words[part.piece.words.start : part.piece.words.stop])
            for name, (part, text) in by_id.items()
        }
        corpus, warps = [x.utterance for x, _ in by_id.values()], vtln.alternatives(model.front_end)
        with speech.prepared(model, corpus, self.lexicon, texts, self.n_threads, warps) as ready:

            def work(batch: Batch) -> dict[str, list[_Word] | Skip]:
                best, done = _likeliest(batch, ready, scorer), dict[str, list[_Word] | Skip]()
                done |= {x.id: Skip(x.id, x.problem) for x, _, _ in best if x.problem}
                found = [aligned for aligned in best if aligned.alignment]
                tables = posteriors.log_posteriors(found, scorer, self.evidence)
                for aligned, table in zip(found, tables, strict=True):
                    part, text = by_id[name := aligned.result.id]
                    ms = boundaries_ms(model.front_end, len(table), ready.seconds[name])
                    ms = [part.offset_ms + time for time in ms]
                    judge = PhoneScorer(table, model.phones, ms, self.threshold)
                    words = spoken_words(AlignedPiece(part.piece, aligned), text, self.lexicon)
                    done[name] = [self._word(word, judge) for word in words]
                return done

            for done in parallel.ordered_map(work, ready.usable.batches(), self.n_threads):
                outcomes |= done
                advance(len(done) / len(by_id))
        return outcomes | {skip.id: skip for skip in ready.skipped}

    def _word(self, word: SpokenWord, judge: PhoneScorer) -> _Word:
        mdef = self.model.mdef
        known = (span for span in word.phones if span.name in mdef.phone_index)
        sounds = (span for span in known if not mdef.is_filler[mdef.phone_index[span.name]])
        return _Word(word, [judge.score(*span[:3]) for span in sounds])

    def _joined(
        self, name: str, division: Division, outcomes: Sequence[list[_Word] | Skip]
    ) -> ScoredUtterance | Skip:
        found = [word for each in outcomes if not isinstance(each, Skip) for word in each]
        if not found and isinstance(outcomes[0], Skip):
            return outcomes[0]._replace(id=name)
        scores, words = iter(word.phones for word in found), []
        for word in with_unspoken([word.spoken for word in found], division.text, self.lexicon):
            if (phones := next(scores) if word.phones else []) or not word.phones:
                words.append(ScoredWord(listed_phones.word_of(word.word), phones, word.guessed))
        return ScoredUtterance(name, words, division.untranscribed)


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
