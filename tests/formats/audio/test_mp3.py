import numpy as np
import pytest
from sounds import bursts, encode, save

from pstrain.formats.audio import audio_file, mp3


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
@pytest.mark.parametrize("n_channel", [1, 2])
def test_the_length_that_lame_states_is_the_decoded_one(tmp_path, rate, n_channel):
    path = tmp_path / "a.MP3"
    save(path, np.column_stack([bursts()] * n_channel), rate)
    assert mp3.stated_info(path) == audio_file.info(path) == (rate, n_channel, len(bursts()))


@pytest.mark.parametrize("padding", [0, 300, 1000])
def test_the_length_that_ffmpeg_states_is_the_decoded_one(tmp_path, padding):
    path = encode(tmp_path / "a.mp3", bursts(), "mp3", 32000)
    data = bytearray(path.read_bytes())
    assert data.startswith(b"ID3")
    silences = data.index(b"Info") + 141
    data[silences : silences + 3] = (576 << 12 | padding).to_bytes(3)
    path.write_bytes(data)
    assert mp3.stated_info(path) == audio_file.info(path)


def test_a_file_that_was_cut_or_joined_states_nothing(tmp_path):
    path = encode(tmp_path / "a.mp3", bursts(), "mp3")
    data = path.read_bytes()
    for changed in *(data[:size] for size in (0, 3, 12, 50, 150, -1)), data + data:
        path.write_bytes(changed)
        assert mp3.stated_info(path) is None


def test_a_file_without_the_header_states_nothing(tmp_path):
    assert mp3.stated_info(encode(tmp_path / "a.mp3", bursts(), "mp3", write_xing="0")) is None
    save(tmp_path / "wav.mp3", format="WAV")
    assert mp3.stated_info(tmp_path / "wav.mp3") is None
