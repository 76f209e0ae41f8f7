"""The phones that each word of each utterance should have, where a user lists them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind
from pstrain.formats.text import table, transcript
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.storage import files
from pstrain.text.lexicon import unknown_phone
from pstrain.text.spelling import loose

_ID_COLUMNS = ("utterance_id", "utt_id", "utterance", "utt", "id")
_PHONE_COLUMNS = ("phones", "phone")
# A row has an utterance, a word's index, an entry and its cells. The first two identify a word.
_Row = tuple[str, int, Entry, dict[str, str]]


def read(path: Path) -> dict[str, list[Entry]]:
    """Return each utterance's words, from a table or from lines of `id word phone ...`."""
    header = table.find_header(path, is_header)
    words: dict[str, dict[int, Entry]] = defaultdict(dict)
    for utterance, index, entry, _ in table_rows(path, header) if header else _plain_rows(path):
        if not (utterance and entry.word and entry.phones):
            raise InputError("expected an utterance, a word and its phones", path, entry.line)
        so_far = words[utterance].get(index, entry._replace(phones=()))
        if table.folded(so_far.word) != table.folded(entry.word):
            cause = f"word {index} of {utterance} is {entry.word} here, but {so_far.word} above"
            raise InputError(cause, path, entry.line)
        words[utterance][index] = so_far._replace(phones=so_far.phones + entry.phones)
    if not words:
        raise InputError("lists no phones", path)
    return {name: [own[index] for index in sorted(own)] for name, own in words.items()}


def is_header(names: Collection[str]) -> bool:
    return all(set(known) & set(names) for known in (_ID_COLUMNS, ("word",), _PHONE_COLUMNS))


def table_rows(path: Path, header: table.Header) -> Iterator[_Row]:
    utterance, phones = (
        next(name for name in known if name in header.names)
        for known in (_ID_COLUMNS, _PHONE_COLUMNS)
    )
    if phones == "phone" and "word_index" not in header.names:
        cause = "needs a column word_index, or else whole words in a column named phones"
        raise InputError(cause, path, header.line)
    for cells, line in table.read(path, header):
        index = cells.get("word_index", str(line)).removesuffix(".0")  # as data frames save it
        if not (index.isdecimal() and len(index) < 10):
            raise InputError(f"word_index must be a whole number, not '{index}'", path, line)
        entry = Entry(cells["word"], tuple(cells[phones].split()), path, line)
        yield cells[utterance], int(index), entry, cells


def _plain_rows(path: Path) -> Iterator[_Row]:
    for number, line in files.read_lines(path):
        if not line.startswith("#"):
            utterance, word, phones = [*line.split(maxsplit=2), "", ""][:3]
            yield utterance, number, Entry(word, tuple(phones.split()), path, number), {}


def entries(words: Sequence[Entry], utterance: Utterance, phones: Collection[str]) -> list[Entry]:
    """Return entries for an utterance's listed words, which must be those of its text."""
    spoken = transcript.split_words(utterance.text)
    if _letters(entry.word for entry in words) != _letters(spoken):
        cause = f"the words listed are not those of {utterance.source}:{utterance.line}"
        raise InputError(cause, words[0].path, words[0].line, kind=Kind.LISTED_WORDS)
    return [own_entry(entry, phones) for entry in words]


def _letters(words: Iterable[str]) -> list[str]:
    text = "".join(base_word(word) for word in words if word.lower() not in transcript.MARKERS)
    return [letter for letter in loose(text) if letter.isalnum()]


def own_entry(entry: Entry, phones: Collection[str]) -> Entry:
    """Drop stress digits that the model lacks."""
    plain = tuple(p if p in phones else p.rstrip("012") or p for p in entry.phones)
    if not set(plain) <= set(phones):
        raise unknown_phone(entry._replace(phones=plain), frozenset(phones))
    return entry._replace(phones=plain)
