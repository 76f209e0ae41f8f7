import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from pstrain.transcription import pauses

RATE = 8000
FRAME = RATE // 100


def cut(samples, sizes=(10**9,), has_grammar=False):
    cutter = pauses.PauseCutter(RATE, has_grammar=has_grammar)
    pieces = []
    first = 0
    for size in itertools.cycle(sizes):
        if first >= len(samples):
            return [(piece.start, piece.stop) for piece in pieces + cutter.finish()]
        settled = cutter.n_settled
        new = cutter.add(samples[first : first + size])
        assert all(piece.start >= settled for piece in new)
        pieces += new
        first += size


def syllables(seconds, level):
    """Return vowels of 0.15 s, 0.1 s apart, whose energy lies low as that of speech does."""
    times = np.arange(round(seconds * RATE)) / RATE
    voice = sum(np.sin(2 * np.pi * pitch * times) for pitch in (360, 480, 600))
    return level * voice * (times % 0.25 < 0.15)


def hiss(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


def is_kept(pieces, n_sample):
    kept = np.zeros(n_sample, bool)
    for start, end in pieces:
        kept[start:end] = True
    return kept


@st.composite
def recordings(draw):
    """Return loud and quiet speech, pauses and zeros, in noise; and the speech alone."""
    noise_level = draw(st.sampled_from([0, 3, 100]))
    speech = []
    is_zero = []
    for kind in draw(st.lists(st.sampled_from(["speech", "speech", "pause", "zeros"]), max_size=8)):
        if kind == "speech":
            level = max(noise_level, 5) * draw(st.sampled_from([1, 10, 100]))
            part = syllables(draw(st.sampled_from([0.25, 1, 4, 30])), level)
        else:
            part = np.zeros(draw(st.integers(0, 3 * RATE)))
        speech.append(part)
        is_zero.append(np.full(len(part), kind == "zeros"))
    speech = np.concatenate([[], *speech])
    sound = speech + hiss(len(speech) / RATE, noise_level)
    return np.where(np.concatenate([[], *is_zero]), 0, sound), speech


@settings(max_examples=40)
@given(recordings(), st.lists(st.integers(1, RATE), max_size=4), st.booleans())
def test_pieces_are_ordered_and_bounded_and_hold_all_speech(recording, sizes, has_grammar):
    sound, speech = recording
    pieces = cut(sound, has_grammar=has_grammar)
    edges = [0, *itertools.chain(*pieces), len(sound)]
    assert edges == sorted(edges)
    assert all(0 < end - start <= pauses.MAX_SEGMENT * FRAME for start, end in pieces)
    assert not speech[~is_kept(pieces, len(sound))].any()
    assert cut(sound, [*sizes, RATE], has_grammar) == pieces


@pytest.mark.parametrize("kind", ["hiss", "rumble", "hum", "ticks", "dropouts", "dither", "zeros"])
def test_steady_sound_gives_no_piece(kind):
    times = np.arange(30 * RATE) / RATE
    white = hiss(30, 1)
    sounds = {
        "hiss": 1000 * white,
        "rumble": 50 * signal.lfilter([1], [1, -0.99], white),
        "hum": 1000 * signal.sawtooth(2 * np.pi * 60 * times) + 10 * white,
        "ticks": 30 * white * np.where(times % 0.5 > 0.48, 100, 1),
        "dropouts": 300 * white * (times % 0.7 < 0.6),
        "dither": np.rint(0.2 * white),
        "zeros": 0 * white,
    }
    assert cut(sounds[kind]) == []


@pytest.mark.parametrize("noise_level", [3, 1000])
def test_cuts_fall_in_pauses_and_long_pauses_are_left_out(noise_level):
    speech = syllables(4, 2000)
    sound = np.concatenate([hiss(5, 0), speech, hiss(0.6, 0), speech, hiss(5, 0)])
    first, second = np.array(cut(sound + hiss(18.6, noise_level))) / RATE
    assert 4.5 < first[0] < 4.8
    assert 9 < first[1] == second[0] < 9.6
    assert 13.7 < second[1] < 14.1


def test_a_quiet_speaker_after_a_loud_one_is_cut_off_at_the_pause():
    sound = np.concatenate([syllables(3, 10_000), hiss(0.5, 0), syllables(3, 20)])
    first, second = np.array(cut(sound + hiss(6.5, 2))) / RATE
    assert 3 < first[1] == second[0] < 3.5


@pytest.mark.parametrize(("pause", "n_piece"), [(0.7, 1), (1.3, 2)])
def test_only_a_long_pause_ends_a_command(pause, n_piece):
    sound = np.concatenate([syllables(3, 1000), hiss(pause, 0), syllables(3, 1000)])
    assert len(cut(sound + hiss(6 + pause, 10), has_grammar=True)) == n_piece


def test_a_phrase_is_given_soon_after_it_ends_even_if_the_background_is_not_steady():
    sound = np.concatenate([syllables(2, 10_000), syllables(1.8, 10)]) + hiss(3.8, 3)
    (piece,) = pauses.PauseCutter(RATE).add(sound)
    assert piece.stop > 2 * RATE


def test_near_silence_is_not_kept_around_speech_that_has_noise_of_its_own():
    speech = np.concatenate([hiss(0.3, 0), syllables(2, 3000), hiss(0.3, 0)]) + hiss(2.6, 100)
    (piece,) = cut(np.concatenate([hiss(2, 2), speech, hiss(2, 2)]))
    assert np.array(piece) / RATE == pytest.approx([2, 4.6], abs=0.025)
