import numpy as np
import pytest

from pstrain.frontend.recording import RecordingFeatures
from pstrain.model import AcousticModel

VECTORS = AcousticModel.load("en-us").config.vectors


def with_local_means(cepstra):
    """Each block of 2,000 frames is normalised with the 4,000 around it."""
    if len(cepstra) <= 4000:
        return VECTORS.compute(cepstra)
    blocks = []
    for start in range(0, len(cepstra), 2000):
        first = np.clip(start - 1000, 0, len(cepstra) - 4000)
        blocks.append(VECTORS.compute(cepstra[first : first + 4000])[start - first :][:2000])
    return np.concatenate(blocks)


@pytest.mark.parametrize("n_frame", [3500, 4600, 9100])
def test_any_part_has_the_features_of_the_whole_and_a_hum_is_not_in_the_speechs_mean(n_frame):
    cepstra = np.random.default_rng(0).normal(20, 3, (n_frame, 13)).astype(np.float32)
    cepstra[1000:2200] = 20
    features = RecordingFeatures(cepstra, cepstra[:, 0], VECTORS)
    speech = features._speech_frames
    assert 800 < n_frame - len(speech) < 1200
    expected = with_local_means(cepstra)
    expected[speech] = with_local_means(cepstra[speech])
    for first, end in (0, n_frame), (1500, 1600), (900, 3100), (3000, n_frame + 9), (70, 70):
        np.testing.assert_array_equal(features.between(first, end), expected[first:end])
