"""Put the words and phones that a user has marked into an alignment.

What is marked gets exactly the user's times and labels. The aligner's other words and phones go in
the gaps between the marks, and move only as far as they must.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pstrain.corpus.marks import Marks, Pairs, pair
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.text.dictionary import Phones
from pstrain.timings.timed_text import (
    GARBAGE_LABEL,
    AlignedWord,
    Stretch,
    TimedPhone,
    TimedToken,
    TimedUtterance,
)

_USUAL_SHORTEST_MS = 30  # a phone is squeezed below this only if there is no more room
_SHORTEST_MS = 5  # with less room than this for each, unmarked phones are left out


class _MarkedWord(NamedTuple):
    word: Interval
    phones: Sequence[Interval]  # those that are marked: all, some or none

    @property
    def extent(self) -> Interval:
        """The word with any phones that reach out of it, as when only one tier was corrected."""
        intervals = [self.word, *self.phones]
        start = min(interval.start for interval in intervals)
        return Interval(start, max(interval.end for interval in intervals), self.word.text)


class MarkMerger:
    """Merges the `marks` of an utterance, timed from its start, into its alignment `timed`.

    `phones_of` has the pronunciations of the words that the search may not have found.
    """

    def __init__(
        self, timed: TimedUtterance, marks: Marks, phones_of: Mapping[str, Phones]
    ) -> None:
        self._timed = timed
        # The aligner's words and their phones. One that was not found has no length.
        self._words: list[Interval] = []
        self._phones: list[list[Interval]] = []
        reached = 0.0
        for word in timed.words:
            phones = [Interval(*phone.span, phone.phone) for phone in word.phones]
            if not phones:
                labels = phones_of.get(word.word, (GARBAGE_LABEL,))
                phones = [Interval(reached, reached, label) for label in labels]
            reached = phones[-1].end
            self._phones.append(phones)
            self._words.append(Interval(phones[0].start, reached, word.word))
        self._marked = self._marked_words(marks)
        self._pairs = pair([marked.word for marked in self._marked], self._words)
        # For each word of `timed`: what it becomes, and the marked words before it that are new.
        self.words = list(timed.words)
        self._added: dict[int, list[AlignedWord]] = defaultdict(list)
        self.is_marked = [False] * len(self.words)
        self._place_marked()
        self._place_unmarked()

    def result(self) -> TimedUtterance:
        """Return the alignment with the marks. A marked word that the text lacks is a new token."""
        words: list[AlignedWord] = []
        tokens = []

        def add_token(token: TimedToken, own: Sequence[AlignedWord]) -> None:
            words.extend(own)
            tokens.append(token.of_words(own))

        def add_new_words(index: int) -> None:
            for word in self._added.get(index, ()):
                add_token(TimedToken(word.word, None, None, []), [word])

        first = 0
        for token in self._timed.tokens:
            end = first + len(token.words)
            if token.words:
                add_new_words(first)
            own = self.words[first:end][:1]
            for index in range(first + 1, end):
                own += [*self._added.get(index, ()), self.words[index]]
            add_token(token, own)
            first = end
        add_new_words(first)
        stretches = [word.stretch for word in words if word.stretch]
        untranscribed = [
            sound
            for sound in self._timed.untranscribed
            if not any(_overlap(sound, stretch) for stretch in stretches)
        ]
        return replace(self._timed, words=words, tokens=tokens, untranscribed=untranscribed)

    def _marked_words(self, marks: Marks) -> list[_MarkedWord]:
        """Group the marked phones by word. Those outside the marked words get words too."""
        starts = [word.start for word in marks.words]
        phones_in = defaultdict(list)
        phones_before = defaultdict(list)
        for phone in marks.phones:
            following = bisect.bisect_right(starts, phone.middle)
            if following and phone.middle < marks.words[following - 1].end:
                phones_in[following - 1].append(phone)
            else:
                phones_before[following].append(phone)
        pairs = pair(marks.words, self._words) if phones_before else []
        inferred: list[_MarkedWord] = []
        for following, phones in phones_before.items():
            later = bisect.bisect_left(pairs, (following, 0))
            first = pairs[later - 1][1] + 1 if later else 0
            end = pairs[later][1] if later < len(pairs) else len(self._words)
            if first < end:
                inferred += self._words_of_phones(phones, range(first, end))
            elif marks.words:  # the text has no word here, so each phone joins the nearer one
                neighbours = range(max(0, following - 1), min(following + 1, len(starts)))
                for phone in phones:
                    nearer = min(neighbours, key=lambda n: _distance(marks.words[n], phone))
                    phones_in[nearer].append(phone)
        given = [_MarkedWord(word, sorted(phones_in[n])) for n, word in enumerate(marks.words)]
        return _with_open_edges_closed(given, inferred)

    def _words_of_phones(
        self, phones: Sequence[Interval], free: Sequence[int]
    ) -> Iterator[_MarkedWord]:
        """Divide marked phones among the aligner's words that have the indices `free`."""
        found = [phone for index in free for phone in self._phones[index]]
        found_places = [(index, n) for index in free for n in range(len(self._phones[index]))]
        middles = [phone.middle for phone in found]
        pairs = pair(phones, found)
        partners = dict(pairs)
        places = []
        for number, phone in enumerate(phones):
            if number not in partners:
                # The nearest phone in time, but none beyond the partners of its neighbours.
                later = bisect.bisect_left(pairs, (number, 0))
                low = pairs[later - 1][1] if later else 0
                high = pairs[later][1] if later < len(pairs) else len(found) - 1
                after = bisect.bisect_left(middles, phone.middle, low, high)
                rivals = max(low, after - 1), after
                partners[number] = min(rivals, key=lambda rival: _distance(found[rival], phone))
            places.append(found_places[partners[number]])
        for index, group in itertools.groupby(range(len(phones)), lambda n: places[n][0]):
            numbers = list(group)
            own = phones[numbers[0] : numbers[-1] + 1]
            word = self._words[index]
            n_before = places[numbers[0]][1]
            n_after = len(self._phones[index]) - 1 - places[numbers[-1]][1]
            start = own[0].start - n_before * _USUAL_SHORTEST_MS / 1000
            end = own[-1].end + n_after * _USUAL_SHORTEST_MS / 1000
            if word.start < word.end:
                start = min(start, word.start) if n_before else start
                end = max(end, word.end) if n_after else end
            yield _MarkedWord(Interval(max(0, start), end, word.text), own)

    def _place_marked(self) -> None:
        partners = dict(self._pairs)
        next_index = 0
        middles = [word.middle for word in self._words]
        for number, marked in enumerate(self._marked):
            index = partners.get(number)
            found = [] if index is None else self._phones[index]
            guessed = index is not None and not marked.phones and self.words[index].guessed
            start_ms, end_ms = _ms(marked.word.start), _ms(marked.word.end)
            phones = _phones_of_word(marked, found)
            word = AlignedWord(marked.word.text, start_ms, end_ms, phones, 1.0, guessed)
            if index is None:
                later = bisect.bisect_left(self._pairs, (number, 0))
                limit = self._pairs[later][1] if later < len(self._pairs) else len(middles)
                next_index = bisect.bisect_left(middles, marked.word.middle, next_index, limit)
                self._added[next_index].append(word)
            else:
                self.words[index] = word
                self.is_marked[index] = True
                next_index = index + 1

    def _place_unmarked(self) -> None:
        extents = [marked.extent for marked in self._marked]
        whole = Stretch(0, self._timed.duration_ms)
        for gap, indices in _in_gaps(extents, self._words, self._pairs, whole):
            found = [index for index in indices if self.words[index].phones]
            if not found:
                continue
            # Words that touched a marked word still do so after the mark has moved.
            first, last = found[0], found[-1]
            joins_before = first > 0 and self.is_marked[first - 1] and self._touch(first - 1)
            joins_after = (
                last + 1 < len(self.words) and self.is_marked[last + 1] and self._touch(last)
            )
            phones = [phone for index in found for phone in self.words[index].phones]
            fitted = iter(_fitted(phones, gap, joins_before, joins_after))
            for index in found:
                word = self.words[index]
                self.words[index] = word.with_phones(
                    list(itertools.islice(fitted, len(word.phones)))
                )

    def _touch(self, index: int) -> bool:
        """Return whether the search found word `index` and the next with no pause between them."""
        one, other = self._timed.words[index : index + 2]
        return one.end_ms is not None and one.end_ms == other.start_ms


