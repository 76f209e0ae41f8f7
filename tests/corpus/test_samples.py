import numpy as np
import pytest
import soundfile

from pstrain.corpus.samples import from_array
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 2))


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("signal", [NOISE, NOISE[:, 0]], ids=["stereo", "mono"])
@pytest.mark.parametrize(
    ("subtype", "dtype"), [("PCM_16", "int16"), ("PCM_32", "int32"), ("FLOAT", "float64")]
)
def test_an_array_gives_the_samples_of_its_file(tmp_path, rate, signal, subtype, dtype):
    soundfile.write(path := tmp_path / "a.wav", signal, rate, subtype)
    array, expected = soundfile.read(path, dtype=dtype)[0], Utterance("a", path).samples(16000)
    for samples in array, array.tolist():
        np.testing.assert_array_equal(from_array(samples, rate, 16000), expected, strict=True)


def test_unsigned_bytes_are_centred_on_128():
    samples = from_array(np.array([0, 128, 255], np.uint8), 8, 8)
    assert samples.tolist() == [-32768, 0, 32512]


def test_floats_may_be_on_the_16_bit_scale():
    np.testing.assert_array_equal(from_array(NOISE * 32768, 8, 8), from_array(NOISE, 8, 8))


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        ("a.wav", 16000, "not str"),
        ([[1], [1, 2]], 16000, "not an array"),
        (NOISE.T, 16000, r"shape .* not \(2, 4000\); transpose"),
        ([0.1, np.nan], 16000, "not numbers"),
        ([2**40], 16000, "too large"),
        (NOISE, 0, "positive number"),
        (NOISE, 8000, "cannot be raised"),
    ],
)
def test_a_bad_array_or_rate_is_refused(samples, rate, message):
    with pytest.raises(InputError, match=message):
        from_array(samples, rate, 16000)
