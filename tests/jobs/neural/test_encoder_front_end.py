"""An exported encoder as a front end, and in the programs."""

import shutil
import subprocess
import sys

import encoders
import numpy as np
import onnx
import pytest
import soundfile
from support import ours, refusal

from pstrain import parallel
from pstrain.errors import InputError
from pstrain.formats.config import arg_file
from pstrain.formats.features import mfc
from pstrain.frontend import onnx_network
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.recording import Recording

RATE = 16000


@pytest.fixture
def front_end(once):
    return EncoderFrontEnd.read(once("tiny-encoder", encoders.tiny_encoder_file) / "encoder.onnx")


@pytest.fixture
def folder(front_end, tmp_path):
    """The part of a model's folder that describes its features."""
    folder = tmp_path / "model"
    folder.mkdir()
    shutil.copy(front_end.path, folder)
    config = FeatureConfig.of({"encoder": front_end.path})
    arg_file.write(folder / "feat.params", config.feat_params())
    return folder


def tones(seconds):
    """Faint noise, and a tone that has a new pitch in every tenth of a second."""
    random = np.random.default_rng(0)
    pitches = np.repeat(random.uniform(200, 4000, round(10 * seconds)), RATE // 10)
    tone = 3000 * np.sin(2 * np.pi * np.cumsum(pitches) / RATE)
    return (tone + random.normal(0, 30, len(tone))).astype(np.int16)


@pytest.mark.parametrize(
    "n_sample", [0, 1, 160, 161, 320, 321, 10 * RATE, 10 * RATE + 1, 31 * RATE]
)
def test_any_length_gives_a_frame_every_10_ms(front_end, n_sample):
    frames = cepstra(tones(31)[:n_sample], front_end)
    assert frames.shape == (-(-n_sample // 160), 24) and np.isfinite(frames).all()


def test_a_frame_stands_for_its_own_10_ms(front_end):
    samples = np.zeros(RATE, np.int16)
    samples[8000:8320] = tones(1)[:320]  # the frames 50 and 51
    frames = cepstra(samples, front_end)
    changes = np.linalg.norm(frames - frames[20], axis=1)[30:70] ** 2
    assert np.average(np.arange(30, 70), weights=changes) == pytest.approx(50.5, abs=1)


def test_long_audio_keeps_its_timing_across_windows_and_blocks(front_end, monkeypatch):
    monkeypatch.setattr("pstrain.frontend.recording.BLOCK_SECONDS", 33)
    samples = tones(70.1)
    whole = cepstra(samples, front_end)
    (in_blocks,) = Recording.of_samples(samples, RATE).cepstra([front_end], 2)
    assert whole.shape == in_blocks.shape == (7010, 24)
    for first in range(0, 7000, 500):
        alone = cepstra(samples[max(0, first - 10) * 160 : (first + 510) * 160], front_end)
        alone = alone[min(first, 10) :][:500]
        for frames in whole, in_blocks:
            # An error of one frame in the timing makes this about 0.2.
            assert np.abs(frames[first : first + 500] - alone).mean() < 0.05


def test_the_level_and_an_offset_do_not_matter(front_end):
    samples = tones(1).astype(np.float32)
    for changed in samples / 100, samples * 10, samples + 5000:
        np.testing.assert_allclose(front_end.frames(changed), front_end.frames(samples), atol=0.01)


def test_digital_silence_gives_steady_frames(front_end):
    for value in 0, 32767:
        frames = cepstra(np.full(RATE, value, np.int16), front_end)
        assert np.ptp(frames[5:-5], axis=0).max() < 0.1


def test_threads_give_the_same_frames(front_end):
    samples = tones(2)
    expected = front_end.frames(samples)
    for frames in parallel.ordered_map(front_end.frames, [samples] * 8, 4):
        np.testing.assert_array_equal(frames, expected)


def test_feat_params_finds_the_file_beside_it(front_end, folder):
    config = FeatureConfig.read(folder)
    assert config.front_end == front_end and config.front_end.path == folder / "encoder.onnx"
    np.testing.assert_array_equal(config.compute(tones(1)), front_end.frames(tones(1)))


def test_a_changed_or_missing_file_is_refused(folder):
    path = folder / "encoder.onnx"
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)
    with pytest.raises(InputError, match=r"encoder\.onnx: is damaged, or is not the encoder that"):
        FeatureConfig.read(folder)
    path.unlink()
    with pytest.raises(InputError, match=r"encoder\.onnx: is missing"):
        FeatureConfig.read(folder)


def test_a_file_that_is_no_encoder_gets_one_line(front_end, tmp_path, capfd):
    path = tmp_path / "other.onnx"
    for contents in b"", b"version https://git-lfs", front_end.path.read_bytes()[:-9999]:
        path.write_bytes(contents)
        with pytest.raises(InputError, match=r"is damaged, or is not an encoder in ONNX format$"):
            EncoderFrontEnd.read(path)
    foreign = onnx.load(front_end.path)
    del foreign.metadata_props[:]
    onnx.save(foreign, path)
    with pytest.raises(InputError, match="not an encoder that pstrain exported"):
        EncoderFrontEnd.read(path)
    assert capfd.readouterr() == ("", "")


def test_without_onnx_runtime_the_error_says_how_to_install_it(front_end, monkeypatch):
    monkeypatch.setattr(onnx_network, "_loaded", {})
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"pip install .*pstrain\[encoder-runtime\]"):
        EncoderFrontEnd.read(front_end.path)


def test_onnx_runtime_starts_without_telemetry(front_end, tmp_path):
    """With telemetry, it would save an identifier of the computer in the user's cache."""
    code = (
        "import os, pathlib, sys, numpy\n"
        "from pstrain.frontend.encoder import EncoderFrontEnd\n"
        "EncoderFrontEnd.read(pathlib.Path(sys.argv[1])).frames(numpy.ones(999))\n"
        "assert 'ORT_DISABLE_TELEMETRY' not in os.environ"
    )
    env = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code, front_end.path], env=env, check=True)
    assert not list(tmp_path.iterdir())


def test_sphinx_fe_follows_a_models_feat_params(front_end, folder, tmp_path):
    soundfile.write(tmp_path / "a.wav", tones(1), RATE)
    flags = {"i": tmp_path / "a.wav", "o": tmp_path / "a.mfc", "argfile": folder / "feat.params"}
    ours("sphinx_fe", **flags)
    np.testing.assert_array_equal(mfc.read(tmp_path / "a.mfc", 24), front_end.frames(tones(1)))
    ours("sphinx_fe", **flags, ofmt="htk")
    assert (tmp_path / "a.mfc").read_bytes()[8:12] == bytes([0, 4 * 24, 0, 9])
    assert "-nfilt 25 does not apply to" in refusal("sphinx_fe", **flags, nfilt=25)
    assert "-encoder needs audio" in refusal("sphinx_fe", **flags, spec2cep=True)
    shutil.copy(encoders.tiny_encoder_file(tmp_path / "other", n_out=8), folder)
    assert "is not the encoder that the model was trained with" in refusal("sphinx_fe", **flags)
