"""Tiny encoders with random weights, and a model that was trained with a real encoder."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
import transformers
from classic_projects import SCRIPTS_ONLY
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


@pytest.fixture(scope="session")
def encoder_page():
    """`encoder_page("sh")` returns the code of docs/encoder.md in that language."""
    page = (Path(__file__).parents[3] / "docs/encoder.md").read_text()
    return lambda language: "".join(re.findall(rf"(?s)```{language}\n(.*?)```", page))


@pytest.fixture(scope="session")
def encoder_project(once, demo_corpus, encoder_page):
    """The folder in which the commands of docs/encoder.md have run. Tests must not write in it.

    It has my-model/model, with whisper-tiny, and speech.wav. output.txt has what was printed.
    """

    def follow(folder):
        # The page needs only the corpus from pstrain demo.
        corpus = folder / "demo/corpus"
        etc = shutil.copytree(demo_corpus / "etc", corpus / "etc")
        (corpus / "wav").symlink_to(demo_corpus / "wav")
        parts = (etc / f"demo_{part}.transcription" for part in ("train", "test"))
        (etc / "demo.transcription").write_text("".join(map(Path.read_text, parts)))
        script = encoder_page("sh").replace("pstrain demo demo", "")
        env = SCRIPTS_ONLY | {"HF_HOME": os.environ["HF_HOME"]}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-2000:]
        (folder / "output.txt").write_text(done.stdout)

    return once("encoder-project", follow)
