"""Run the lower layers of a pretrained speech encoder, either wav2vec2 or Whisper, in training."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.frontend.onnx_network import OnnxNetwork
from pstrain.neural import pretrained, runtime
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.export import Export
from pstrain.neural.symbols import FRAME_SAMPLES, RATE, count_frames

# The default layer for each kind of encoder, as a fraction of its depth. That layer says the most
# about phones, while higher layers are more about spelling.
_BEST_DEPTH = {"wav2vec2": 3 / 4, "whisper": 5 / 6}
_MAX_SAMPLES = 30 * RATE  # in one forward pass; Whisper's position embeddings cover only 30 s
_WAV2VEC2_OVERLAP = 80  # samples by which wav2vec2's window is longer than its frame step


class ExportedEncoder:
    """A pretrained speech encoder as ONNX Runtime runs it. It cannot be fine-tuned.

    The arguments and `states` are those of `Encoder`. Threads may share it.
    """

    def __init__(self, name: str, layer: int | None = None) -> None:
        checkpoint = EncoderCheckpoint(name)
        self.name = _lasting_name(checkpoint)
        self.layer = _chosen_layer(checkpoint, layer)
        self.fingerprint = checkpoint.fingerprint(self.layer)
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            path = Path(folder, "states.onnx")
            Export(checkpoint, [self.layer]).write_states(path)
            self._network = OnnxNetwork(path.read_bytes(), checkpoint.folder)

    def states(self, samples: Float32) -> torch.Tensor:
        return torch.from_numpy(self._network.run(samples)[: count_frames(len(samples))])


def _lasting_name(checkpoint: EncoderCheckpoint) -> str:
    """Return a name by which the encoder is found from any working directory."""
    return str(checkpoint.folder.resolve()) if Path(checkpoint.name).is_dir() else checkpoint.name


def _chosen_layer(checkpoint: EncoderCheckpoint, layer: int | None) -> int:
    if layer is None:
        layer = round(_BEST_DEPTH[checkpoint.kind] * checkpoint.depth)
    checkpoint.check_layer(layer)
    return layer


class Encoder:
    """A pretrained speech encoder in torch, without the transformer layers above a chosen one.

    It turns every 20 ms of audio into a hidden state, which is a vector of `width` values.
    `network` is the torch module, and `layers` are its transformer layers.
    """

    def __init__(self, name: str, layer: int | None = None) -> None:
        """Load the encoder `name`, which is a name on Hugging Face or a folder.

        `layer` is the last layer to keep, counted from 1. None chooses a good layer for phones.
        """
        checkpoint = EncoderCheckpoint(name)
        self.layer = _chosen_layer(checkpoint, layer)
        with checkpoint.loading():
            config = pretrained.config(checkpoint)
            config.num_hidden_layers = self.layer
            config.decoder_layers = 0
            config.add_adapter = False
            self._extractor = pretrained.feature_extractor(checkpoint)
            whole = pretrained.network(checkpoint, config)
        self._is_whisper = checkpoint.kind == "whisper"
        step = FRAME_SAMPLES if self._is_whisper else config.inputs_to_logits_ratio
        if (self._extractor.sampling_rate, step) != (RATE, FRAME_SAMPLES):
            raise InputError(f"the encoder {name} does not give a frame for every 20 ms at 16 kHz")
        self.name = _lasting_name(checkpoint)
        self.width: int = config.hidden_size
        self.network = (whole.encoder if self._is_whisper else whole).eval().requires_grad_(False)
        self.layers = whole.encoder.layers
        # This identifies the pretrained weights, so it is not updated by fine-tuning.
        self.fingerprint = runtime.checksum(self.layers[-1].parameters())
        self.network.to(runtime.device())

    def states(self, samples: Float32) -> torch.Tensor:
        """Return the encoder's hidden state for each 20 ms of audio: (n_frame, width).

        `samples` must be at 16 kHz, with values from -1 to 1.
        """
        n_frame = count_frames(len(samples))
        padded = np.pad(samples, (0, max(0, 2 * FRAME_SAMPLES - len(samples))))
        n_segment = math.ceil(len(padded) / _MAX_SAMPLES)
        run = self._whisper if self._is_whisper else self._wav2vec2
        states = torch.cat([run(segment)[0] for segment in np.array_split(padded, n_segment)])
        # Return exactly n_frame states. If the network gave too few, repeat the last one.
        return states[torch.arange(n_frame, device=states.device).clamp(max=len(states) - 1)]

    def _inputs(self, samples: Float32) -> Any:
        inputs = self._extractor(samples, sampling_rate=RATE, padding=True, return_tensors="pt")
        return inputs.to(runtime.device())

    def _wav2vec2(self, samples: Float32) -> torch.Tensor:
        values = self._inputs(np.pad(samples, _WAV2VEC2_OVERLAP // 2)).input_values
        return self.network(values).last_hidden_state

    def _whisper(self, samples: Float32) -> torch.Tensor:
        # The layers are called directly, because Whisper's forward pass needs all 30 seconds.
        network = self.network
        mel = self._inputs(samples).input_features
        states = functional.gelu(network.conv2(functional.gelu(network.conv1(mel)))).transpose(1, 2)
        states = states + network.embed_positions.weight[: states.shape[1]]
        for layer in self.layers:
            states = layer(states, None)
        return states
