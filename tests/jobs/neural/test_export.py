"""The exported file. test_exported_states.py compares its states with those of transformers."""

import json

import encoders
import ml_dtypes
import numpy as np
import onnx
import pytest
import soxr

from pstrain.errors import InputError
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.onnx_network import OnnxNetwork
from pstrain.neural import export
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.onnx_graph import GraphBuilder

SAMPLES = np.random.default_rng(0).normal(0, 1000, 8000).astype(np.int16)


@pytest.fixture
def whisper(tmp_path):
    return encoders.tiny_whisper(tmp_path / "my-whisper")


def exported(folder, layers=(2,), sample_rate=16000, window=30):
    path = folder / f"{layers}-{sample_rate}-{window}.onnx"
    export.Export(EncoderCheckpoint(str(folder)), layers, sample_rate, window).write_states(path)
    return EncoderFrontEnd.read(path)


def change(path, settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_layers_are_normalised_and_side_by_side(whisper):
    first, second = (exported(whisper, [layer]).frames(SAMPLES) for layer in (1, 2))
    assert not np.allclose(first, second, atol=1e-3)
    np.testing.assert_array_equal(exported(whisper, [2, 1]).frames(SAMPLES), np.c_[second, first])
    np.testing.assert_allclose(first.mean(axis=1), 0, atol=1e-5)
    np.testing.assert_allclose(first.std(axis=1), 1, atol=1e-2)


def test_features_are_the_projected_states_at_twice_the_rate(whisper, tmp_path):
    states = exported(whisper)
    network = encoders.random_network(encoders.WIDTH, 5)
    last_layer = export.Export(EncoderCheckpoint(str(whisper)), [2])
    last_layer.write_features(network, tmp_path / "encoder.onnx")
    found = EncoderFrontEnd.read(tmp_path / "encoder.onnx").frames(SAMPLES)
    projected = network.features(network.reduction(states.frames(SAMPLES)))
    state_times, frame_times = np.arange(10, 500, 20), np.arange(5, 500, 10)  # centres, in ms
    expected = [np.interp(frame_times, state_times, column) for column in projected.T]
    np.testing.assert_allclose(found, np.transpose(expected), atol=1e-4)
    onnx.checker.check_model(tmp_path / "encoder.onnx", full_check=True)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((63, 5), "does not fit the layers"), ((64, 256), "1 to 255 features, not 256")],
)
def test_an_unusable_projection_is_refused(whisper, tmp_path, shape, cause):
    last_layer = export.Export(EncoderCheckpoint(str(whisper)), [2])
    with pytest.raises(InputError, match=cause):
        last_layer.write_features(encoders.random_network(*shape), tmp_path / "out")


def test_long_audio_is_heard_in_overlapping_windows(whisper):
    samples = np.tile(SAMPLES, 18)  # 9 seconds, at the same level everywhere
    whole, divided = exported(whisper), exported(whisper, window=5)
    np.testing.assert_array_equal(divided.frames(samples[:80000]), whole.frames(samples[:80000]))
    expected = [
        whole.frames(samples[:64000])[:150],
        whole.frames(samples[32000:112000])[50:200],
        whole.frames(samples[80000:])[50:],
    ]
    # The level is rounded a little differently, which moves a few of the 8-bit values.
    error = np.abs(divided.frames(samples) - np.concatenate(expected)).mean()
    assert error < 0.1 * np.abs(divided.frames(samples) - whole.frames(samples)).mean()


def test_the_window_fits_nearly_all_the_training_utterances():
    assert export.window_for([1.0, 2.0]) == 5
    assert export.window_for([3.0] * 50 + [11.2] * 49 + [90.0]) == 12
    assert export.window_for([90.0]) == 30


def test_the_same_checkpoint_gives_the_same_file_wherever_it_is(whisper, tmp_path):
    elsewhere = encoders.tiny_whisper(tmp_path / "elsewhere" / whisper.name)
    assert exported(whisper).path.read_bytes() == exported(elsewhere).path.read_bytes()


