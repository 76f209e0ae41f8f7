"""Find the phones that each utterance should have, in a dictionary or in the user's files."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.alignment import texts
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.model import AcousticModel
from pstrain.pronunciation import listed_phones
from pstrain.reporting.faults import Skip
from pstrain.text import alternatives
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


class Expectations(NamedTuple):
    """The expected words and phones of each utterance, and the lexicon to align them with.

    The lexicon includes any pronunciations that were guessed.
    """

    lexicon: Lexicon
    texts: Texts


def read(
    model: AcousticModel,
    corpus: Sequence[Utterance],
    lists: Sequence[Path],
    load_lexicon: Callable[[], Lexicon],
    unknown_words: str,
) -> Expectations:
    """Return the expected phones of each utterance, from the user's files or from a lexicon.

    `lists` are files that give the phones of utterances. If several have an utterance, the last one
    is used. `load_lexicon` is called only if some utterance is in none of them, since a dictionary
    may be large, or missing.
    """
    listed = Texts()
    for path in lists:
        listed |= _listed(path, corpus, model.phones)
    unlisted = [utterance for utterance in corpus if utterance.id not in listed]
    if lists and unlisted:
        names = some_of([utterance.id for utterance in unlisted], 3)
        log.warning("%s does not list %s, so the dictionary is used", lists[0], names)
    lexicon = load_lexicon() if unlisted else empty_lexicon(model)
    return Expectations(lexicon, texts.read(unlisted, lexicon, unknown_words) | listed)


def empty_lexicon(model: AcousticModel) -> Lexicon:
    """Return a lexicon that has only the model's silences and noises."""
    return Lexicon((), model.fillers, model.phones)


def _listed(path: Path, corpus: Sequence[Utterance], phones: Collection[str]) -> Texts:
    """Read one file of expected phones, and return the words to align, by utterance id.

    If an utterance's listed words or phones are wrong, it gets the reason for skipping it instead.
    """
    words = listed_phones.read(path)
    listed = Texts()
    for utterance in corpus:
        if utterance.id not in words:
            continue
        try:
            entries = listed_phones.checked(words[utterance.id], utterance, phones)
        except InputError as error:
            listed[utterance.id] = Skip.of(utterance.id, error)
        else:
            listed[utterance.id] = alternatives.of_entries(entries)
    if not listed:
        names = some_of([utterance.id for utterance in corpus], 2)
        raise InputError(f"lists {some_of(list(words), 2)}, but the corpus has {names}", path)
    return listed
