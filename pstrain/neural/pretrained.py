"""Load a pretrained network from a folder, without running code that its files name.

By default, the transformers library lets config.json name code to download: an attention kernel, a
quantisation kernel or a model class. The folder's files can also make the library load pickled
weights. So this module reads the files itself, and gives the library only the network's shape and
its tensors.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
import transformers

from pstrain.errors import InputError, some_of
from pstrain.neural import hub
from pstrain.storage import files

_SHARD_INDEX = f"{hub.WEIGHTS}.index.json"  # lists the files, if the weights are split up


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


def config(folder: Path, name: str) -> Any:
    """Read a pretrained speech encoder's configuration from the config.json in `folder`.

    `name` identifies the encoder in error messages. Only the settings that are specific to its
    architecture are kept. The general settings of the transformers library are dropped, because
    some of them can name code to run.
    """
    saved = json.loads(files.read_text(folder / hub.CONFIG))
    kind = saved.get("model_type", "of no stated type")
    if kind not in _CLASSES:
        raise InputError(f"the encoder {name} is {kind}, not wav2vec2 or Whisper")
    if saved.get("quantization_config"):
        raise InputError(f"the encoder {name} is quantised; use the model that it was made from")
    config_class = getattr(transformers, _CLASSES[kind].config)
    general = transformers.PreTrainedConfig().to_dict().keys()
    specific = config_class().to_dict().keys() - general
    return config_class(**{key: value for key, value in saved.items() if key in specific})


def feature_extractor(folder: Path, config: Any) -> Any:
    """Return the object that converts audio samples to the network's input."""
    extractor_class = getattr(transformers, _CLASSES[config.model_type].extractor)
    return extractor_class.from_pretrained(folder, local_files_only=True)


def network(folder: Path, config: Any) -> Any:
    """Return the network that `config` describes, with the folder's weights."""
    tensors = {}
    for path in _weight_files(folder):
        tensors.update(safetensors.torch.load_file(path))
    network_class = getattr(transformers, _CLASSES[config.model_type].network)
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
        raise InputError(f"cannot be loaded as an encoder: it lacks {some_of(absent, 2)}", folder)
    return loaded


def _weight_files(folder: Path) -> list[Path]:
    if (folder / hub.WEIGHTS).is_file():
        return [folder / hub.WEIGHTS]
    index = json.loads(files.read_text(folder / _SHARD_INDEX))
    return [files.inside(folder, name) for name in sorted(set(index["weight_map"].values()))]