def test_telephone_audio_gives_the_states_of_its_upsampled_copy(whisper):
    narrow = soxr.resample(soxr.resample(SAMPLES.astype(float), 16000, 6000), 6000, 8000)
    found = exported(whisper, sample_rate=8000).frames(narrow)
    expected = exported(whisper).frames(soxr.resample(narrow, 8000, 16000))
    np.testing.assert_allclose(found[2:-2], expected[2:-2], atol=0.05)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_weights_may_be_stored_in_16_bits(whisper, tmp_path, dtype):
    found = exported(encoders.tiny_whisper(tmp_path / "small", dtype)).frames(SAMPLES)
    np.testing.assert_allclose(found, exported(whisper).frames(SAMPLES), atol=0.05)


def test_a_huge_frame_leaves_the_others_precise_and_no_sum_can_overflow(tmp_path):
    random = np.random.default_rng(0)
    weight, bias = random.normal(size=(16, 32)), random.normal(size=16)
    frames = random.normal(size=(10, 32)).astype(np.float32)
    frames[0] *= 1000
    frames[1] = 0
    graph = GraphBuilder()
    rows = graph.reshape(graph.add_input("values"), -1, 32)
    graph.set_output(graph.linear(rows, weight, bias), "product", 16)
    found = OnnxNetwork(graph.as_file({}), tmp_path).run(frames.ravel())
    np.testing.assert_allclose(found[1:], frames[1:] @ weight.T + bias, atol=0.3)
    # Without VNNI, a processor adds two products of an input byte and a weight in 16 bits.
    constants = map(onnx.numpy_helper.to_array, graph.graph.initializer)
    largest = max(int(np.abs(values).max()) for values in constants if values.dtype == np.int8)
    assert 2 * 255 * largest <= np.iinfo(np.int16).max


@pytest.mark.parametrize(
    ("file", "settings", "cause"),
    [
        ("config.json", {"activation_function": "relu"}, "activation_function relu, not gelu"),
        ("config.json", {"encoder_layers": 1}, "has the layers 1 to 1, not 2"),
        ("config.json", {"model_type": "bert"}, "is bert, not wav2vec2 or Whisper"),
        ("config.json", {"d_model": "wide"}, "cannot be loaded as an encoder"),
        ("config.json", {"d_model": 32}, "cannot be loaded as an encoder"),
        ("preprocessor_config.json", {"hop_length": 80}, "a frame for every 20 ms"),
    ],
)
def test_a_checkpoint_that_cannot_be_followed_is_refused(whisper, file, settings, cause):
    change(whisper / file, settings)
    with pytest.raises(InputError, match=cause):
        exported(whisper)
    assert not list(whisper.glob("*.onnx"))


def test_a_path_that_is_no_folder_is_not_looked_for_on_the_hub(whisper):
    for path in whisper / "missing", whisper / "model.safetensors":
        with pytest.raises(InputError, match="is not a folder, so it cannot be an encoder"):
            EncoderCheckpoint(str(path))
    with pytest.raises(InputError, match="named 'whisper-tinny'; give whisper-tiny, "):
        EncoderCheckpoint("whisper-tinny")


def test_the_notice_gives_the_source_and_its_terms_but_no_path(whisper, caplog):
    def notice():
        return exported(whisper).notice()

    assert "made from my-whisper\n" in notice() and str(whisper.parent) not in notice()
    assert "its licence as cc0-1.0" in notice() and "Copyright (c) 2022 OpenAI" in notice()
    (whisper / "README.md").write_text("---\r\nlicense:\r\n- 'apache-2.0'\r\n---\r\n")
    assert "Version 2.0, January 2004" in notice()
    (whisper / "README.md").unlink()
    (whisper / "LICENSE").write_text("Only for research.")
    assert "Only for research." in notice()
    assert not caplog.records
    (whisper / "LICENSE").unlink()
    assert "No licence was found" in notice() and "no licence was found" in caplog.text
