import classic_projects
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from pstrain.corpus.quality import is_clipped, lacks_upper_band


@pytest.fixture(scope="module")
def speech(once):
    paths = sorted((classic_projects.demo_corpus(once) / "wav").rglob("*.wav"))[::20]
    return [soundfile.read(path, dtype="int16")[0] for path in paths]


def test_sound_speech_has_neither_fault(speech):
    assert not any(is_clipped(each) or lacks_upper_band(each, 16000) for each in speech)


@pytest.mark.parametrize("level", [32767, 3000])
def test_clipping_is_found_at_any_final_level(speech, level):
    assert all(is_clipped((8.0 * each / abs(each).max()).clip(-1, 1) * level) for each in speech)


@pytest.mark.parametrize("factor", [2, 6])
def test_upsampled_telephone_speech_is_found_at_any_rate(speech, factor):
    for each in speech:
        narrow = resample_poly(each.astype(float), 1, 2)
        assert not lacks_upper_band(narrow, 8000)
        assert lacks_upper_band(resample_poly(narrow, factor, 1).round(), 8000 * factor)


@pytest.mark.parametrize("length", [0, 1, 16000])
def test_silence_has_neither_fault(length):
    zeros = np.zeros(length, np.int16)
    assert not is_clipped(zeros) and not lacks_upper_band(zeros, 16000)
