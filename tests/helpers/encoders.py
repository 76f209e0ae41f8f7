"""A tiny Whisper encoder with random weights, made without torch. It runs in milliseconds."""

import json

import numpy as np
import safetensors.numpy

from pstrain.neural.bottleneck import Affine, Bottleneck
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.export import Export

WIDTH = 64
DEPTH = 2
N_MEL = 80


def tiny_whisper(folder, dtype=np.float32):
    """Write the files of a checkpoint into `folder`, which `--encoder` can then name.

    Its layers change their input only a little, so its states still tell sounds apart.
    """
    random = np.random.default_rng(0)
    tensors = {"embed_positions.weight": random.normal(0, 0.001, (1500, WIDTH))}

    def add_layer(name, *shape, gain=1.0):
        tensors[f"{name}.weight"] = random.normal(0, gain / np.sqrt(np.prod(shape[1:])), shape)
        tensors[f"{name}.bias"] = random.normal(0, 0.01, shape[0])

    add_layer("conv1", WIDTH, N_MEL, 3)
    add_layer("conv2", WIDTH, WIDTH, 3)
    for layer in (f"layers.{number}" for number in range(DEPTH)):
        for name in ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "fc1"):
            add_layer(f"{layer}.{name}", WIDTH, WIDTH)
        for name in ("self_attn.out_proj", "fc2"):
            add_layer(f"{layer}.{name}", WIDTH, WIDTH, gain=0.01)
        for name in ("self_attn_layer_norm", "final_layer_norm"):
            tensors[f"{layer}.{name}.weight"] = np.ones(WIDTH)
    folder.mkdir(parents=True, exist_ok=True)
    stored = {f"model.encoder.{name}": values.astype(dtype) for name, values in tensors.items()}
    safetensors.numpy.save_file(stored, folder / "model.safetensors")
    config = {
        "model_type": "whisper",
        "d_model": WIDTH,
        "encoder_layers": DEPTH,
        "encoder_attention_heads": 2,
        "num_mel_bins": N_MEL,
    }
    (folder / "config.json").write_text(json.dumps(config))
    extractor = {"sampling_rate": 16000, "hop_length": 160}
    (folder / "preprocessor_config.json").write_text(json.dumps(extractor))
    (folder / "README.md").write_text("---\nlicense: cc0-1.0\n---\n")
    return folder


def random_network(n_in, n_out):
    random = np.random.default_rng(1)
    shapes = (n_in, 32), (32, 128), (128, n_out)
    return Bottleneck(
        *(Affine(random.normal(0, n**-0.5, (n, m)), random.normal(0, 0.1, m)) for n, m in shapes)
    )


def tiny_encoder_file(folder, n_out=24, sample_rate=16000):
    """Write folder/encoder.onnx, with a random projection, and return its path."""
    checkpoint = EncoderCheckpoint(str(tiny_whisper(folder / "whisper")))
    export = Export(checkpoint, [DEPTH], sample_rate, window_seconds=10)
    export.write_features(random_network(WIDTH, n_out), folder / "encoder.onnx")
    return folder / "encoder.onnx"
