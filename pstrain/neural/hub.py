"""Find a pretrained encoder in a folder, or download it from Hugging Face."""

import logging
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import RemoteEntryNotFoundError

from pstrain.errors import InputError

log = logging.getLogger(__name__)

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
# The feature extractor's settings are in the first file, or in the second if a recent release of
# transformers saved them as part of a processor.
EXTRACTOR_FILES = ("preprocessor_config.json", "processor_config.json")
_SHORT_NAMES = ("whisper-tiny", "whisper-base", "whisper-small")  # these are OpenAI's
_NO_WEIGHTS = f"has no {WEIGHTS}; weights in other forms are never loaded"
_CAUSE_CHARACTERS = 200  # a library's message may quote a whole web page


def folder_of(name: str) -> Path:
    """Return the folder with the files of the encoder `name`.

    `name` is a local folder or a name on Hugging Face. A named encoder is downloaded on first use,
    and after that no network is needed.
    """
    if Path(name).is_dir():
        if not any(Path(name).glob(f"{WEIGHTS}*")):
            raise InputError(_NO_WEIGHTS, Path(name))
        return Path(name)
    name = full_name(name)
    try:
        return _cached(name) or _downloaded(name)
    except InputError:
        raise
    except Exception as error:
        # The library lets the errors of its HTTP and Xet clients through. They have no common
        # base class, and the HTTP client changes from one release to another.
        raise InputError(
            f"the encoder {name} is not a folder, and could not be downloaded: {short_cause(error)}"
        ) from None


def full_name(name: str) -> str:
    """Return the name on Hugging Face for a short name such as whisper-base, or else `name`."""
    return f"openai/{name}" if name in _SHORT_NAMES else name


def notice(name: str, folder: Path) -> str:
    """Return the credit and the licence of the encoder `name`, whose files are in `folder`."""
    return f"This encoder was made from {full_name(name)}.\n"


def short_cause(error: Exception) -> str:
    """Return the first line of an exception's message, shortened for quoting in an error."""
    first_line = str(error).strip().partition("\n")[0]
    return first_line[:_CAUSE_CHARACTERS] or type(error).__name__


def _cached(name: str) -> Path | None:
    """Return the encoder's folder in Hugging Face's cache, or None if any file is missing."""
    weights = huggingface_hub.try_to_load_from_cache(name, WEIGHTS)
    if not isinstance(weights, str):
        return None
    folder = Path(weights).parent
    has_extractor = any((folder / file).is_file() for file in EXTRACTOR_FILES)
    return folder if has_extractor and (folder / CONFIG).is_file() else None


def _downloaded(name: str) -> Path:
    _download_one_of(name, CONFIG)
    _download_one_of(name, *EXTRACTOR_FILES)
    try:
        weights = huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, WEIGHTS))
    except RemoteEntryNotFoundError:
        raise InputError(f"the encoder {name} {_NO_WEIGHTS}") from None
    megabytes = (weights.size or 0) / 1e6
    cache = huggingface_hub.constants.HF_HUB_CACHE
    log.info("Downloading the encoder %s, %.0f MB, once, into %s", name, megabytes, cache)
    return _download_one_of(name, WEIGHTS).parent


def _download_one_of(name: str, *files: str) -> Path:
    """Download the first of `files` that exists in the Hugging Face repository `name`."""
    for file in files:
        try:
            return Path(huggingface_hub.hf_hub_download(name, file))
        except RemoteEntryNotFoundError:
            continue
    raise InputError(f"the encoder {name} has no {' or '.join(files)}")
