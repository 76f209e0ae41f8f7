"""Turn the times that a user has marked into the phone that each frame must belong to.

Baum-Welch then counts only the paths that agree with the marks, so a model learns from them.
"""

import itertools
from collections.abc import Iterator, Sequence

from pstrain.corpus.marks import Marks, pair_labels, plain_label
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.features.segments import Segment
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import GARBAGE
from pstrain.text.search_words import Pronunciation, SearchWord
from pstrain.timings.timed_text import frame_at

# An HMM cannot pass through a shorter phone or pause, so the search must be free there.
_SHORTEST_SECONDS = 0.029
_LONGEST_SECONDS = 1e6  # stands for the end of the utterance


def of_marks(marks: Marks, text: SearchText) -> list[Interval]:
    """Return the stretches of an utterance whose phones the `marks` fix, named as in `text`.

    Where only a word is marked, its first and last phones are fixed at its two edges.
    """
    spoken = (word for word in text.words if word.is_speech)
    marked_phones = " ".join(["", *(plain_label(phone.text) for phone in marks.phones), ""])
    entries = [entry for word in spoken for entry in _closest(word, marked_phones).entries]
    phones = [phone for entry in entries for phone in entry.phones]
    forced: list[Interval] = []
    covered = []  # each marked stretch, with the range of the text's phones that it holds
    word_starts = [0, *itertools.accumulate(len(entry.phones) for entry in entries)]
    names = [base_word(entry.word) for entry in entries]
    for marked, index in pair_labels([word.text for word in marks.words], names):
        forced += _edges(marks.words[marked], entries[index])
        covered.append((marks.words[marked], word_starts[index], word_starts[index + 1]))
    for marked, index in pair_labels([phone.text for phone in marks.phones], phones):
        phone = marks.phones[marked]
        if phone.end - phone.start >= _SHORTEST_SECONDS:
            forced.append(phone._replace(text=phones[index]))
        if not marks.words:
            covered.append((phone, index, index + 1))
    if len(entries) >= len(text.words):  # a noise or a remark in the text may lie in any pause
        forced += _pauses(covered, len(phones))
    return [interval for interval in forced if interval.text != GARBAGE]


def _closest(word: SearchWord, marked_phones: str) -> Pronunciation:
    """Return a word's longest pronunciation among the marked phones, or else its usual one."""
    marked = [
        way
        for way in word.pronunciations
        if f" {' '.join(map(plain_label, way.phones))} " in marked_phones
    ]
    return max(marked, key=lambda way: len(way.phones), default=word.usual)


def _edges(word: Interval, entry: Entry) -> Iterator[Interval]:
    if word.end - word.start >= len(entry.phones) * _SHORTEST_SECONDS:
        yield Interval(word.start, word.start + _SHORTEST_SECONDS, entry.phones[0])
        yield Interval(word.end - _SHORTEST_SECONDS, word.end, entry.phones[-1])


def _pauses(covered: Sequence[tuple[Interval, int, int]], n_phone: int) -> Iterator[Interval]:
    """Yield the gaps between marked stretches in which the text has no phone."""
    opening = Interval(0, 0, ""), 0, 0
    closing = Interval(_LONGEST_SECONDS, _LONGEST_SECONDS, ""), n_phone, n_phone
    for (before, _, end), (after, first, _) in itertools.pairwise([opening, *covered, closing]):
        if covered and end == first and after.start - before.end >= _SHORTEST_SECONDS:
            yield Interval(before.end, after.start, SILENCE)


def in_frames(forced: Sequence[Interval], front_end: AnyFrontEnd, n_frame: int) -> list[Segment]:
    """Convert the result of `of_marks` to the frames of an utterance that has `n_frame`."""
    segments = []
    for start, end, phone in forced:
        first = frame_at(front_end, start)
        last = min(frame_at(front_end, end), n_frame) - 1
        # A few frames at the end are too few for the closing silence.
        is_too_short = phone == SILENCE and last + 1 - first < _SHORTEST_SECONDS * front_end.frate
        if first <= last and not is_too_short:
            segments.append(Segment(first, last, 0, phone))
    return segments
