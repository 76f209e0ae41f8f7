from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import correlate
from sounds import bursts, encode, save

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file, decoded, lengths, media
from pstrain.storage import spool

CLEAN = bursts(48000)
KINDS = {
    "stated.mp3": {"codec": "mp3"},
    "unstated.mp3": {"codec": "mp3", "write_xing": "0"},
    "a.m4a": {"codec": "aac", "movflags": "faststart"},
    "a.aac": {"codec": "aac"},
    "a.webm": {"codec": "libopus"},
    "a.MP4": {"codec": "aac", "video": True},
    "a.mkv": {"codec": "flac", "video": True},
    "a.mov": {"codec": "pcm_s16le", "video": True},
    "a.avi": {"codec": "mp3"},
}


def made(folder, name):
    path = encode(folder / name, CLEAN, **KINDS[name])
    if name == "stated.mp3":  # PyAV 19 writes a delay of 47 samples, though LAME's is 576
        data = bytearray(path.read_bytes())
        delay = data.index(b"Info") + 141
        data[delay : delay + 2] = bytes([576 >> 4, data[delay + 1] & 15])
        path.write_bytes(data)
    return path


def lag(sound):
    heard = audio_file.resampled(sound.samples[:, 0], sound.rate, 16000)
    return correlate(heard, CLEAN.astype(float)).argmax() - len(CLEAN) + 1


@pytest.fixture
def decodings(monkeypatch):
    calls, blocks = [], media.blocks
    monkeypatch.setattr(media, "blocks", lambda file: calls.append(file) or blocks(file))
    return calls


@pytest.mark.parametrize("name", KINDS)
def test_length_level_and_times_are_kept(tmp_path, name):
    sound = audio_file.read(path := made(tmp_path, name))
    assert audio_file.info(path) == (sound.rate, 1, len(sound.samples))
    assert 3 <= audio_file.info(path).seconds < 3.07
    assert sound.samples.std() == pytest.approx(CLEAN.std(), rel=0.25)
    assert abs(lag(sound)) <= 1


def test_older_formats_are_read(tmp_path):
    assert audio_file.info(encode(tmp_path / "a.wma", CLEAN, "wmav2")).seconds == pytest.approx(
        3, 0.02
    )
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + 50 * (b"\x3c" + bytes(31)))  # frames of 20 ms
    assert audio_file.info(tmp_path / "a.amr") == (8000, 1, 8000)


def test_sound_that_starts_after_the_picture_keeps_the_time_of_the_video(tmp_path):
    path = encode(tmp_path / "a.mkv", CLEAN, "flac", video=True, start=16000)
    assert lag(audio_file.read(path)) == 16000


@pytest.mark.parametrize("name", ["a.mp3", "misnamed.wav"])
@pytest.mark.parametrize("n_frame", [10, 1000])
def test_an_mp3_that_misstates_its_length_is_read_whole(tmp_path, name, n_frame):
    data = bytearray(made(tmp_path, "stated.mp3").read_bytes())
    count = data.index(b"Info") + 8
    data[count : count + 4] = n_frame.to_bytes(4, "big")
    (tmp_path / name).write_bytes(data)
    assert audio_file.info(tmp_path / name).seconds == pytest.approx(3, abs=0.07)


