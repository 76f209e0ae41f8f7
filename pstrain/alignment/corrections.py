"""Correct a corpus's alignments by the times that the user has marked: `align --keep-times`.

The marks show where the user puts each kind of boundary, so all the other boundaries move likewise.
The marks are then put in place. Where one is far from what the search found, the speech that it
affects is aligned again.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pstrain.alignment.corpus_alignment import Alignments
from pstrain.alignment.mark_merging import MarkMerger
from pstrain.alignment.marking_habits import Habits
from pstrain.alignment.segmentation import TextSegment
from pstrain.alignment.text_aligner import TextAligner
from pstrain.alignment.texts import Texts
from pstrain.corpus.marks import Marks
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import base_word
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.frontend.recording import Recording
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import GARBAGE
from pstrain.timings.timed_text import AlignedWord, TimedUtterance, frame_at

_FAR_MS = 30  # a word whose edge has moved farther than this is aligned again
_LONGEST_MS = 30_000  # of the speech between two marks that is aligned again


class _Passage(NamedTuple):
    """Consecutive tokens of an utterance, and the audio in which they must lie."""

    tokens: range
    start_ms: int
    end_ms: int


def applied(
    result: Alignments, aligner: TextAligner, corpus: Sequence[Utterance], texts: Texts
) -> Alignments:
    """Return the alignments that `aligner` made, corrected by the marks of the `corpus`."""
    marked = {item.id: (item, item.marks.within(item.span)) for item in corpus if item.marks}
    if not marked:
        return result
    habits = Habits(
        (timed, marked[timed.id][1]) for timed in result.utterances if timed.id in marked
    )
    corrected = []
    for timed in map(habits.applied, result.utterances):
        text = texts[timed.id]
        if timed.id in marked and isinstance(text, SearchText):
            timed = _with_marks(timed, *marked[timed.id], text, aligner)
        corrected.append(timed)
    return replace(result, utterances=corrected)


def _with_marks(
    timed: TimedUtterance,
    utterance: Utterance,
    marks: Marks,
    text: SearchText,
    aligner: TextAligner,
) -> TimedUtterance:
    entries = (entry for word in text.words if word.is_speech for entry in word.usual.entries)
    phones_of = {
        base_word(entry.word): entry.phones for entry in entries if GARBAGE not in entry.phones
    }
    merger = MarkMerger(timed, marks, phones_of)
    passages = list(_disturbed(timed, merger, marks))
    if passages:
        merger = MarkMerger(
            _aligned_again(timed, passages, utterance, text, aligner), marks, phones_of
        )
    return merger.result()


def _disturbed(timed: TimedUtterance, merger: MarkMerger, marks: Marks) -> Iterator[_Passage]:
    """Yield the passages whose unmarked phones the marks have moved far.

    Each is one marked token, or all the unmarked tokens between two marked ones.
    """
    bounds = [0, *itertools.accumulate(len(token.words) for token in timed.tokens)]
    marked_phones = {round(1000 * phone.start) for phone in marks.phones}

    def is_disturbed(index: int) -> bool:
        was, now = timed.words[index], merger.words[index]
        is_settled = now.phones and all(phone.start_ms in marked_phones for phone in now.phones)
        return not is_settled and _has_moved_far(was, now)

    def key(token: int) -> int:
        return token if any(merger.is_marked[bounds[token] : bounds[token + 1]]) else -1

    for marked_token, group in itertools.groupby(range(len(timed.tokens)), key):
        tokens = list(group)
        first, end = bounds[tokens[0]], bounds[tokens[-1] + 1]
        if not any(map(is_disturbed, range(first, end))):
            continue
        if marked_token >= 0:
            start_ms, end_ms = merger.words[first].start_ms, merger.words[end - 1].end_ms
        else:
            start_ms = merger.words[first - 1].end_ms if first else 0
            end_ms = merger.words[end].start_ms if end < bounds[-1] else timed.duration_ms
        if start_ms is not None and end_ms is not None and end_ms - start_ms <= _LONGEST_MS:
            yield _Passage(range(tokens[0], tokens[-1] + 1), start_ms, end_ms)


def _has_moved_far(was: AlignedWord, now: AlignedWord) -> bool:
    old, new = was.stretch, now.stretch
    if old is None or new is None:
        return old != new
    return max(abs(new.start_ms - old.start_ms), abs(new.end_ms - old.end_ms)) > _FAR_MS


def _aligned_again(
    timed: TimedUtterance,
    passages: Sequence[_Passage],
    utterance: Utterance,
    text: SearchText,
    aligner: TextAligner,
) -> TimedUtterance:
    """Return `timed`, with each of the `passages` aligned within its own audio if it fits there."""
    front_end = aligner.config.front_end
    segments = []
    for tokens, start_ms, end_ms in passages:
        first_word = bisect.bisect_left(text.token_indices, tokens.start)
        end_word = bisect.bisect_left(text.token_indices, tokens.stop)
        n_phone = sum(len(word.usual.phones) for word in text.words[first_word:end_word])
        first, end = (frame_at(front_end, time_ms / 1000) for time_ms in (start_ms, end_ms))
        if end - first > max(FEWEST_FRAMES, n_phone * aligner.scorer.model.mdef.n_state):
            segments.append(TextSegment(range(first_word, end_word), first, end))
    if not segments:
        return timed
    try:
        sound = Recording.of_utterance(utterance, front_end.samprate, upsamples=aligner.is_mapped)
        placement = aligner.place(sound, text, fixed=segments)
    except InputError:  # the search found no path, so the first alignment is the best there is
        return timed
    aligner.refine([placement])
    pairs = zip(timed.by_token(), placement.timed(timed.id).by_token(), strict=True)
    chosen = [new if new[0].stretch else old for old, new in pairs]
    words = [word for _, own in chosen for word in own]
    return replace(timed, words=words, tokens=[token for token, _ in chosen])
