"""The coarse search of an imperfect text, against the recursions that define it."""

import functools
import itertools

import numpy as np
import pytest

from pstrain.kernels import coarse_search

GARBAGE, EDIT = 60, 150


def chain_cost(costs, columns, first, end):
    """The cheapest way to share some frames among states."""
    totals = np.r_[0.0, np.full(len(columns), np.inf)]
    for frame in costs[first:end]:
        totals = np.r_[np.inf, np.minimum(totals[1:], totals[:-1]) + frame[columns]]
    return totals[-1]


def problem(seed, n_frame, n_word):
    rng = np.random.default_rng(seed)
    words = [rng.integers(6, size=rng.integers(1, 4)) for _ in range(n_word)]
    costs, pauses = (rng.integers(130, size=n, dtype=np.uint8) for n in ((n_frame, 6), n_frame))
    band = np.zeros(n_frame + 1, np.int32), np.full(n_frame + 1, n_word, np.int32)
    columns = np.array([column for word in words for column in word], np.int32)
    return words, [costs, pauses, columns, np.cumsum([0, *map(len, words)]), *band]


@pytest.mark.parametrize(
    ("seed", "n_frame", "n_word"), [*itertools.product(range(4), (1, 17), (1, 5))]
)
def test_find_words_finds_the_cheapest_path(seed, n_frame, n_word):
    words, inputs = problem(seed, n_frame, n_word)
    costs, pauses = (x.astype(int) for x in inputs[:2])

    def gap(first, end, is_edit):
        return (pauses.clip(max=GARBAGE) if is_edit else pauses)[first:end].sum() + EDIT * is_edit

    @functools.cache
    def rest(frame, word):
        """The least cost of what follows a word's end."""
        options = [gap(frame, n_frame, True), *[gap(frame, n_frame, False)] * (word == n_word)]
        for chosen, (first, end) in itertools.product(
            range(word, n_word), itertools.combinations(range(frame, n_frame + 1), 2)
        ):
            before = min(gap(frame, first, x) for x in {True, chosen > word})
            options.append(before + spoken(chosen, first, end) + rest(end, chosen + 1))
        return min(options)

    spoken = functools.cache(lambda word, first, end: chain_cost(costs, words[word], first, end))
    spans, edited, word_costs, total = coarse_search.find_words(*inputs, GARBAGE, EDIT, n_frame)
    found = np.flatnonzero(spans[:, 0] >= 0)
    assert word_costs[found].tolist() == [spoken(word, *spans[word]) for word in found]
    gaps = np.r_[0, spans[found].ravel(), n_frame].reshape(-1, 2)
    between = sum(gap(*each, edited[n]) for each, n in zip(gaps, [*found, n_word], strict=True))
    assert word_costs.sum() + between == total == rest(0, 0)


@pytest.mark.parametrize("max_marks", [1, 50, 333])
def test_back_pointers_that_wait_in_a_file_give_the_same_path(max_marks):
    _, inputs = problem(3, 200, 9)
    in_memory = coarse_search.find_words(*inputs, GARBAGE, EDIT, 10)
    assert (in_memory[0] >= 0).any()
    in_file = coarse_search.find_words(*inputs, GARBAGE, EDIT, 10, max_marks)
    np.testing.assert_equal(in_file, in_memory)


def test_a_steady_sound_does_not_hold_a_word_for_long():
    _, inputs = problem(0, 60, 1)
    inputs[0][:], inputs[1][:] = 10, 255
    n_state = len(inputs[2])
    assert np.ptp(coarse_search.find_words(*inputs, GARBAGE, EDIT, 60)[0]) == 60
    assert np.ptp(coarse_search.find_words(*inputs, GARBAGE, EDIT, 4)[0]) == 4 * n_state


def test_a_band_limits_where_words_may_be():
    _, inputs = problem(1, 40, 5)
    inputs[0][:], inputs[5][:30] = 0, 1
    spans, *_ = coarse_search.find_words(*inputs, GARBAGE, EDIT, 40)
    assert (
        spans[0, 0] == 0
        and spans[1:].max() == 40
        and not ((spans[1:] >= 0) & (spans[1:] < 30)).any()
    )


@pytest.mark.parametrize(
    ("place", "damage"),
    [
        (1, lambda x: x[1:]),
        (2, lambda x: x + 6),
        (3, lambda x: x + 1),
        (4, lambda x: x + 1),
        (5, lambda x: x - 1),
    ],
)
def test_find_words_checks_its_indices(place, damage):
    _, inputs = problem(0, 9, 3)
    inputs[place] = damage(inputs[place])
    with pytest.raises(ValueError):
        coarse_search.find_words(*inputs, GARBAGE, EDIT, 4)


@pytest.mark.parametrize(("n_frame", "n_state"), [(0, 2), (1, 2), (17, 1), (30, 2), (30, 3)])
def test_the_phone_loop_finds_the_cheapest_phones(n_frame, n_state):
    costs = problem(2, n_frame, 1)[1][0]
    phones = np.arange(6).reshape(-1, n_state)
    least = [0]
    for end in range(1, n_frame + 1):
        ways = itertools.product(range(end), phones)
        least.append(min(least[first] + 25 + chain_cost(costs, x, first, end) for first, x in ways))
    heard, firsts = coarse_search.phone_loop(costs, n_state, 25)
    path = zip(heard, firsts, [*firsts[1:], n_frame], strict=False)
    total = sum(25 + chain_cost(costs, phones[phone], first, end) for phone, first, end in path)
    assert total == (least[-1] if n_frame >= n_state else 0)
