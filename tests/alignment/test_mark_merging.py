"""Whatever the user marks is kept, and the rest of the alignment stays in order around it."""

import itertools
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from pstrain.alignment.mark_merging import MarkMerger
from pstrain.corpus.marks import Marks
from pstrain.formats.annotations.intervals import Interval
from pstrain.timings.timed_text import AlignedWord, TimedPhone, TimedToken, TimedUtterance

END_MS = 6000
# Each word is a pause before it, whether it is left out, and its phones with their lengths.
PHONES = st.lists(st.tuples(st.sampled_from("abc"), st.integers(10, 200)), min_size=1, max_size=4)
SPEECH = st.lists(
    st.tuples(st.sampled_from([0, 0, 80]), st.booleans(), PHONES), min_size=1, max_size=6
)


def words_of(speech):
    time = 0
    for pause_ms, is_left_out, lengths in speech:
        time += pause_ms
        phones = []
        for phone, length_ms in lengths:
            phones.append(TimedPhone(phone, time, time + length_ms))
            time += length_ms
        word = AlignedWord("".join(x.phone for x in phones), None, None, [], 0.5, False)
        yield word.with_phones([] if is_left_out else phones)


def as_alignment(speech):
    words = list(words_of(speech))
    tokens = [TimedToken(word.word, None, None, []).of_words([word]) for word in words]
    return TimedUtterance("a", END_MS, 0, words, tokens, [])


@given(SPEECH, SPEECH, st.sampled_from([0, 1, 2]), st.sampled_from([0, 1, 3]))
def test_marks_are_kept_and_nothing_overlaps(found, marked, word_step, phone_step):
    timed = as_alignment(found)
    right = as_alignment(marked)
    words = right.intervals("words")[::word_step] if word_step else []
    phones = right.intervals("phones")[::phone_step] if phone_step else []
    in_seconds = (tuple(Interval(a / 1000, b / 1000, x) for a, b, x in y) for y in (words, phones))
    phones_of = {word.word: tuple(word.word) for word in timed.words}
    result = MarkMerger(timed, Marks(Path(), *in_seconds), phones_of).result()
    assert set(words) <= set(result.intervals("words"))
    assert set(phones) <= set(result.intervals("phones"))
    for items in result.phones, [word for word in result.words if word.phones]:
        times = [0, *(time for item in items for time in (item.start_ms, item.end_ms)), END_MS]
        assert all(a <= b for a, b in itertools.pairwise(times))
        assert all(item.start_ms < item.end_ms for item in items)
    assert [x for token in result.tokens for x in token.words] == [x.word for x in result.words]
