"""Tell the user which pronunciations were guessed, and write them to a file to be corrected."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pstrain.errors import some_of
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.storage import files, ownership
from pstrain.text.lexicon import Lexicon
from pstrain.text.oov import FILE

log = logging.getLogger(__name__)

# Where corpora share an output folder: the ids of the utterances of the other corpora.
_OTHER_IDS = ownership.Note[list[str]]("ids of other corpora")
# For each file of guesses: by utterance id, a list of the word and its phones for each guess.
_GUESSES = ownership.Note[dict[str, list[list[str]]]]("guesses in ")
_HEADING = """\
# These pronunciations were guessed. Correct them, and keep the file under another name:
# as a project's shared/patch.dict, or to give as a further --dictionary.
"""


def as_text(entries: Iterable[Entry]) -> str:
    """Return guessed pronunciations as the text of a dictionary file, for the user to edit.

    The words are sorted, and the variants of each are numbered anew, as word, word(2) and so on.
    """
    by_word = dictionary.by_word(entries)
    text = _HEADING
    for word in sorted(by_word):
        distinct = dict.fromkeys(by_word[word])
        text += dictionary.as_text(dictionary.variants(word, distinct, Path()))
    return text


def publish_heard(
    utterances: Sequence[Any], lexicon: Lexicon, output: Path | None, inputs: Iterable[Any]
) -> None:
    """Report the guessed pronunciations that the aligner chose in `utterances`.

    If there is an `output` file, the guesses are also written to a dictionary beside it. `inputs`
    are the command's input files, which must not be overwritten.
    """
    guesses = _heard(utterances, lexicon)
    listing = output and _beside(output, inputs)
    if output and listing:
        others = _of_other_corpora(utterances, guesses, listing) if output.name == FILE else []
        write(guesses + others, listing)
    report(guesses, listing)


def note_other_corpora(ledger: ownership.Ledger, ids: Iterable[str]) -> None:
    """Record which utterances in an output folder came from corpora other than this one.

    `ledger` is pstrain's record of what it wrote in that folder. When the folder's file of guessed
    pronunciations is rewritten, it keeps the guesses for the utterances with these `ids`.
    """
    ledger.set_note(_OTHER_IDS, sorted(ids))


def _of_other_corpora(
    utterances: Sequence[Any], guesses: Sequence[Entry], listing: Path
) -> list[Entry]:
    """Return the pronunciations that were guessed for other corpora in one output folder.

    `listing` is the folder's file of guessed pronunciations, which must keep them. The `guesses`
    for the present `utterances` are recorded too, so that a run on another corpus can keep those.
    """
    ledger = ownership.beside(listing)
    other_ids = ledger.read_note(_OTHER_IDS)
    if other_ids is None:
        return []
    note = _GUESSES.about(listing.name)
    earlier = ledger.read_note(note) or {}
    others = set(other_ids)
    kept = {name: rows for name, rows in earlier.items() if name in others}
    rows_of_word = defaultdict(list)
    for entry in guesses:
        rows_of_word[base_word(entry.word)].append([entry.word, *entry.phones])
    noted = dict(kept)
    for utterance in utterances:
        words = sorted({word.word for word in utterance.words if word.guessed})
        if words:
            noted[utterance.id] = [row for word in words for row in rows_of_word[word]]
    ledger.set_note(note, noted)
    ledger.save()
    kept_rows = [row for rows in kept.values() for row in rows]
    return [Entry(word, tuple(phones), listing, 0) for word, *phones in kept_rows]


def _heard(utterances: Iterable[Any], lexicon: Lexicon) -> list[Entry]:
    """Return the guessed pronunciations that occur in aligned utterances, the commonest first."""
    words = (word for utterance in utterances for word in utterance.words if word.guessed)
    uses = Counter((word.word, tuple(phone.phone for phone in word.phones)) for word in words)
    guesses = {}
    for name in lexicon.guessed:
        entry = lexicon.entries[name]
        guesses[base_word(name), entry.phones] = entry
    return [guesses[key] for key, _ in uses.most_common() if key in guesses]


def report(guesses: Sequence[Entry], path: Path | None) -> None:
    """Log a warning that lists the words whose pronunciations were guessed.

    `path` is the dictionary file to which the guesses were written, if there is one.
    """
    words = list(dict.fromkeys(base_word(entry.word) for entry in guesses))
    if words:
        listing = f"; {path} has them, for you to correct" if path else ""
        log.warning("%s", f"pronunciations were guessed ({len(words)}): {some_of(words)}{listing}")


def write(guesses: Sequence[Entry], path: Path) -> None:
    """Write guessed pronunciations to the dictionary file `path`.

    If there are none, remove the file of an earlier run, unless the user has edited it.
    """
    ledger = ownership.beside(path)
    if guesses or (path.exists() and not ledger.is_users(path)):
        with ledger.writing([path]):
            if guesses:
                files.write_text(path, as_text(guesses))


def _beside(output: Path, inputs: Iterable[Any]) -> Path:
    """Return the path for the file of guessed pronunciations, next to the file `output`.

    Another name is chosen if the usual one would overwrite one of the command's `inputs`.
    """
    path = output.with_suffix(f".{FILE}") if output.name != FILE else output
    if path.resolve() in {Path(name).resolve() for name in inputs if name}:
        return path.with_name(path.name.replace("guessed", "more-guessed"))
    return path
