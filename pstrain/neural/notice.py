"""Write the credit and the licence that go with an exported encoder."""

import logging
import re
from importlib import resources
from pathlib import Path

from pstrain.neural import hub
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.storage import files

log = logging.getLogger(__name__)

_TEXTS = Path(str(resources.files("pstrain.etc") / "licences"))
_CARD = "README.md"  # Hugging Face's description of a model, which names its licence
_CARD_LICENCE = re.compile(r"""^license:[\s\-"']*(\w[\w.+-]*)""", re.MULTILINE)
_LICENCE_FILES = ("LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE")
_APACHE = "apache-2.0"
_CREDITS = {
    "wav2vec2": "wav2vec 2.0 is by Meta AI: Baevski, Zhou, Mohamed and Auli (2020).",
    "whisper": "Whisper is by OpenAI: Radford, Kim, Xu, Brockman, McLeavey and Sutskever (2022).",
}
_CHANGES = (
    "pstrain changed it: it kept only the first layers of the encoder, rounded their weights to\n"
    "8 bits, and added a projection that was fitted on the model's training speech."
)


def text(checkpoint: EncoderCheckpoint) -> str:
    """Return where an encoder came from, how it was changed, and the texts of its licences."""
    name = hub.full_name(checkpoint.name)
    # A model is given to other people, so it must not tell them the paths on this computer.
    is_folder = Path(checkpoint.name).is_dir()
    source = checkpoint.folder.resolve().name if is_folder else f"https://huggingface.co/{name}"
    licence, texts = _stated_terms(checkpoint.name)
    if licence:
        terms = f"Its model card gives its licence as {licence}."
    elif texts:
        terms = "Its licence follows."
    else:
        terms = "No licence was found for it. Find out its terms before you share this model."
        log.warning("no licence was found for the encoder %s; check before sharing the model", name)
    if licence == _APACHE:
        texts.append(files.read_text(_TEXTS / f"{_APACHE}.txt"))
    if checkpoint.kind == "whisper":
        whisper = files.read_text(_TEXTS / "whisper.txt")
        texts.insert(0, f"OpenAI publishes Whisper under this licence.\n\n{whisper}")
    summary = f"This encoder was made from {source}\n{terms}\n{_CREDITS[checkpoint.kind]}\n"
    return f"\n{'-' * 80}\n\n".join([f"{summary}\n{_CHANGES}\n", *texts])


def _stated_terms(name: str) -> tuple[str, list[str]]:
    """Return the licence that a model's card names, or "", and the texts of its licence files."""
    if hub.full_name(name) in hub.SHORT_NAMES.values() and not Path(name).is_dir():
        return _APACHE, []  # this is known, so it needs no download
    found = {
        file: path.read_text(encoding="utf-8", errors="replace")
        for file, path in hub.optional_files(name, (_CARD, *_LICENCE_FILES)).items()
    }
    match = _CARD_LICENCE.search(found.pop(_CARD, ""))
    return match[1] if match else "", list(found.values())
