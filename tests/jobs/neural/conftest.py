"""Tiny encoders with random weights."""

import os

import pytest
import torch
import transformers
from huggingface_hub import constants

# The tests have a cache of their own, but real encoders are too large to download for each run.
os.environ.setdefault("HF_HOME", constants.HF_HOME)


def _whisper(folder):
    sizes = {"encoder_ffn_dim": 64, "decoder_ffn_dim": 8, "vocab_size": 4, "pad_token_id": 0}
    heads = {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
    config = transformers.WhisperConfig(
        d_model=96, encoder_layers=2, decoder_layers=1, **sizes, **heads
    )
    torch.manual_seed(0)
    transformers.WhisperModel(config).save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)


def _wav2vec2(folder):
    config = transformers.Wav2Vec2Config(
        hidden_size=32, num_hidden_layers=4, num_attention_heads=1, conv_dim=[16] * 7
    )
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)


@pytest.fixture
def whisper(once):
    return once("whisper", _whisper)


@pytest.fixture
def wav2vec2(once):
    return once("wav2vec2", _wav2vec2)
