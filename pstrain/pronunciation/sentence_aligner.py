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
from pstrain.formats.mdef_table import SILENCE
from pstrain.frontend import vtln
from pstrain.frontend.feature_store import FEWEST_FRAMES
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
from pstrain.pronunciation.omissions import OmissionSearch
from pstrain.pronunciation.parts import Division, Part
from pstrain.pronunciation.posteriors import FrameEvidence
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
    finds_omissions: bool = True  # whether to look for words that were squeezed in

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
                    if self.finds_omissions:
                        aligned = self._without_unspoken(aligned, *by_id[name], scorer)
                    if aligned.result.problem:
                        done[name] = Skip(name, aligned.result.problem)
                    else:
                        found.append(aligned)
                tables = posteriors.of_frames(found, scorer, self.evidence)
                for aligned, table in zip(found, tables, strict=True):
                    name = aligned.result.id
                    done[name] = self._sentences(aligned, *by_id[name], table, ready.seconds[name])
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

    def _sentences(
        self,
        aligned: AlignedUtterance,
        part: Part,
        division: Division,
        table: FrameEvidence,
        seconds: float,
    ) -> list[Sentence]:
        ms = np.array(boundaries_ms(self.model.front_end, len(aligned.features), seconds))
        words = list(spoken_words(AlignedPiece(part.piece, aligned), division.text, self.lexicon))
        return list(sentences.of_part(part, words, ms, table, self.model.mdef))

    def _joined(
        self, whole: Utterance, division: Division, outcomes: Sequence[list[Sentence] | Skip]
    ) -> AlignedSpeech | Skip:
        found = [each for own in outcomes if not isinstance(own, Skip) for each in own]
        if not found and outcomes and isinstance(outcomes[0], Skip):
            return outcomes[0]._replace(id=whole.id)
        spoken = [word for each in found for word in each.words]
        lead = cleaned.trimmed_ms(whole)
        stretches = [Stretch(lead + x.start_ms, lead + x.end_ms) for x in division.untranscribed]
        words = with_unspoken(spoken, division.text, self.lexicon)
        unspoken = {word.place for word in words if not word.phones}
        n_unspoken_phone = sum(self._n_phone(division.text.words[place]) for place in unspoken)
        found = [each for each in found if len(each.phones)]
        return AlignedSpeech(whole, found, words, stretches, n_unspoken_phone, division.sound)

    def _n_phone(self, word: str) -> int:
        phones = self.lexicon.pronunciations(word, every=False)[0].phones
        return sum(phone != SILENCE for phone in phones)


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