def test_joined_mp3s_are_read_whole_even_if_their_rates_differ(tmp_path):
    first, second = made(tmp_path, "stated.mp3"), encode(tmp_path / "b.mp3", CLEAN, "mp3", 24000)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert audio_file.info(first).seconds == pytest.approx(5, abs=0.15)


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"unstated.mp3"}))
def test_a_file_that_is_cut_off_is_refused(tmp_path, name):
    data = (path := made(tmp_path, name)).read_bytes()
    path.write_bytes(data[: len(data) * 3 // 5])
    with pytest.raises(InputError, match=f"{name}: .*cut off"):
        audio_file.info(path)


def test_a_video_without_sound_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.mp4: has no sound track"):
        audio_file.read(encode(tmp_path / "a.mp4", CLEAN, None, video=True))


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile stated.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nstated.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_does_not_lead_to_another_file(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    made(tmp_path, "stated.mp3")
    (tmp_path / "list.mp4").write_text(text)
    if text.startswith("ffconcat"):
        with av.open("list.mp4") as unguarded:
            assert next(unguarded.decode(audio=0)).samples
    with pytest.raises(InputError, match="cannot be read as audio"):
        audio_file.read("list.mp4")


def test_a_name_is_never_taken_for_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made(tmp_path, "stated.mp3").rename("concat:other.mp3")
    assert audio_file.info("concat:other.mp3").seconds == 3


def test_decoding_stops_at_the_limit_and_is_not_tried_again(tmp_path, monkeypatch, decodings):
    monkeypatch.setattr(limits, "RECORDING_SECONDS", 1)
    path = made(tmp_path, "unstated.mp3")
    for read in audio_file.info, audio_file.read:
        with pytest.raises(InputError, match=r"unstated\.mp3: is longer than the limit"):
            read(path)
    assert len(decodings) == 1


def test_segments_share_one_decoding_until_the_file_changes(tmp_path, monkeypatch, decodings):
    monkeypatch.setattr(decoded, "_BYTES_IN_MEMORY", 1000)
    paths = [made(tmp_path, name) for name in ("a.m4a", "unstated.mp3")]
    wanted = [(path, slice(n, n + 900)) for n in range(40000, 0, -777) for path in paths]
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda each: audio_file.read(each[0], part=each[1]).samples, wanted))
    for (path, part), samples in zip(wanted, parts, strict=True):
        np.testing.assert_array_equal(samples, audio_file.read(path).samples[part])
    assert len(decodings) == 2
    assert audio_file.info(encode(paths[0], CLEAN[:16000], "aac")).seconds < 1.1


@pytest.mark.parametrize("on_disk", [False, True])
def test_only_the_latest_samples_are_kept_but_every_length_is(
    tmp_path, monkeypatch, decodings, on_disk
):
    monkeypatch.setattr(decoded, "MAX_BYTES", 1)
    monkeypatch.setattr(decoded, "_MEMORY_OUTSIDE_RECIPES", 1)
    if on_disk:
        monkeypatch.setattr(decoded, "_BYTES_IN_MEMORY", 1000)
    paths = [made(tmp_path, name) for name in ("a.m4a", "a.aac", "a.webm")]
    for path in 2 * paths:
        audio_file.info(path)
    audio_file.read(paths[2])
    assert len(decodings) == 3
    audio_file.read(paths[0])
    assert len(decodings) == 4


@pytest.mark.parametrize("has_room", [True, False])
def test_training_decodes_each_file_once_if_the_spool_has_room(
    tmp_path, monkeypatch, decodings, has_room
):
    monkeypatch.setattr(spool, "MAX_BYTES", 2**30 if has_room else 0)
    paths = [made(tmp_path, name) for name in ("a.m4a", "a.webm", "unstated.mp3")]
    with spool.in_folder(tmp_path):
        first, second = ([audio_file.read(path).samples for path in paths] for _ in range(2))
        part = audio_file.read(paths[2], part=slice(900, 2000)).samples
    assert len(decodings) == (3 if has_room else 6)
    assert all(map(np.array_equal, first, second)) and np.array_equal(part, first[2][900:2000])
    assert sorted(tmp_path.iterdir()) == sorted(paths)


@pytest.mark.parametrize("name", ["a.flac", "a.ogg"])
def test_training_also_keeps_what_libsndfile_decodes(tmp_path, monkeypatch, name):
    soundfile.write(tmp_path / name, CLEAN, 16000)
    expected = audio_file.read(tmp_path / name).samples
    with spool.in_folder(tmp_path):
        first = audio_file.read(tmp_path / name).samples
        monkeypatch.delattr(soundfile.SoundFile, "buffer_read_into")
        for samples in first, audio_file.read(tmp_path / name).samples:
            np.testing.assert_array_equal(samples, expected, strict=True)


def test_lengths_are_kept_for_a_later_command(tmp_path, monkeypatch, decodings):
    path, record = made(tmp_path, "a.m4a"), tmp_path / "lengths.json"

    def in_a_new_process():
        monkeypatch.setattr(lengths, "_known", {})
        monkeypatch.setattr(decoded, "_recordings", {})
        with lengths.kept_in(record):
            return audio_file.info(path)

    assert in_a_new_process() == in_a_new_process()
    assert len(decodings) == 1
    encode(path, CLEAN[:16000], "aac")
    assert in_a_new_process().seconds < 1.1
    record.write_text('{"a": 1}')
    assert in_a_new_process().seconds < 1.1


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "mp3"),
        ("a.wav", "g722"),
        ("a.oga", "flac"),
        ("a.caf", "alac"),
        ("a.webm", "libopus"),
        ("a.m4a", "aac"),
        ("a.wv", "wavpack"),
    ],
)
def test_what_libsndfile_cannot_read_is_read_under_any_name(tmp_path, name, codec):
    data = encode(tmp_path / name, CLEAN, codec).read_bytes()
    assert audio_file.has_audio_suffix(name)
    for other in "b.wav", "b.ogg", "b%d.jpg", "b":
        (tmp_path / other).write_bytes(data)
        sound = audio_file.read(tmp_path / other)
        assert 3 <= len(sound.samples) / sound.rate < 3.07
        assert abs(lag(sound)) <= (22 if codec == "g722" else 1)  # G.722's filters delay it
    (tmp_path / name).write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="cut off"):
        audio_file.info(tmp_path / name)