def _ms(seconds: float) -> int:
    return round(1000 * seconds)


def _distance(interval: Interval, phone: Interval) -> float:
    return max(interval.start - phone.middle, phone.middle - interval.end)


def _overlap(one: Stretch, other: Stretch) -> bool:
    return one.start_ms < other.end_ms and other.start_ms < one.end_ms


def _with_open_edges_closed(
    given: Sequence[_MarkedWord], inferred: Sequence[_MarkedWord]
) -> list[_MarkedWord]:
    """Return all the words in order, with those that were `inferred` from phones cut to fit."""
    ordered = sorted(
        [*((word, False) for word in given), *((word, True) for word in inferred)],
        key=lambda item: item[0].phones[0].middle if item[1] else item[0].word.middle,
    )
    firm_starts = [
        word.phones[0].start if is_open else word.word.start for word, is_open in ordered
    ]
    result: list[_MarkedWord] = []
    for (word, is_open), limit in zip(ordered, [*firm_starts[1:], float("inf")], strict=False):
        if is_open:
            start = max(word.word.start, result[-1].word.end if result else 0)
            word = word._replace(word=Interval(start, min(word.word.end, limit), word.word.text))
        result.append(word)
    return result


def _phones_of_word(marked: _MarkedWord, found: Sequence[Interval]) -> list[TimedPhone]:
    """Return a word's marked phones, and the aligner's `found` phones in any gaps between them."""
    word = Stretch(_ms(marked.word.start), _ms(marked.word.end))
    phones = [TimedPhone(text, _ms(start), _ms(end)) for start, end, text in marked.phones]
    for gap, indices in _in_gaps(marked.phones, found, pair(marked.phones, found), word):
        missing = [found[index] for index in indices]
        times = [_ms(phone.start) for phone in missing] + [_ms(missing[-1].end)]
        if times[0] == times[-1]:  # the search did not find the word
            times = np.linspace(gap.start_ms, gap.end_ms, len(times)).astype(int).tolist()
        timed = list(map(TimedPhone, [phone.text for phone in missing], times, times[1:]))
        phones += _fitted(timed, gap, True, True)
    unknown = [TimedPhone(GARBAGE_LABEL, word.start_ms, word.end_ms)]
    return sorted(phones, key=lambda phone: phone.start_ms) or unknown


