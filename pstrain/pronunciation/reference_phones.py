"""The phones that are expected of a corpus: from a dictionary, or from the user's own list."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.alignment import texts
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.text.dictionary import Entry
from pstrain.model import AcousticModel
from pstrain.pronunciation import listed_phones
from pstrain.reporting.faults import Skip
from pstrain.text import alternatives
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


class Expectations(NamedTuple):
    lexicon: Lexicon
    texts: Texts


def read(
    model: AcousticModel,
    corpus: Sequence[Utterance],
    lists: Sequence[Path],
    dictionary: Dictionaries | None,
    language: str | None,
    unknown_words: str,
) -> Expectations:
    """Take an utterance's phones from the last list that has it, or else from the dictionary."""
    listed: dict[str, list[Entry] | Skip] = {}
    for path in lists:
        listed |= _listed(path, corpus, model.phones)
    unlisted = [utterance for utterance in corpus if utterance.id not in listed]
    if lists and unlisted:
        names = some_of([utterance.id for utterance in unlisted], 3)
        log.warning("%s does not list %s, so the dictionary is used", lists[0], names)
    lexicon = model.lexicon(dictionary, language) if unlisted else empty_lexicon(model)
    return Expectations(lexicon, texts.read(unlisted, lexicon, unknown_words) | as_texts(listed))


def empty_lexicon(model: AcousticModel) -> Lexicon:
    return Lexicon((), model.fillers, model.phones)


def as_texts(listed: Mapping[str, Sequence[Entry] | Skip]) -> Texts:
    """Return each utterance's listed words as a text for the search."""
    return {
        name: words if isinstance(words, Skip) else alternatives.of_entries(words)
        for name, words in listed.items()
    }


def _listed(
    path: Path, corpus: Sequence[Utterance], phones: Collection[str]
) -> dict[str, list[Entry] | Skip]:
    words, listed = listed_phones.read(path), dict[str, list[Entry] | Skip]()
    for utterance in corpus:
        if own := words.get(utterance.id):
            try:
                listed[utterance.id] = listed_phones.entries(own, utterance, phones)
            except InputError as error:
                listed[utterance.id] = Skip.of(utterance.id, error)
    if not listed:
        names = some_of([utterance.id for utterance in corpus], 2)
        raise InputError(f"lists {some_of(list(words), 2)}, but the corpus has {names}", path)
    return listed
