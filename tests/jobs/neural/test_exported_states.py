"""The exported graphs give the states that transformers gives."""

import numpy as np
import pytest
import soundfile
import torch
import transformers

from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.neural import export
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.encoder import Encoder


@pytest.fixture
def speech(demo_corpus):
    """Speech with the mean and the level that the graph would give it."""
    samples, _ = soundfile.read(min(demo_corpus.glob("wav/*/*.wav")), 32000, dtype="float32")
    return (samples - samples.mean()) * 0.05 / samples.std()


def error(name, layer, speech, tmp_path, *, start=0):
    """Return the root mean square difference between the two states, whose variance is 1."""
    export.Export(EncoderCheckpoint(name), [layer]).write_states(tmp_path / "states.onnx")
    found = EncoderFrontEnd.read(tmp_path / "states.onnx").frames(speech * 32768)
    with torch.inference_mode():
        states = Encoder(name, layer).states(np.pad(speech, (0, start))[start:])
        expected = torch.nn.functional.layer_norm(states, states.shape[1:]).numpy()
    return np.sqrt(np.mean((found[: len(expected)] - expected)[2:-2] ** 2))


def test_a_real_whisper(speech, tmp_path):
    # Whisper centres its first frame on the first sample. The graph centres it 10 ms later.
    assert error("whisper-tiny", 4, speech, tmp_path, start=160) < 0.12
    assert error("whisper-tiny", 4, speech, tmp_path) > 0.2


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True},
        {"do_stable_layer_norm": True, "adapter_attn_dim": 8},
    ],
    ids=["base", "large", "mms"],
)
def test_each_kind_of_wav2vec2(settings, speech, tmp_path):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "conv_dim": [16] * 7}
    config = transformers.Wav2Vec2Config(
        num_hidden_layers=3, num_attention_heads=2, initializer_range=0.2, **sizes, **settings
    )
    torch.manual_seed(0)
    network = transformers.Wav2Vec2ForCTC(config)
    network.save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    assert error(str(tmp_path), 2, speech, tmp_path) < 0.08
