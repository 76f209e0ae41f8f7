import os
import struct
import threading

import numpy as np
import pytest
from sounds import bursts, save

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file

CLEAN = bursts()


def assert_clean(path):
    sound = audio_file.read(path)
    assert sound.rate == 16000
    np.testing.assert_array_equal(sound.samples, CLEAN[:, None])


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        *(("WAV", width) for width in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *((container, "PCM_16") for container in ("WAVEX", "RF64", "NIST", "FLAC", "AIFF", "AU")),
    ],
)
def test_every_lossless_form_gives_the_same_samples(tmp_path, container, subtype):
    samples = CLEAN / 32768 if subtype in ("FLOAT", "DOUBLE") else CLEAN
    path = save(tmp_path / "a", samples, format=container, subtype=subtype)
    assert_clean(path)
    assert audio_file.info(path) == (16000, 1, len(CLEAN))
    assert audio_file.info(path).seconds == 0.5


@pytest.mark.parametrize("subtype", ["PCM_U8", "ULAW"])
def test_8_bit_samples_come_on_the_16_bit_scale(tmp_path, subtype):
    samples = audio_file.read(save(tmp_path / "a.wav", subtype=subtype)).samples
    np.testing.assert_allclose(samples[:, 0], CLEAN, rtol=0.04, atol=256)


@pytest.mark.parametrize("extension", ["ogg", "mp3"])
def test_lossy_formats_keep_length_and_level(tmp_path, extension):
    samples = audio_file.read(save(tmp_path / f"a.{extension}")).samples
    assert samples.shape == (len(CLEAN), 1)
    assert samples.std() == pytest.approx(CLEAN.std(), rel=0.3)


@pytest.mark.parametrize("position", [36, 44 + 2 * len(CLEAN)])
def test_tags_do_not_become_samples(tmp_path, position):
    path = save(tmp_path / "a.wav")
    data = bytearray(path.read_bytes())
    data[position:position] = b"LIST\x10\0\0\0INFOINAM\4\0\0\0abc\0"
    data[4:8] = struct.pack("<I", len(data) - 8)
    path.write_bytes(data)
    assert_clean(path)


@pytest.mark.parametrize(
    ("riff", "declared"), [(0, 0), (36, 0), (0x7FFFF024, 0x7FFFF000), (2**32 - 1, 2**32 - 1)]
)
def test_placeholder_lengths_of_streamed_files_are_accepted(tmp_path, riff, declared):
    path = save(tmp_path / "a.wav")
    data = bytearray(path.read_bytes())
    data[4:8], data[40:44] = struct.pack("<I", riff), struct.pack("<I", declared)
    path.write_bytes(data)
    assert_clean(path)


def test_a_pipe_is_read(tmp_path):
    pipe, data = tmp_path / "pipe", save(tmp_path / "a.wav").read_bytes()
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert_clean(pipe)


@pytest.mark.parametrize(
    ("container", "n_channel", "message"),
    [
        ("WAV", 1, "declares 16000 bytes of samples and holds 12000"),
        ("AIFF", 1, "cut off"),
        ("AU", 1, "cut off"),
        ("NIST", 1, "declares 8000 samples and holds 6000"),
        ("NIST", 2, "declares 8000 samples and holds 7000"),
        ("FLAC", 1, "cut off|cannot be read as FLAC"),
        ("OGG", 1, "cut off|cannot be read as OGG"),
    ],
)
def test_a_file_that_is_cut_off_is_refused(tmp_path, container, n_channel, message):
    samples = bursts(80000) if container == "OGG" else CLEAN
    path = save(tmp_path / "a", np.column_stack([samples] * n_channel), format=container)
    path.write_bytes(path.read_bytes()[:-4000])
    with pytest.raises(InputError, match=message):
        audio_file.read(path)


@pytest.mark.parametrize(
    ("data", "expected", "message"),
    [
        (b"", None, "empty"),
        (b"ID3\3" + bytes(99), "NIST", "is MP3, not NIST"),
        (b"ID3\3" + bytes(99), "WAV", "cannot be read as MP3"),
        (b"fLaC" + bytes(99), "WAV", "is FLAC, not WAV"),
        (b"RIFF" + bytes(99), "NIST", "is WAV, not NIST"),
        (b"RIFF" + bytes(99), None, "cannot be read as WAV"),
        (b"some text", "WAV", "has no WAV header"),
        (b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\n", None, "sph2pipe"),
    ],
)
def test_the_wrong_kind_of_file_is_named(tmp_path, data, expected, message):
    (tmp_path / "a.wav").write_bytes(data)
    with pytest.raises(InputError, match=f"a.wav: .*{message}"):
        audio_file.read(tmp_path / "a.wav", expected)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_samples_that_would_give_nan_are_refused(tmp_path, value):
    with pytest.raises(InputError, match="not numbers or far too large"):
        audio_file.read(save(tmp_path / "a.wav", np.array([0, value]), subtype="FLOAT"))


def test_recordings_past_the_length_limit_are_refused(tmp_path):
    path = save(tmp_path / "a.wav", bursts(limits.UTTERANCE_SECONDS + 1), rate=1)
    for read in audio_file.read, lambda path: audio_file.read_raw(path, rate=1):
        with pytest.raises(InputError, match="longer than the limit of 2 hours"):
            read(path)
    assert len(audio_file.read(path, part=slice(10, 20)).samples) == 10
    path = save(tmp_path / "b.wav", bursts(limits.RECORDING_SECONDS + 1), rate=1)
    with pytest.raises(InputError, match="longer than the limit of 24 hours"):
        audio_file.info(path)


@pytest.mark.parametrize(("endian", "dtype"), [("little", "<i2"), ("big", ">i2")])
def test_raw_samples_in_either_byte_order(tmp_path, endian, dtype):
    (tmp_path / "a").write_bytes(b"xyz" + CLEAN.astype(dtype).tobytes())
    sound = audio_file.read_raw(tmp_path / "a", 16000, 2, endian, skip=3)
    np.testing.assert_array_equal(sound.samples, CLEAN.reshape(-1, 2))
    with pytest.raises(InputError, match="mid-sample"):
        audio_file.read_raw(tmp_path / "a", 16000)


@pytest.mark.parametrize("container", ["WAV", "NIST", "FLAC", "AIFF", "OGG"])
def test_a_damaged_header_gives_samples_or_a_clean_error(tmp_path, container):
    path, rng = save(tmp_path / "a", bursts(2000), format=container), np.random.default_rng(0)
    clean, n_refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(60):
        damaged = clean.copy()
        damaged[rng.integers(150, size=3)] = rng.integers(256, size=3)
        path.write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(audio_file.read(path).samples).all()
        except InputError:
            n_refused += 1
    assert n_refused


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
def test_floats_on_the_16_bit_scale_keep_their_level_even_in_a_quiet_segment(tmp_path, subtype):
    assert_clean(save(tmp_path / "a.wav", CLEAN.astype(float), subtype=subtype))
    values = np.r_[1, -1, 0, CLEAN].astype(float)
    path = save(tmp_path / "b.wav", values, subtype=subtype)
    assert audio_file.read(path, part=slice(3)).samples.ravel().tolist() == [1, -1, 0]


def test_floats_a_little_over_1_stay_on_the_unit_scale(tmp_path):
    samples = audio_file.read(
        save(tmp_path / "a.wav", np.array([0.5, 1.5]), subtype="FLOAT")
    ).samples
    assert samples.ravel().tolist() == [16384, 49152]
    assert audio_file.as_int16(samples).ravel().tolist() == [16384, 32767]
