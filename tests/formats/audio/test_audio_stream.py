import io

import numpy as np
import pytest
from sounds import bursts, encode, save

from pstrain.errors import InputError
from pstrain.formats.audio import audio_stream

CLEAN = bursts(48000)


class Pipe(io.RawIOBase):
    """Gives a few bytes at a time, and then ends or raises."""

    def __init__(self, data, ending=None):
        self.data, self.ending = io.BytesIO(data), ending

    def readable(self):
        return True

    def readinto(self, buffer):
        n_byte = self.data.readinto(memoryview(buffer)[:999])
        if not n_byte and self.ending:
            raise self.ending
        return n_byte


def blocks(pipe):
    return audio_stream.blocks(io.BufferedReader(pipe), 11025)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "FLAC", "AIFF", "NIST", "CAF", "RAW"])
def test_lossless_streams_give_their_samples(tmp_path, container):
    data = save(tmp_path / "a", CLEAN, format=container, subtype="PCM_16").read_bytes()
    heard = list(blocks(Pipe(data)))
    np.testing.assert_array_equal(np.concatenate([x.samples for x in heard])[:, 0], CLEAN)
    assert {x.rate for x in heard} == {11025 if container == "RAW" else 16000}


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp3", "mp3", {"id3v2_version": "0", "write_xing": "0"}),
        ("a.aac", "aac", {}),
        ("a.m4a", "aac", {}),
        ("a.webm", "libopus", {}),
    ],
)
def test_compressed_streams_are_never_taken_for_raw_samples(tmp_path, name, codec, options):
    heard = blocks(Pipe(encode(tmp_path / name, CLEAN, codec, **options).read_bytes()))
    assert sum(len(x.samples) / x.rate for x in heard) == pytest.approx(3, abs=0.07)


@pytest.mark.parametrize("start", [b"\xff\xff", b"\xff\xfb\x90\x00", b"\xff\xf1"])
def test_raw_samples_may_start_as_a_frame_of_mp3_does(start):
    assert {x.rate for x in blocks(Pipe(start + CLEAN.tobytes()))} == {11025}


@pytest.mark.parametrize("start", [b"#EXTM3U\n", b"OggS", b"\0\0\0\x20ftyp"])
def test_a_known_header_that_leads_nowhere_is_refused(start):
    with pytest.raises(InputError, match=r"^the stream "):
        list(blocks(Pipe(start + CLEAN.tobytes())))


@pytest.mark.parametrize("container", ["WAV", "RAW"])
def test_samples_come_at_once_and_an_interrupt_loses_none(tmp_path, container):
    data = save(tmp_path / "a", CLEAN, format=container, subtype="PCM_16").read_bytes()
    pipe = Pipe(data[:-2000], KeyboardInterrupt)
    stream = blocks(pipe)
    heard = [next(stream)]
    assert pipe.data.tell() < 32000
    with pytest.raises(KeyboardInterrupt):
        for block in stream:
            heard.append(block)
    assert sum(len(x.samples) for x in heard) == len(CLEAN) - 1000


@pytest.mark.parametrize(
    "data",
    [
        (CLEAN / 32768).astype("<f4").tobytes(),
        CLEAN.byteswap().tobytes(),
        b"a list of words\n" * 99,
    ],
    ids=["floats", "big-endian", "text"],
)
def test_other_bytes_are_not_taken_for_raw_samples(data):
    with pytest.raises(InputError, match="no known format"):
        list(blocks(Pipe(data)))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_wav_stream_goes_on_past_the_length_of_its_first_block(tmp_path, subtype):
    data = bytearray(save(tmp_path / "a.wav", CLEAN, subtype=subtype).read_bytes())
    data[40:44] = (600).to_bytes(4, "little")
    assert sum(len(x.samples) for x in blocks(Pipe(data))) == len(CLEAN)


QUIET = CLEAN // 300 + np.random.default_rng(0).integers(-3, 4, len(CLEAN), np.int16)
CLIPPED = (2e5 * np.sin(np.arange(48000) / 7)).clip(-32768, 32767)


@pytest.mark.parametrize(
    "samples",
    [
        QUIET.astype(">i2"),
        (CLEAN // 256 + 128).astype("u1"),
        CLEAN.astype("<i4") << 16,
        np.repeat(CLEAN, 2),
    ],
    ids=["quiet big-endian", "8 bits", "32 bits", "two channels"],
)
def test_smooth_samples_of_another_kind_are_refused(samples):
    with pytest.raises(InputError, match="not raw mono 16-bit"):
        list(blocks(Pipe(samples.tobytes())))


@pytest.mark.parametrize(
    "samples",
    [QUIET, QUIET % 2 - 1, CLEAN // 256 * 256, CLIPPED, 0 * CLEAN + 8],
    ids=["quiet", "near silence", "once 8 bits", "clipped", "constant"],
)
def test_unusual_raw_samples_are_read(samples):
    heard = blocks(Pipe(samples.astype("<i2").tobytes()))
    assert sum(len(x.samples) for x in heard) == len(samples)