def test_flac_that_states_no_length_is_read_whole(tmp_path):
    data = bytearray(save(tmp_path / "a.flac", CLEAN).read_bytes())
    data[22:26] = bytes(4)
    (tmp_path / "a.flac").write_bytes(data)
    np.testing.assert_array_equal(audio_file.read(tmp_path / "a.flac").samples[:, 0], CLEAN)


def test_every_link_of_a_chained_ogg_file_is_read_whatever_its_codec(tmp_path):
    vorbis = save(tmp_path / "a.ogg", CLEAN).read_bytes()
    opus = save(tmp_path / "b.ogg", np.c_[CLEAN, CLEAN], subtype="OPUS").read_bytes()
    tag = b"TAG" + bytes(125)
    (tmp_path / "c.ogg").write_bytes(vorbis + vorbis + tag + opus + tag)
    assert audio_file.info(tmp_path / "c.ogg").seconds == pytest.approx(9, abs=0.05)
    (tmp_path / "d.ogg").write_bytes(vorbis + tag)
    assert audio_file.info(tmp_path / "d.ogg").seconds == 3


def test_tags_need_not_be_utf_8(tmp_path):
    data = made(tmp_path, "a.webm").read_bytes()
    (tmp_path / "a.webm").write_bytes(data.replace(b"Lavf", b"caf\xe9"))
    assert audio_file.info(tmp_path / "a.webm").seconds == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("subtype", ["OPUS", "VORBIS", "GSM610"])
def test_segments_of_what_soundfile_decodes_are_slices_of_the_whole(tmp_path, subtype):
    path = save(tmp_path / ("a.wav" if subtype == "GSM610" else "a.ogg"), CLEAN, subtype=subtype)
    whole = audio_file.read(path).samples
    for start in range(0, len(CLEAN), 1111):
        part = slice(start, start + 2000)
        np.testing.assert_array_equal(audio_file.read(path, part=part).samples, whole[part])


@pytest.mark.parametrize("name", KINDS)
def test_damage_gives_samples_or_a_clean_error(tmp_path, name):
    clean, rng = np.fromfile(made(tmp_path, name), np.uint8), np.random.default_rng(0)
    for number in range(25):
        damaged = clean.copy()
        damaged[rng.integers(-900, 900, size=8)] = rng.integers(256, size=8)
        damaged.tofile(path := tmp_path / f"{number}{name}")
        try:
            assert np.isfinite(audio_file.read(path).samples).all()
        except InputError as error:
            assert error.path == path
