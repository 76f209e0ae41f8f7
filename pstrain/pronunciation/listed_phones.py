"""Read a file in which the user lists the expected phones of each word of each utterance.

The file is either a table with a header, or plain lines of `id word phone ...`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind
from pstrain.formats.text import table, transcript
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.storage import files
from pstrain.text.lexicon import unknown_phone
from pstrain.text.spelling import bare, loose

# The names that a table may give to its columns, in order of preference.
_ID_COLUMNS = ("utterance_id", "utt_id", "utterance", "utt", "id")
_PHONE_COLUMNS = ("phones", "phone")
_MAX_INDEX_DIGITS = 9  # no utterance has more words than this allows
_STRESS_DIGITS = "012"

_Item = TypeVar("_Item")


class PhoneRow(NamedTuple):
    """One row of a user's file of expected phones.

    Rows with the same utterance and word index belong to one word.
    """

    utterance: str
    word_index: int
    entry: Entry  # the word, with the phones in this row
    cells: dict[str, str]  # of a table, by the name of the column


def read(path: Path) -> dict[str, list[Entry]]:
    """Read a file of expected phones, and return {utterance id: its words with their phones}."""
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
    return {name: in_order(by_index) for name, by_index in words.items()}


def in_order(by_index: Mapping[int, _Item]) -> list[_Item]:
    """Return the values of a mapping from word indices, in the order of the indices."""
    return [by_index[index] for index in sorted(by_index)]


def is_header(names: Collection[str]) -> bool:
    """Return whether `names` has a column for each of utterance id, word and phones."""
    return all(set(known) & set(names) for known in (_ID_COLUMNS, ("word",), _PHONE_COLUMNS))


def table_rows(path: Path, header: table.Header) -> Iterator[PhoneRow]:
    """Yield the rows of a table of expected phones.

    If the table has no column word_index, each row is a whole word.
    """
    id_column = next(name for name in _ID_COLUMNS if name in header.names)
    phone_column = next(name for name in _PHONE_COLUMNS if name in header.names)
    if phone_column == "phone" and "word_index" not in header.names:
        cause = "needs a column word_index, or else whole words in a column named phones"
        raise InputError(cause, path, header.line)
    for cells, line in table.read(path, header):
        # A data frame may save the whole number 3 as 3.0.
        index = cells.get("word_index", str(line)).removesuffix(".0")
        if not (index.isdecimal() and len(index) <= _MAX_INDEX_DIGITS):
            raise InputError(f"word_index must be a whole number, not '{index}'", path, line)
        entry = Entry(cells["word"], tuple(cells[phone_column].split()), path, line)
        yield PhoneRow(cells[id_column], int(index), entry, cells)


def _plain_rows(path: Path) -> Iterator[PhoneRow]:
    for number, line in files.read_lines(path):
        if not line.startswith("#"):
            # A missing field is left empty here, and `read` reports it.
            utterance, word, phones = [*line.split(maxsplit=2), "", ""][:3]
            yield PhoneRow(utterance, number, Entry(word, tuple(phones.split()), path, number), {})


def checked(words: Sequence[Entry], utterance: Utterance, phones: Collection[str]) -> list[Entry]:
    """Check the words and phones that the user listed for an utterance, and return them.

    The words must be those of the utterance's text, and their phones must be in the model's phone
    set, `phones`. Stress digits that the model lacks are dropped.
    """
    spoken = transcript.split_words(utterance.text)
    if _letters(entry.word for entry in words) != _letters(spoken):
        cause = f"the words listed are not those of {utterance.source}:{utterance.line}"
        raise InputError(cause, words[0].path, words[0].line, kind=Kind.LISTED_WORDS)
    return [_in_phone_set(entry, phones) for entry in words]


def of_text(text: str, listed: Sequence[str], phones: Collection[str]) -> list[Entry]:
    """Pair each word of a text with its string of phones in `listed`, and check them.

    `phones` is the model's phone set. Punctuation that stands alone is not a word.
    """
    words = [word for word in transcript.split_words(text) if _letters([word])]
    are_strings = isinstance(listed, list | tuple) and all(isinstance(item, str) for item in listed)
    if not (are_strings and 0 < len(listed) == len(words) and all(map(str.split, listed))):
        raise InputError(
            f"phones must have a string such as 'G UH D' for each word; the text has {len(words)}",
            kind=Kind.LISTED_WORDS,
        )
    pairs = zip(words, listed, strict=True)
    entries = [Entry(bare(word), tuple(item.split()), Path(), 0) for word, item in pairs]
    try:
        return [_in_phone_set(entry, phones) for entry in entries]
    except InputError as error:
        raise error.at(None) from None


def _letters(words: Iterable[str]) -> list[str]:
    """Return the letters and digits of words, to compare texts without case or punctuation."""
    text = "".join(base_word(word) for word in words if word.lower() not in transcript.MARKERS)
    return [letter for letter in loose(text) if letter.isalnum()]


def _in_phone_set(entry: Entry, phones: Collection[str]) -> Entry:
    """Drop any stress digits that the model lacks, and refuse a phone that is still unknown."""
    plain = tuple(
        phone if phone in phones else phone.rstrip(_STRESS_DIGITS) or phone
        for phone in entry.phones
    )
    entry = entry._replace(phones=plain)
    if not set(plain) <= set(phones):
        raise unknown_phone(entry, frozenset(phones))
    return entry
