"""Words that are cut out of aligned sentences, for training an encoder's projection."""

import numpy as np
import pytest

from pstrain.formats.model import mdef
from pstrain.neural.lone_words import WordCutter

# The words "go" and "no", with two states in a phone. Only the OW of "go" depends on what follows.
DEFINITION = """0.3
4 n_base
6 n_tri
30 n_state_map
18 n_tied_state
8 n_tied_ci_state
4 n_tied_tmat
G - - - n/a 0 0 1 N
N - - - n/a 1 2 3 N
OW - - - n/a 2 4 5 N
SIL - - - filler 3 6 7 N
G SIL OW b n/a 0 8 9 N
N OW OW b n/a 1 10 11 N
N SIL OW b n/a 1 10 11 N
OW G N e n/a 2 12 13 N
OW G SIL e n/a 2 14 15 N
OW N SIL e n/a 2 16 17 N
"""
GO_NO = np.array([6, 6, 7, 8, 9, 9, 12, 13, 10, 11, 16, 16, 17, 6, 7], np.int32)


@pytest.fixture
def cutter(tmp_path):
    (tmp_path / "mdef").write_text(DEFINITION)
    return WordCutter(mdef.read(tmp_path / "mdef"))


def test_only_words_are_cut_and_they_get_the_senones_of_a_word_between_pauses(cutter):
    rng = np.random.default_rng(0)
    found = set()
    for _ in range(20):
        for word in cutter.cut(GO_NO, 5, rng):
            is_pause = np.isin(word.labels, [6, 7])
            np.testing.assert_array_equal(word.labels[is_pause], GO_NO[word.frames[is_pause]])
            found.add((*word.frames[~is_pause], *word.labels[~is_pause], is_pause.any()))
    go = (3, 4, 5, 6, 7, 8, 9, 9, 14, 15)
    no = (8, 9, 10, 11, 12, 10, 11, 16, 16, 17)
    assert found == {(*word, has_pause) for word in (go, no) for has_pause in (False, True)}


@pytest.mark.parametrize("samples_per_frame", [160, 144])
def test_the_samples_are_those_of_the_frames_at_any_speed(cutter, samples_per_frame):
    (word,) = cutter.cut(GO_NO, 1, np.random.default_rng(1))
    samples = np.repeat(np.arange(len(GO_NO)), samples_per_frame)
    np.testing.assert_array_equal(word.cut_from(samples), np.repeat(word.frames, samples_per_frame))


@pytest.mark.parametrize("labels", [[6], [6, 7, 7], [6, 7, 4, 5]])
def test_a_recording_without_a_word_gives_none(cutter, labels):
    assert not list(cutter.cut(np.array(labels, np.int32), 3, np.random.default_rng(0)))
