"""The lower layers of a pretrained speech encoder: wav2vec2, or Whisper's."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from pstrain.arrays import Float32
from pstrain.errors import InputError, UsageError
from pstrain.neural import hub, pretrained, runtime
from pstrain.neural.symbols import FRAME_SAMPLES, RATE

# How far up each kind of encoder knows most of phones. Higher layers turn to spelling.
_BEST_DEPTH = {"wav2vec2": 3 / 4, "whisper": 5 / 6}
_MAX_SAMPLES = 30 * RATE  # Whisper has positions for no more
_WAV2VEC2_OVERLAP = 80  # its windows are so many samples wider than their step


class Encoder:
    """Gives a state for every 20 ms of sound. `network` holds its parameters."""

    def __init__(self, name: str, layer: int | None = None) -> None:
        """Load an encoder by name or folder, up to a layer, counted from 1."""
        folder = hub.folder_of(name)
        try:
            config = pretrained.config(folder, name)
            self.layer = _truncate(config, layer, name)
            self._extractor = pretrained.feature_extractor(folder, config)
            whole = pretrained.network(folder, config)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # a wrong setting can fail anywhere in the library, in any way
            cause = f"cannot be loaded as an encoder: {hub.short_cause(error)}"
            raise InputError(cause, folder) from None
        self._is_whisper = config.model_type == "whisper"
        step = FRAME_SAMPLES if self._is_whisper else config.inputs_to_logits_ratio
        if (self._extractor.sampling_rate, step) != (RATE, FRAME_SAMPLES):
            raise InputError(f"the encoder {name} does not give a frame for every 20 ms at 16 kHz")
        self.name = str(folder.resolve()) if Path(name).is_dir() else name
        self.width: int = config.hidden_size
        self.network = (whole.encoder if self._is_whisper else whole).eval().requires_grad_(False)
        self.layers = whole.encoder.layers
        self.fingerprint = runtime.checksum(self.layers[-1].parameters())  # as it was loaded
        self.network.to(runtime.device())

    def states(self, samples: Float32) -> torch.Tensor:
        """Return (n_frame, width) for samples at 16 kHz on the unit scale."""
        n_frame = max(1, len(samples) // FRAME_SAMPLES)
        padded = np.pad(samples, (0, max(0, 2 * FRAME_SAMPLES - len(samples))))
        pieces = np.array_split(padded, -(-len(padded) // _MAX_SAMPLES))
        run = self._whisper if self._is_whisper else self._wav2vec2
        states = torch.cat([run(piece)[0] for piece in pieces])
        return states[torch.arange(n_frame, device=states.device).clamp(max=len(states) - 1)]

    def _inputs(self, samples: Float32) -> Any:
        inputs = self._extractor(samples, sampling_rate=RATE, padding=True, return_tensors="pt")
        return inputs.to(runtime.device())

    def _wav2vec2(self, samples: Float32) -> torch.Tensor:
        values = self._inputs(np.pad(samples, _WAV2VEC2_OVERLAP // 2)).input_values
        return self.network(values).last_hidden_state

    def _whisper(self, samples: Float32) -> torch.Tensor:
        # Its own forward pass would pad every sentence to 30 seconds.
        network, mel = self.network, self._inputs(samples).input_features
        states = functional.gelu(network.conv2(functional.gelu(network.conv1(mel)))).transpose(1, 2)
        states = states + network.embed_positions.weight[: states.shape[1]]
        for layer in self.layers:
            states = layer(states, None)
        return states


def _truncate(config: Any, layer: int | None, name: str) -> int:
    """Leave out of a configuration what lies above a layer, and return that layer."""
    n_layer = config.num_hidden_layers
    layer = round(_BEST_DEPTH[config.model_type] * n_layer) if layer is None else layer
    if not 1 <= layer <= n_layer:
        raise UsageError(f"the encoder {name} has the layers 1 to {n_layer}, not {layer}")
    config.num_hidden_layers = layer
    config.decoder_layers = 0
    config.add_adapter = False
    return int(layer)
