import numpy as np
import pytest
from sounds import bursts, save

from pstrain.errors import InputError
from pstrain.formats.audio import audio_file
from pstrain.reporting import once

CLEAN = bursts(48000)
CONTAINERS = ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST"]


@pytest.fixture(autouse=True)
def one_run():
    with once.run():
        yield


def shortened(path, n_byte, samples=CLEAN, **options):
    path.write_bytes(save(path, samples, **options).read_bytes()[:-n_byte])
    return path


def with_length(path, n_byte, tail=b""):
    data = bytearray(save(path, CLEAN).read_bytes())
    data[40:44] = n_byte.to_bytes(4, "little")
    path.write_bytes(data + tail)
    return path


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("n_byte", [1, 44, 8192])
def test_a_slightly_short_file_is_used_with_a_warning(tmp_path, caplog, container, n_byte):
    samples = audio_file.read(shortened(tmp_path / "a", n_byte, format=container)).samples
    np.testing.assert_array_equal(samples[:, 0], CLEAN[: -n_byte // 2])
    assert len(caplog.messages) == 1
    assert "less sound than its header says" in caplog.text


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("seconds", "missing"), [(3, 0.4), (3, 3), (60, 1.5)])
def test_a_file_that_lacks_more_is_refused(tmp_path, container, seconds, missing):
    path = shortened(
        tmp_path / "a", int(32000 * missing), bursts(16000 * seconds), format=container
    )
    with pytest.raises(InputError, match="cut off"):
        audio_file.info(path)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_whole_file_gives_no_warning(tmp_path, caplog, container):
    assert audio_file.info(save(tmp_path / "a", np.c_[CLEAN, CLEAN], format=container)).seconds == 3
    assert not caplog.messages


def test_a_run_has_one_warning_which_counts_the_files_if_it_can(tmp_path, caplog):
    paths = [shortened(tmp_path / f"{name}.wav", 726) for name in "cab"]
    assert audio_file.readable_info(paths[0])
    with once.gathering():
        for path in 2 * paths:
            audio_file.info(path)
    audio_file.read(paths[0])
    (message,) = caplog.messages
    assert message.startswith(f"{paths[1]}: holds 23 ms less")
    assert message.endswith("(and 2 more like it)")


@pytest.mark.parametrize("declared", [0, 2**31 - 1, 2**31, 2**32 - 1])
def test_a_placeholder_is_no_length(tmp_path, caplog, declared):
    path = with_length(tmp_path / "a.wav", declared)
    np.testing.assert_array_equal(
        audio_file.read(path, part=slice(9, None)).samples[:, 0], CLEAN[9:]
    )
    assert not caplog.messages


def test_a_header_that_was_last_updated_early_loses_no_speech(tmp_path, caplog):
    np.testing.assert_array_equal(
        audio_file.read(with_length(tmp_path / "a.wav", 4096)).samples[:, 0], CLEAN
    )
    assert "more sound than its header says" in caplog.text


@pytest.mark.parametrize("start", [b"id3 " + (50000).to_bytes(4, "little"), b"ID3\3", b""])
def test_a_picture_or_padding_after_the_samples_is_not_sound(tmp_path, caplog, start):
    path = with_length(tmp_path / "a.wav", 2 * len(CLEAN), start + bytes(50000))
    assert audio_file.info(path).seconds == 3
    assert not caplog.messages


def test_the_tags_of_an_empty_file_are_not_sound(tmp_path):
    path = save(tmp_path / "a.wav", CLEAN[:0])
    path.write_bytes(path.read_bytes() + b"LIST\x10\0\0\0INFOINAM\4\0\0\0abc\0")
    assert audio_file.info(path).n_sample == 0


def test_joined_wav_files_do_not_pass_for_the_first_alone(tmp_path):
    path = save(tmp_path / "a.wav", CLEAN)
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(InputError, match="several WAV files"):
        audio_file.info(path)
