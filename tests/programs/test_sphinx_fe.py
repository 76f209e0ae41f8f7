import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from sounds import bursts, encode, save
from support import command_line, ours, refusal

from pstrain.cli.flags import read_pairs
from pstrain.formats.features import mfc
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.conversion import Conversion
from pstrain.frontend.settings import FrontEnd
from pstrain.programs import sphinx_fe

LISTED = {"c": "list", "di": "wav", "ei": "wav", "do": "feat", "eo": "mfc"}
CLEAN = cepstra(bursts(), FrontEnd())


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list").write_text("x/a\nx/b\ny/c\n")
    for name in "x/a", "x/b", "y/c":
        save(Path(f"wav/{name}.wav"))


@pytest.fixture
def written(monkeypatch):
    """The feature files that have been written, in a list that grows."""
    paths, write = [], Conversion.write
    monkeypatch.setattr(Conversion, "write", lambda *args: (paths.append(args[1]), write(*args)))
    return paths


def replace(*arguments, **options):
    save(Path("wav/x/b.wav"), *arguments, **options)


def features(name="x/b"):
    return mfc.read(f"feat/{name}.mfc", 13)


def convert(**flags):
    return sphinx_fe.main.call(read_pairs(sphinx_fe.main.flags, command_line(LISTED | flags)))


def tone(hertz, rate):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)


def loudest_filter(**flags):
    convert(logspec=True, remove_noise=False, **flags)
    return mfc.read("feat/x/b.mfc", 40).mean(axis=0).argmax()


@pytest.mark.parametrize(("rate", "cure"), [(44100, "down"), (8000, "any")])
def test_another_rate_is_an_error_after_the_rest_are_converted(rate, cure):
    replace(rate=rate)
    message = refusal("sphinx_fe", **LISTED)
    assert f"wav/x/b.wav: is sampled at {rate} Hz, not 16000; -resample {cure}" in message
    assert sorted(path.stem for path in Path("feat").rglob("*.*")) == ["a", "c"]


def test_upsampling_must_be_asked_for():
    replace(rate=8000)
    assert "-resample any" in refusal("sphinx_fe", **LISTED, resample="down")


@pytest.mark.parametrize(
    ("rate", "hertz", "flags"),
    [
        (44100, 2000, {"resample": "down"}),
        (44100, 2000, {"sox": True}),
        (8000, 2000, {"resample": "any"}),
        (16000, 1600, {"speed": 1.25}),
    ],
)
def test_resampling_gives_the_right_pitch_and_length(rate, hertz, flags):
    replace(tone(2000, 16000))
    expected = loudest_filter()
    replace(tone(hertz, rate), rate)
    assert loudest_filter(**flags) == expected
    assert mfc.count_frames("feat/x/b.mfc", 40) == 100 * hertz // 2000 - 1


def test_stereo_needs_a_channel_or_a_mix():
    replace(np.column_stack([bursts() + 7, bursts() - 7]))
    assert "b.wav: has 2 channels" in refusal("sphinx_fe", **LISTED)
    assert "b.wav: has no channel 3" in refusal("sphinx_fe", **LISTED, whichchan=3)
    assert "1 recording mixed down" in ours("sphinx_fe", **LISTED, mixdown=True).err
    np.testing.assert_array_equal(features(), CLEAN)


def test_each_notice_comes_once():
    for path in Path("wav").rglob("*.wav"):
        save(path, np.column_stack([bursts()] * 3), 22050)
    notices = ours("sphinx_fe", **LISTED, mixdown=True, resample="down").err.splitlines()
    assert len(notices) == 2
    assert "3 recordings resampled: x/a, x/b, y/c" in notices[0]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"subtype": "PCM_24"}, {"mswav": True}),
        ({"format": "NIST"}, {}),
        ({"format": "NIST", "endian": "BIG"}, {"sph2pipe": True}),
        ({"format": "FLAC"}, {"sox": True}),
        ({"format": "RAW", "endian": "BIG"}, {"raw": True, "input_endian": "big"}),
    ],
)
def test_other_forms_give_the_clean_features(options, flags):
    replace(**{"subtype": "PCM_16"} | options)
    assert not ours("sphinx_fe", **LISTED, nskip=1, runlen=1, **flags).err
    np.testing.assert_array_equal(features(), CLEAN)


