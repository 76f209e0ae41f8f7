"""New times for subtitles, of which only some were heard."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from pstrain.timings import retiming


def in_turn(steps):
    """Return spans that follow each other, from gaps and lengths in tenths of a second."""
    times = [tenths / 10 for tenths in itertools.accumulate(itertools.chain(*steps))]
    return list(zip(times[::2], times[1::2], strict=True))


STEP = st.tuples(st.integers(0, 30), st.integers(1, 30))


@given(st.lists(st.tuples(STEP, STEP, st.booleans()), min_size=1, max_size=8))
def test_subtitles_keep_their_order_and_start_with_their_speech(rows):
    old, true, are_heard = zip(*rows, strict=True)
    true = iter(in_turn(true))
    heard = [next(true) if is_heard else None for is_heard in are_heard]
    spans = retiming.new_spans(in_turn(old), heard)
    times = [round(time, 6) for span in spans for time in span]
    assert times == sorted(times) and times[0] >= 0
    assert all(new[0] == span[0] for new, span in zip(spans, heard, strict=True) if span)
    first_heard = are_heard.index(True) if any(are_heard) else 0
    assert all(start < end for start, end in spans[first_heard:])


def test_a_sign_stays_with_the_speech_that_it_overlaps():
    spans = retiming.new_spans([(10, 14), (11, 20), (15, 17)], [(5, 9), None, (10, 12)])
    assert spans == [(5, 9), (6, 15), (10, 12)]


def test_a_copy_in_another_layer_gets_the_same_times():
    spans = retiming.new_spans([(1, 3), (1, 3), (5, 6)], [(2, 2.5), None, (7, 8)])
    assert spans == [(2, 3), (2, 3), (7, 8)]
