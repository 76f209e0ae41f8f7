"""Drop the probabilities that Kaldi and Montreal Forced Aligner put before a word's phones.

A line has either one number, the probability of the pronunciation, or four, of which three concern
silence. MFA allows lines with and without numbers in one file. A number with a fraction is never a
phone, so most lines are clear by themselves. A bare 0 or 1 is ambiguous, since X-SAMPA and tone
marks use digits as phones. The rest of the file then decides.
"""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry
from pstrain.storage import files

_NUMBER = re.compile(r"-?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_BARE = frozenset(("0", "1"))
_BETWEEN_TABS = re.compile(r"\S+\t[01]\t\S+ \S")


def has_bare_probabilities(entries: Sequence[Entry], phones: Collection[str] | None) -> bool:
    """Decide for a whole dictionary whether a 0 or 1 after the word is a probability."""
    bare = [entry for entry in entries if _starts_bare(entry) and not _n_certain(entry)]
    if not bare:
        return False
    n_certain = sum(_n_certain(entry) > 0 for entry in entries)
    if phones is None:
        phones = {
            phone for entry in entries for phone in entry.phones[_n_column(entry, bare=True) :]
        }
    if any(
        phone.isdecimal() for phone in phones
    ):  # digits are phones too, so ask for a full column
        return n_certain + len(bare) > max(1, 0.9 * len(entries))
    if n_certain or 2 * len(bare) > len(entries):
        return True
    return any(_BETWEEN_TABS.match(line) for _, line in files.read_lines(bare[0].path))


def dropped(entries: Sequence[Entry], *, bare: bool) -> list[Entry]:
    """Return dictionary entries without the probabilities that stand before their phones.

    If `bare` is set, a leading 0 or 1 is taken for a probability too, and not for a phone.
    """
    result = []
    for entry in entries:
        n_column = _n_column(entry, bare=bare)
        if n_column == len(entry.phones):
            raise InputError(
                f"{entry.word} has a probability but no phones", entry.path, entry.line
            )
        if _is_fraction(entry.phones[-1]):
            cause = f"{entry.word} ends in {entry.phones[-1]}; put probabilities before the phones"
            raise InputError(cause, entry.path, entry.line)
        result.append(entry._replace(phones=entry.phones[n_column:]) if n_column else entry)
    return result


def _n_column(entry: Entry, *, bare: bool) -> int:
    """Count the probabilities that stand before the phones of a dictionary entry.

    If `bare` is set, a leading 0 or 1 is taken for a probability too, and not for a phone.
    """
    n_certain = _n_certain(entry)
    if not n_certain and bare and _starts_bare(entry):
        return 1
    return n_certain


def _starts_bare(entry: Entry) -> bool:
    return entry.phones[0] in _BARE and len(entry.phones) > 1


def _is_fraction(token: str) -> bool:
    return not token.isalnum() and _NUMBER.fullmatch(token) is not None


def _n_certain(entry: Entry) -> int:
    """Count the numbers before an entry's phones that are certainly probabilities.

    A number such as 0.5 is certain. A single 0 or 1 is not, because it could be a phone.
    """
    if entry.phones[0].isalpha():  # a shortcut for the usual case
        return 0
    numbers = list(takewhile(_NUMBER.fullmatch, entry.phones))
    n_column = max((n for n, number in enumerate(numbers, 1) if _is_fraction(number)), default=0)
    if len(numbers) >= 4 and len(entry.phones) > 4:
        is_probability = n_column or numbers[0] in _BARE
        if n_column > 1 or (is_probability and _BARE.issuperset(numbers[1:4])):
            return max(n_column, 4)
    return n_column