def test_only_a_file_with_no_sign_of_a_format_is_taken_as_raw():
    for name in "a.raw", "a.wav":
        Path(name).write_bytes(bursts().tobytes())
    ours("sphinx_fe", i="a.raw", o="a.mfc")
    np.testing.assert_array_equal(mfc.read("a.mfc", 13), CLEAN)
    assert "a.wav: cannot be read as audio" in refusal("sphinx_fe", i="a.wav", o="a.mfc")


def test_a_misdeclared_format_is_named():
    assert "is WAV, not NIST" in refusal("sphinx_fe", **LISTED, nist=True)
    assert "in spite of a header" in ours("sphinx_fe", **LISTED, raw=True).err
    Path("wav/x/b.wav").write_bytes(b"ID3\3" + bytes(8000))
    assert "b.wav: cannot be read as MP3" in refusal("sphinx_fe", **LISTED)


def test_every_missing_or_empty_file_is_listed():
    Path("wav/x/a.wav").unlink()
    Path("wav/x/b.wav").write_bytes(b"")
    message = refusal("sphinx_fe", **LISTED)
    assert "wav/x/a.wav: No such file" in message
    assert "wav/x/b.wav: the file is empty" in message
    np.testing.assert_array_equal(features("y/c"), CLEAN)


@pytest.mark.parametrize("n_sample", [0, 100])
def test_a_recording_too_short_for_a_frame_is_reported(n_sample):
    replace(bursts(n_sample))
    assert "too short to train on: x/b" in ours("sphinx_fe", **LISTED, index="index").err
    assert len(features()) == 0


def test_digital_silence_is_named_and_dither_cures_it_repeatably():
    replace(np.zeros(16000))
    assert "digital silence" in ours("sphinx_fe", **LISTED).err
    assert np.isfinite(features()).all()
    assert not ours("sphinx_fe", **LISTED, dither=True).err
    assert convert(dither=True).digest == convert(dither=True).digest
    assert convert(dither=True).digest != convert(dither=True, seed=3).digest


def test_zeros_are_skipped_only_if_asked_and_then_need_no_notice():
    replace(padded := np.pad(bursts(), 8000))
    assert "-zeros skip" in ours("sphinx_fe", **LISTED).err
    assert not np.array_equal(features(), cepstra(padded, FrontEnd()))
    assert not ours("sphinx_fe", **LISTED, zeros="skip").err
    np.testing.assert_array_equal(features(), cepstra(padded, FrontEnd()))


def test_the_sound_of_a_video_is_read():
    encode("a.mkv", bursts(), "flac", video=True)
    ours("sphinx_fe", i="a.mkv", o="a.mfc")
    np.testing.assert_array_equal(mfc.read("a.mfc", 13), CLEAN)


def test_each_kind_of_fault_comes_once_with_a_count_and_a_few_examples():
    Path("list").write_text("".join(f"{number}\n" for number in range(30)))
    for number in range(10):
        save(Path(f"wav/{number}.wav"), rate=8000)
    message = refusal("sphinx_fe", **LISTED)
    assert "20 of 30 files are missing" in message
    assert "10 of 30 files have too low a sample rate; -resample any" in message
    assert (message.count("-resample"), message.count(".wav")) == (1, 10)
    assert "wav/29.wav: No such file" in refusal("sphinx_fe", **LISTED, verbose=True)


