"""Find a pretrained encoder in a folder, or download it from Hugging Face."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import RemoteEntryNotFoundError
from huggingface_hub.utils import logging as library_log

from pstrain.errors import InputError

log = logging.getLogger(__name__)

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
# The feature extractor's settings are in the first file, or in the second if a recent release of
# transformers saved them as part of a processor.
EXTRACTOR_FILES = ("preprocessor_config.json", "processor_config.json")
SHORT_NAMES = {f"whisper-{size}": f"openai/whisper-{size}" for size in ("tiny", "base", "small")}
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
    if name.count("/") > 1 or name.startswith(("/", ".", "~")) or Path(name).is_file():
        raise InputError("is not a folder, so it cannot be an encoder", Path(name))
    if "/" not in name:
        raise InputError(
            f"the encoder {name} is not a folder; give {', '.join(SHORT_NAMES)}, "
            "or a full name on Hugging Face, such as openai/whisper-medium"
        )
    try:
        with _quietly():
            return _cached(name) or _downloaded(name)
    except InputError:
        raise
    except Exception as error:
        # The library lets the errors of its HTTP and Xet clients through. They have no common
        # base class, and the HTTP client changes from one release to another.
        cause = f"the encoder {name} is not a folder, and could not be downloaded"
        raise InputError(f"{cause}: {short_cause(error)}") from None


def full_name(name: str) -> str:
    """Return the name on Hugging Face for a short name such as whisper-base, or else `name`."""
    return SHORT_NAMES.get(name, name)


def optional_files(name: str, files: Sequence[str]) -> dict[str, Path]:
    """Return those of `files` that the encoder `name` has. Offline, some may be missed."""
    if Path(name).is_dir():
        return {file: Path(name, file) for file in files if Path(name, file).is_file()}
    name = full_name(name)
    with _quietly(), suppress(Exception):  # see folder_of
        for file in files:
            # The cache also records that a file does not exist.
            if huggingface_hub.try_to_load_from_cache(name, file) is None:
                with suppress(RemoteEntryNotFoundError):
                    huggingface_hub.hf_hub_download(name, file)
    cached = {file: huggingface_hub.try_to_load_from_cache(name, file) for file in files}
    return {file: Path(path) for file, path in cached.items() if isinstance(path, str)}


@contextmanager
def _quietly() -> Iterator[None]:
    """Make Hugging Face's client log only errors. It logs two lines for each retry otherwise."""
    level = library_log.get_verbosity()
    library_log.set_verbosity_error()
    try:
        yield
    finally:
        library_log.set_verbosity(level)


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
