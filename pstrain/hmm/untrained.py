"""Find the phones that a model was never trained on, and report the words that need them.

A model has such phones if its dictionary has phones that its training speech lacks.
"""

import logging
from collections.abc import Iterable
from pathlib import Path

from pstrain.arrays import Floats
from pstrain.errors import some_of
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.text.dictionary import Entry, base_word

log = logging.getLogger(__name__)


def phones(mdef: ModelDef, tmat: Floats) -> frozenset[str]:
    """Return the phones whose transition matrices have no counts, since no frame reached them.

    Unlike the Gaussians and their weights, these matrices stay as they are in adaptation.
    """
    pairs = zip(mdef.phones, tmat[mdef.tmat[: mdef.n_phone]], strict=True)
    return frozenset(phone for phone, counts in pairs if not counts.any())


def words(entries: Iterable[Entry], untrained: frozenset[str]) -> list[str]:
    """List the words that have an untrained phone in every pronunciation, as "shoot (SH UW)"."""
    if not untrained:
        return []
    lacking: dict[str, list[str]] = {}
    usable = set()
    for entry in entries:
        if untrained.isdisjoint(entry.phones):
            usable.add(base_word(entry.word))
        else:
            missing = [phone for phone in dict.fromkeys(entry.phones) if phone in untrained]
            lacking.setdefault(base_word(entry.word), missing)
    return [f"{word} ({' '.join(lacking[word])})" for word in sorted(lacking.keys() - usable)]


def report(entries: Iterable[Entry], untrained: frozenset[str], path: Path | None = None) -> None:
    """Warn of the words that need `untrained` phones. `path` is the file that uses the words."""
    affected = words(entries, untrained)
    if affected:
        log.warning(
            "%swords that cannot be recognised, since their phones were never trained (%d): %s; "
            "train on speech that has these phones",
            f"{path}: " if path else "",
            len(affected),
            some_of(affected, 10),
        )
