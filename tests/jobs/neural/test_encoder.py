import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from pstrain.errors import InputError
from pstrain.neural import runtime
from pstrain.neural.encoder import Encoder
from pstrain.neural.head import Head


def noise(n_sample):
    return np.random.default_rng(0).normal(0, 0.1, n_sample).astype(np.float32)


def test_states_are_those_of_the_librarys_own_layer(whisper, wav2vec2):
    samples = noise(30 * 16000)
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    whole = transformers.WhisperModel.from_pretrained(whisper).encoder
    expected = whole(mel.input_features, output_hidden_states=True).hidden_states[1][0]
    torch.testing.assert_close(Encoder(str(whisper), 1).states(samples), expected)
    padded = np.pad(samples[:16000], 40)
    values = torch.tensor((padded - padded.mean()) / padded.std())[None]
    whole = transformers.Wav2Vec2Model.from_pretrained(wav2vec2)
    expected = whole(values, output_hidden_states=True).hidden_states[3][0]
    found = Encoder(str(wav2vec2)).states(samples[:16000])
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_any_length_gives_a_frame_every_20_ms(whisper, wav2vec2):
    for encoder in Encoder(str(whisper)), Encoder(str(wav2vec2)):
        lengths = [len(encoder.states(noise(n))) for n in (1, 639, 16_319, 31 * 16000)]
        assert lengths == [1, 1, 50, 1550]


def test_what_is_no_usable_encoder_is_refused(whisper, tmp_path):
    with pytest.raises(InputError, match="has the layers 1 to 2, not 3"):
        Encoder(str(whisper), 3)
    folder = shutil.copytree(whisper, tmp_path / "copy")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"encoder_layers": 9}))
    with pytest.raises(InputError, match=r"it lacks encoder\.layers"):
        Encoder(str(folder))
    (folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="cannot be loaded as an encoder"):
        Encoder(str(folder))
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="is bert, not wav2vec2 or Whisper"):
        Encoder(str(folder))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="weights in other forms are never loaded"):
        Encoder(str(folder))


def test_only_a_first_use_downloads_and_it_gives_the_size(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    caplog.set_level("INFO", "pstrain")
    assert Encoder("openai/whisper-tiny").layer == 3
    assert f"openai/whisper-tiny, 151 MB, once, into {tmp_path}" in caplog.text
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert Encoder("openai/whisper-tiny").width == 384
    with pytest.raises(InputError, match=r"openai/whisper-base is not a folder, and .* downloaded"):
        Encoder("openai/whisper-base")


def test_the_head_gives_cosine_logits_and_knows_its_diversity():
    states = torch.randn(50, 8)
    head = Head.initial(states, 3)
    centres, spreads, projection, bias, embeddings = (x.numpy() for x in vars(head).values())
    frames = (states.numpy() - centres) / spreads @ projection.T + bias
    frames, units = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (frames, embeddings))
    odds = np.exp(16 * frames @ units.T)
    expected = odds / odds.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(head.log_posteriors(states).exp(), expected, rtol=1e-4)
    cosines = (units[2:] @ units[2:].T)[np.triu_indices(3, 1)]
    assert head.diversity() == pytest.approx(1 - cosines.mean(), abs=1e-5)


def test_the_environment_can_turn_apples_gpu_off(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.delenv("PSTRAIN_DEVICE", raising=False)
    assert runtime.device().type == "mps"
    monkeypatch.setenv("PSTRAIN_DEVICE", "cpu")
    assert runtime.device().type == "cpu"
    monkeypatch.setenv("PSTRAIN_DEVICE", "cuda")
    with pytest.raises(InputError, match=r"PSTRAIN_DEVICE is cuda, but .* must be mps or cpu"):
        runtime.device()
