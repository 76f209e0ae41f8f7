"""Tell the user which pronunciations were guessed, and write them in a file to correct."""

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
    """Return the text of a file of guesses. Each word's are numbered afresh, in their order."""
    by_word = defaultdict(list)
    for entry in entries:
        by_word[base_word(entry.word)].append(entry.phones)
    numbered = (dictionary.variants(w, dict.fromkeys(by_word[w]), Path()) for w in sorted(by_word))
    return _HEADING + "".join(map(dictionary.as_text, numbered))


def publish_heard(
    utterances: Sequence[Any], lexicon: Lexicon, output: Path | None, inputs: Iterable[Any]
) -> None:
    """Report the guesses that the audio chose, and write them beside an `output`."""
    guesses = _heard(utterances, lexicon)
    listing = output and _beside(output, inputs)
    if output and listing:
        others = _of_other_corpora(utterances, guesses, listing) if output.name == FILE else []
        write(guesses + others, listing)
    report(guesses, listing)


def note_other_corpora(ledger: ownership.Ledger, ids: Iterable[str]) -> None:
    """Record that corpora may share a folder. The guesses for these ids stay in its list."""
    ledger.set_note(_OTHER_IDS, sorted(ids))


def _of_other_corpora(
    utterances: Sequence[Any], guesses: Sequence[Entry], listing: Path
) -> list[Entry]:
    """Note each utterance's guesses in a shared folder. Return those of its other corpora."""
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
    for each in utterances:
        words = sorted({word.word for word in each.words if word.guessed})
        if words:
            noted[each.id] = [row for word in words for row in rows_of_word[word]]
    ledger.set_note(note, noted)
    ledger.save()
    kept_rows = [row for rows in kept.values() for row in rows]
    return [Entry(word, tuple(phones), listing, 0) for word, *phones in kept_rows]


def _heard(utterances: Iterable[Any], lexicon: Lexicon) -> list[Entry]:
    """Return the guesses that the audio chose in aligned or scored utterances, commonest first."""
    words = (word for utterance in utterances for word in utterance.words if word.guessed)
    uses = Counter((word.word, tuple(phone.phone for phone in word.phones)) for word in words)
    guesses = {
        (base_word(n), lexicon.entries[n].phones): lexicon.entries[n] for n in lexicon.guessed
    }
    return [guesses[key] for key, _ in uses.most_common() if key in guesses]


def report(guesses: Sequence[Entry], path: Path | None) -> None:
    if words := list(dict.fromkeys(base_word(entry.word) for entry in guesses)):
        listing = f"; {path} has them, for you to correct" if path else ""
        log.warning("%s", f"pronunciations were guessed ({len(words)}): {some_of(words)}{listing}")


def write(guesses: Sequence[Entry], path: Path) -> None:
    """Write the guesses, or remove our earlier list if there are none now."""
    ledger = ownership.beside(path)
    if guesses or (path.exists() and not ledger.is_users(path)):
        with ledger.writing([path]):
            if guesses:
                files.write_text(path, as_text(guesses))


def _beside(output: Path, inputs: Iterable[Any]) -> Path:
    """Return where an output's guesses go. A corrected file of them may be among the inputs."""
    path = output.with_suffix(f".{FILE}") if output.name != FILE else output
    if path.resolve() in {Path(name).resolve() for name in inputs if name}:
        return path.with_name(path.name.replace("guessed", "more-guessed"))
    return path