def test_names_cannot_lead_out_of_the_output_folder(tmp_path):
    Path("list").write_text("x/a\n../wav/x/b\n")
    assert "leads outside feat" in refusal("sphinx_fe", **LISTED)
    assert not list(Path().rglob("*.mfc"))
    Path("list").write_text(f"{tmp_path}/wav/x/a\n")
    convert(di=None)
    assert [path.parts[0] for path in Path().rglob("*.mfc")] == ["feat"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"i": "wav/x/a.wav"}, "-o must be given"),
        ({"i": "wav/x/a.wav", "o": "wav/y/../x/a.wav"}, "would replace the input"),
        (LISTED | {"do": "wav", "eo": "wav"}, "would replace the input"),
        (LISTED | {"build_outdirs": False}, "feat/x/a.mfc: No such file"),
        (LISTED | {"raw": True, "nist": True}, "only one of"),
        (LISTED | {"spec2cep": True, "cep2spec": True}, "opposites"),
    ],
)
def test_wrong_command_lines(flags, message):
    assert message in refusal("sphinx_fe", **flags)


def test_a_part_with_no_files_is_no_error():
    assert convert(part=1, npart=5, index="index").n_frame == 0


def test_an_argument_file_overrides_the_command_line():
    Path("feat.params").write_text("-nfilt 25\n-feat 1s_c_d_dd\n")
    assert convert(nfilt=30, argfile="feat.params").digest == convert(nfilt=25).digest


def test_htk_output_has_its_header_and_c0_last():
    convert(ofmt="htk")
    data = Path("feat/x/b.mfc").read_bytes()
    assert struct.unpack(">iihh", data[:12]) == (len(CLEAN), 100_000, 52, 8198)
    values = np.frombuffer(data, ">f4", offset=12).reshape(-1, 13)
    np.testing.assert_array_equal(values, CLEAN[:, [*range(1, 13), 0]])


def test_the_summary_describes_the_files_whatever_the_threads_folder_or_reuse(written):
    names = [f"z/{number}" for number in range(40)]
    Path("list").write_text("\n".join(names))
    for seed, name in enumerate(names):
        save(Path(f"wav/{name}.wav"), np.pad(bursts(2000, seed), (0, 600)))
    summaries = [convert(nthreads=1, do="other"), *(convert(nthreads=3, index="i") for _ in "12")]
    frames = np.concatenate([features(name) for name in names]).astype(float)
    counted = frames[frames[:, 0] >= 0]
    assert len(counted) < len(frames)
    assert len(written) == len(set(written)) == 2 * len(names)  # the third run reuses the second's
    for summary in summaries:
        assert (summary.digest, summary.n_frame) == (summaries[0].digest, len(frames))
        np.testing.assert_array_equal(summary.mean, summaries[0].mean)
        np.testing.assert_allclose(summary.mean, counted.mean(axis=0))


def swap_audio_keeping_its_size_and_date():
    before = Path("wav/x/b.wav").stat()
    while Path("wav/x/b.wav").stat().st_ctime_ns == before.st_ctime_ns:
        replace(bursts(seed=1))
        os.utime("wav/x/b.wav", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "flags", "n_converted"),
    [
        (swap_audio_keeping_its_size_and_date, {}, 1),
        (lambda: Path("feat/x/b.mfc").write_bytes(bytes(4)), {}, 1),
        (lambda: shutil.rmtree("feat/x"), {}, 2),
        (lambda: Path("index").write_bytes(Path("index").read_bytes()[:-9]), {}, 3),
        (lambda: None, {"lifter": 22}, 3),
        (lambda: None, {"speed": 0.9}, 3),
        (lambda: convert(index="index", runlen=1), {}, 0),
    ],
)
def test_the_index_converts_again_just_what_changed(change, flags, n_converted, written):
    convert(index="index")
    change()
    written.clear()
    summary = convert(index="index", **flags)
    assert len(written) == n_converted
    assert summary.digest == convert(do="fresh", **flags).digest


def test_only_with_an_index_does_a_failure_remove_the_old_output():
    convert(index="index")
    Path("wav/x/b.wav").unlink()
    refusal("sphinx_fe", **LISTED)
    assert Path("feat/x/b.mfc").exists()
    refusal("sphinx_fe", **LISTED, index="index")
    assert not Path("feat/x/b.mfc").exists()