def _in_gaps(
    marked: Sequence[Interval], found: Sequence[Interval], pairs: Pairs, whole: Stretch
) -> Iterator[tuple[Stretch, list[int]]]:
    """Yield gaps between the `marked` items, each with the unpaired `found` items that go in it."""
    starts = [whole.start_ms, *(_ms(item.end) for item in marked)]
    ends = [*(_ms(item.start) for item in marked), whole.end_ms]
    middles = [item.middle for item in marked]
    by_gap = defaultdict(list)
    for before, after in itertools.pairwise([(-1, -1), *pairs, (len(marked), len(found))]):
        for index in range(before[1] + 1, after[1]):
            gap = bisect.bisect_left(middles, found[index].middle, before[0] + 1, after[0])
            by_gap[gap].append(index)
    for gap, indices in by_gap.items():
        yield Stretch(starts[gap], ends[gap]), indices


def _fitted(
    phones: Sequence[TimedPhone], gap: Stretch, joins_before: bool, joins_after: bool
) -> list[TimedPhone]:
    """Move consecutive phones into a gap, or return none if it is too short for them.

    `joins_before` and `joins_after` say whether they must reach the gap's start and its end.
    """
    shortest_ms = min(_USUAL_SHORTEST_MS, gap.duration_ms // len(phones))
    if shortest_ms < _SHORTEST_MS:
        return []
    times = np.array([(phone.start_ms, phone.end_ms) for phone in phones])
    # The room that the phones before each start and each end need at least.
    lengths = np.diff(times).clip(1, shortest_ms).ravel()
    needed = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    times = times.clip(gap.start_ms + needed, gap.end_ms - (lengths.sum() - needed))
    if joins_before:
        times[0, 0] = gap.start_ms
    if joins_after:
        times[-1, 1] = gap.end_ms
    return [
        TimedPhone(phone.phone, *span) for phone, span in zip(phones, times.tolist(), strict=True)
    ]
