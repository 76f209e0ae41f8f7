"""Load a pretrained network from a folder, without running code that its files name.

By default, the transformers library lets config.json name code to download: an attention kernel, a
quantisation kernel or a model class. The folder's files can also make the library load pickled
weights. So `EncoderCheckpoint` reads the files, and this module gives the library only the
network's shape and its tensors.
"""

from typing import Any, NamedTuple

import safetensors.torch
import torch
import transformers

from pstrain.errors import InputError, some_of
from pstrain.neural.checkpoint import EncoderCheckpoint


class _Classes(NamedTuple):
    """The names of the classes in the transformers library for one kind of speech encoder.

    Only names are kept, because the library imports each class when it is first used.
    """

    config: str
    extractor: str
    network: str


_CLASSES = {
    "wav2vec2": _Classes("Wav2Vec2Config", "Wav2Vec2FeatureExtractor", "Wav2Vec2Model"),
    "whisper": _Classes("WhisperConfig", "WhisperFeatureExtractor", "WhisperModel"),
}


def config(checkpoint: EncoderCheckpoint) -> Any:
    """Return a pretrained speech encoder's configuration, as an object of transformers.

    Only the settings that are specific to its architecture are kept. The general settings of the
    library are dropped, because some of them can name code to run.
    """
    saved = checkpoint.config
    config_class = getattr(transformers, _CLASSES[checkpoint.kind].config)
    general = transformers.PreTrainedConfig().to_dict().keys()
    specific = config_class().to_dict().keys() - general
    return config_class(**{key: value for key, value in saved.items() if key in specific})


def feature_extractor(checkpoint: EncoderCheckpoint) -> Any:
    """Return the object that converts audio samples to the network's input."""
    extractor_class = getattr(transformers, _CLASSES[checkpoint.kind].extractor)
    return extractor_class.from_pretrained(checkpoint.folder, local_files_only=True)


def network(checkpoint: EncoderCheckpoint, config: Any) -> Any:
    """Return the network that `config` describes, with the checkpoint's weights."""
    tensors = {}
    for path in checkpoint.weight_files():
        tensors.update(safetensors.torch.load_file(path))
    network_class = getattr(transformers, _CLASSES[checkpoint.kind].network)
    loaded, report = network_class.from_pretrained(
        None,
        config=config,
        state_dict=tensors,
        dtype=torch.float32,
        attn_implementation="sdpa",  # torch's own
        use_kernels=False,  # or the library may download faster layers
        output_loading_info=True,
    )
    absent = sorted(set(report["missing_keys"]) - {"masked_spec_embed"})  # used only in pretraining
    if absent:
        cause = f"cannot be loaded as an encoder: it lacks {some_of(absent, 2)}"
        raise InputError(cause, checkpoint.folder)
    return loaded
