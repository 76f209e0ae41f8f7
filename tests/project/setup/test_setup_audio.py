import numpy as np
import pytest
from sounds import bursts, save

from pstrain.corpus.utterance import Utterance
from pstrain.formats.audio import audio_file
from pstrain.project.setup.audio_folder import AudioFolder, common_format


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_one_channel_of_a_whole_recording_is_brought_in_alone(tmp_path, suffix):
    path = save(tmp_path / f"call.{suffix}", np.c_[bursts(), bursts(seed=1)])
    corpus = [Utterance("b", path, channel=1)]
    (folder := tmp_path / "audio").mkdir()
    AudioFolder(folder, common_format(corpus), corpus, tmp_path, copy=False).fill()
    np.testing.assert_array_equal(
        audio_file.read(folder / "b.wav").samples, bursts(seed=1)[:, None]
    )
