"""Align the expected phones with a corpus's speech, and gather the acoustic model's evidence."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pstrain import parallel, progress_bar
from pstrain.alignment import speech
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.frontend import vtln
from pstrain.frontend.recording import Recording
from pstrain.hmm.alignment import AlignedUtterance, Aligner
from pstrain.hmm.batches import Batch
from pstrain.hmm.recording_search import AlignedPiece
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.search import Skip
from pstrain.hmm.spoken_words import spoken_words, with_unspoken
from pstrain.hmm.timing import Stretch, boundaries_ms
from pstrain.model import AcousticModel
from pstrain.progress_bar import Advance, ignore
from pstrain.pronunciation import cleaned, parts, posteriors, sentences
from pstrain.pronunciation.parts import Division, Part
from pstrain.pronunciation.sentences import AlignedSpeech, Sentence
from pstrain.text.lexicon import Lexicon
from pstrain.text.phrases import SearchText

_DIVIDING_SHARE = 0.2  # of the work

_Outcomes = dict[str, list[Sentence] | Skip]  # by the id of a part


@dataclass(frozen=True)
class SentenceAligner:
    model: AcousticModel
    lexicon: Lexicon
    evidence: float
    n_threads: int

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
        by_id = {part.utterance.id: (part, each.text) for _, each, own in divided for part in own}
        outcomes = self._align_parts(by_id, scorer, progress_bar.part(advance, 1 - _DIVIDING_SHARE))
        for whole, division, own in divided:
            results.append(self._joined(whole, division, [outcomes[x.utterance.id] for x in own]))
        skipped = sorted(each for each in results if isinstance(each, Skip))
        return [each for each in results if not isinstance(each, Skip)], skipped

    def _align_parts(
        self, by_id: Mapping[str, tuple[Part, SearchText]], scorer: Scorer, advance: Advance
    ) -> _Outcomes:
        model, outcomes = self.model, _Outcomes()
        texts: Texts = {
            name: text._replace(words=text.words[part.piece.words.start : part.piece.words.stop])
            for name, (part, text) in by_id.items()
        }
        corpus, warps = [x.utterance for x, _ in by_id.values()], vtln.alternatives(model.front_end)
        with speech.prepared(model, corpus, self.lexicon, texts, self.n_threads, warps) as ready:

            def work(batch: Batch) -> _Outcomes:
                best, done = _likeliest(batch, ready, scorer), _Outcomes()
                done |= {x.id: Skip(x.id, x.problem) for x, _, _ in best if x.problem}
                found = [aligned for aligned in best if aligned.alignment]
                tables = posteriors.of_frames(found, scorer, self.evidence)
                for aligned, table in zip(found, tables, strict=True):
                    part, text = by_id[name := aligned.result.id]
                    ms = boundaries_ms(model.front_end, len(aligned.features), ready.seconds[name])
                    words = list(
                        spoken_words(AlignedPiece(part.piece, aligned), text, self.lexicon)
                    )
                    done[name] = [*sentences.of_part(part, words, np.array(ms), table, model.mdef)]
                return done

            for done in parallel.ordered_map(work, ready.usable.batches(), self.n_threads):
                outcomes |= done
                advance(len(done) / len(by_id))
        return outcomes | {skip.id: skip for skip in ready.skipped}

    def _joined(
        self, whole: Utterance, division: Division, outcomes: Sequence[list[Sentence] | Skip]
    ) -> AlignedSpeech | Skip:
        found = [each for own in outcomes if not isinstance(own, Skip) for each in own]
        if not found and isinstance(outcomes[0], Skip):
            return outcomes[0]._replace(id=whole.id)
        spoken, lead = [word for each in found for word in each.words], cleaned.trimmed_ms(whole)
        stretches = [Stretch(lead + x.start_ms, lead + x.end_ms) for x in division.untranscribed]
        words = with_unspoken(spoken, division.text, self.lexicon)
        return AlignedSpeech(whole, [each for each in found if len(each.phones)], words, stretches)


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
