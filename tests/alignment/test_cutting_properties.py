"""Whatever the coarse search finds, a recording is cut into ordered parts that do not overlap."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pstrain.alignment import cutting, segmentation, verification
from pstrain.alignment.anchors import RoughAlignment
from pstrain.timings.timed_text import AlignedWord, TimedPhone, TimedToken, TimedUtterance

GAPS = st.sampled_from([0, 0, 0, 5, 25, 150, 700, 2500])
# Each word has the frames before it, its own frames, and whether it was found.
WORDS = st.lists(
    st.tuples(GAPS, st.integers(3, 400), st.sampled_from([True, True, True, False])),
    min_size=1,
    max_size=60,
)


def placed(words, tail):
    spans, time = [], 0
    for gap, length, is_found in words:
        spans.append((time + gap, time + gap + length) if is_found else (-1, -1))
        time += gap + length * is_found
    return np.array(spans, np.int32), time + tail + 1


@given(WORDS, GAPS, st.booleans(), st.integers(0, 99))
def test_each_found_word_lies_in_exactly_one_segment(words, tail, keeps_misfits, seed):
    spans, n_frame = placed(words, tail)
    is_found, rng = spans[:, 0] >= 0, np.random.default_rng(seed)
    edited = np.r_[False, ~is_found] | np.r_[~is_found, False] | (rng.random(len(spans) + 1) < 0.2)
    is_sound = rng.random(n_frame) < rng.random()
    rough = RoughAlignment(spans, edited, is_sound, 0.4, np.zeros(len(spans)))
    cut = segmentation.cut(rough, keeps_misfits=keeps_misfits)
    for before, after in itertools.pairwise(cut):
        assert before.words.stop <= after.words.start and before.end <= after.first
    assert all(0 <= segment.first <= segment.end <= n_frame for segment in cut)
    for index in np.flatnonzero(is_found):
        (segment,) = (each for each in cut if index in each.words)
        assert segment.first <= spans[index, 0] and spans[index, 1] <= segment.end


@given(WORDS, GAPS)
def test_each_found_word_is_judged_in_exactly_one_passage(words, tail):
    spans, n_frame = placed(words, tail)
    runs = verification._runs_of_passages(spans, n_frame)
    passages = [each for run in runs for each in run.passages]
    for index in np.flatnonzero(spans[:, 0] >= 0):
        (own,) = (each for each in passages if each.found.start <= index < each.found.stop)
        assert 0 <= own.words.start <= index < own.words.stop <= len(spans)
        assert 0 <= own.frames.start <= spans[index, 0]
        assert spans[index, 1] <= own.frames.stop <= n_frame


@given(WORDS, GAPS)
def test_segments_are_short_and_disjoint_and_hold_only_whole_found_words(words, tail):
    spans, n_frame = placed(words, tail)
    times = [(10 * a, 10 * b) if a >= 0 else (None, None) for a, b in spans.tolist()]
    timed = TimedUtterance(
        "a",
        10 * n_frame,
        0,
        [AlignedWord("w", a, b, [TimedPhone("P", a, b)] * bool(b), 1, False) for a, b in times],
        [TimedToken("w", a, b, ["w"]) for a, b in times],
        [],
    )
    segments = list(cutting.segments(timed))
    assert all(a.end_ms <= b.start_ms for a, b in itertools.pairwise(segments))
    for segment in segments:
        tokens, start, end = segment.tokens, segment.start_ms, segment.end_ms
        assert 0 <= start < end <= min(timed.duration_ms, start + cutting.MAX_MS)
        inside = [n for n, (a, b) in enumerate(times) if b and a < end and b > start]
        assert list(tokens) == inside == list(range(tokens[0], tokens[-1] + 1))
        assert start <= times[tokens[0]][0] and times[tokens[-1]][1] <= end
