"""Find a pretrained encoder in a folder, or download it from Hugging Face."""

import logging
from pathlib import Path

import huggingface_hub

from pstrain.errors import InputError

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
_FILES = ("config.json", "preprocessor_config.json", WEIGHTS)


def folder_of(name: str) -> Path:
    """Return the folder of an encoder's files. Only a first use needs the network."""
    if Path(name).is_dir():
        if not any(Path(name).glob(f"{WEIGHTS}*")):
            raise InputError(
                f"has no {WEIGHTS}; weights in other forms are never loaded", Path(name)
            )
        return Path(name)
    try:
        paths = [huggingface_hub.try_to_load_from_cache(name, file) for file in _FILES]
        if not all(isinstance(path, str) for path in paths):
            paths = list(_downloaded(name))
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"the encoder {name} is no folder, and its {WEIGHTS} could not be downloaded: {cause}"
        ) from None
    return Path(str(paths[-1])).parent


def _downloaded(name: str) -> list[str]:
    paths = [huggingface_hub.hf_hub_download(name, file) for file in _FILES[:-1]]
    size = huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, WEIGHTS)).size
    cache = huggingface_hub.constants.HF_HUB_CACHE
    log.info("Downloading the encoder %s, %.0f MB, once, into %s", name, (size or 0) / 1e6, cache)
    return [*paths, huggingface_hub.hf_hub_download(name, WEIGHTS)]
