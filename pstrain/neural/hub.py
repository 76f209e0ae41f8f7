"""Find a pretrained encoder in a folder, or download it from Hugging Face."""

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
from huggingface_hub.errors import RemoteEntryNotFoundError
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status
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
_SIZE_BYTES = 8  # a safetensors file begins with the size of its JSON header
_MAX_HEADER_BYTES = 10**8  # the format's own limit


class Part(NamedTuple):
    """Asks for only some tensors of a model."""

    is_needed: Callable[[str], bool]  # given a tensor's name
    folder: Path  # an empty one, to download into


def folder_of(name: str, part: Part | None = None) -> Path:
    """Return the folder with the files of the encoder `name`.

    `name` is a local folder or a name on Hugging Face. A named encoder is downloaded on first use,
    and after that no network is needed. With `part`, nothing but that part is downloaded.
    """
    if name and Path(name).is_dir():  # an empty name would be the current folder
        if not any(Path(name).glob(f"{WEIGHTS}*")):
            raise InputError(_NO_WEIGHTS, Path(name))
        return Path(name)
    name = full_name(name)
    if name.count("/") > 1 or name.startswith(("/", ".", "~")) or Path(name).is_file():
        raise InputError("is not a folder, so it cannot be an encoder", Path(name))
    if "/" not in name:
        raise InputError(
            f"there is no encoder named '{name}'; give {', '.join(SHORT_NAMES)}, a folder, "
            "or a full name on Hugging Face, such as openai/whisper-medium"
        )
    try:
        with _quietly():
            return _cached(name) or (_downloaded_part(name, part) if part else _downloaded(name))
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


def _downloaded_part(name: str, part: Part) -> Path:
    """Write a model with only the needed tensors, by asking the server for ranges of its file."""
    for path in _download_one_of(name, CONFIG), _download_one_of(name, *EXTRACTOR_FILES):
        shutil.copyfile(path, part.folder / path.name)
    url = huggingface_hub.hf_hub_url(name, WEIGHTS)
    start = _SIZE_BYTES + int.from_bytes(b"".join(_bytes_of(url, 0, _SIZE_BYTES)), "little")
    if start > _MAX_HEADER_BYTES:
        raise InputError(f"the encoder {name} has a damaged {WEIGHTS}")
    header = json.loads(b"".join(_bytes_of(url, _SIZE_BYTES, start)))
    header.pop("__metadata__", None)

    kept = {}
    ranges: list[list[int]] = []  # neighbouring tensors share a request
    n_byte = 0
    for tensor in sorted(filter(part.is_needed, header), key=lambda t: header[t]["data_offsets"]):
        first, end = header[tensor]["data_offsets"]
        kept[tensor] = header[tensor] | {"data_offsets": [n_byte, n_byte + end - first]}
        n_byte += end - first
        if ranges and ranges[-1][1] == first:
            ranges[-1][1] = end
        else:
            ranges.append([first, end])

    log.info("Downloading %.0f MB of the encoder %s, once", n_byte / 1e6, name)
    new_header = json.dumps(kept).encode()
    with (part.folder / WEIGHTS).open("wb") as file:
        file.write(len(new_header).to_bytes(_SIZE_BYTES, "little") + new_header)
        for first, end in ranges:
            file.writelines(_bytes_of(url, start + first, start + end))
    return part.folder


def _bytes_of(url: str, first: int, end: int) -> Iterator[bytes]:
    """Yield, in pieces, the bytes of a file on Hugging Face from `first` to just before `end`."""
    headers = build_hf_headers() | {"Range": f"bytes={first}-{end - 1}"}
    headers["Accept-Encoding"] = "identity"
    timeout = huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
        hf_raise_for_status(response)
        if response.headers.get("Content-Length") != str(end - first):
            raise OSError("the server does not send parts of files; fetch it with hf download")
        yield from response.iter_bytes()


def _download_one_of(name: str, *files: str) -> Path:
    """Download the first of `files` that exists in the Hugging Face repository `name`."""
    for file in files:
        try:
            return Path(huggingface_hub.hf_hub_download(name, file))
        except RemoteEntryNotFoundError:
            continue
    raise InputError(f"the encoder {name} has no {' or '.join(files)}")
