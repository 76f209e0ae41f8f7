"""A lexicon: words with their pronunciations, and the look-up of a transcript's tokens."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from pstrain.errors import InputError, some_of
from pstrain.formats import dictionary
from pstrain.formats.dictionary import Entry, base_word, free_variant
from pstrain.formats.transcript import MARKERS
from pstrain.memo import remembered

log = logging.getLogger(__name__)

PUNCTUATION = (
    ".,;:!?\"'()*-/\u2026\u2013\u2014\u00a1\u00bf\u00ab\u00bb\u201c\u201d\u201e\u2018"
    "\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f\u060c\u061b\u061f\u0964\u0965"
    "\u2019\u201a\u2039\u203a\u2010\u2011\u2015\u300c\u300d\u300e\u300f\u06d4\u0589\u1362"
)
_PLAIN_MARKS = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2011", "''\"\"--", "\u00ad\u200b\ufeff"
)
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")  # how files.read_text keeps such bytes


class Lexicon:
    """A main and a filler dictionary. With `phones`, entries that use others are set aside.

    <s>, </s> and <sil> sound as the filler dictionary says, whatever the main one has for them.
    """

    def __init__(
        self,
        words: Iterable[Entry],
        fillers: Iterable[Entry] = (),
        phones: Collection[str] | None = None,
    ) -> None:
        self.entries: dict[str, Entry] = {}
        self.unusable: dict[str, InputError] = {}  # words with a phone outside `phones`
        self.respelt: dict[str, str] = {}  # spellings that matched an entry only loosely
        self._phones = None if phones is None else frozenset(phones)
        self._resolved: dict[str, tuple[str, ...] | None] = {}
        fillers = list(fillers)
        self.fillers = tuple(dict.fromkeys(entry.word for entry in fillers))
        names = frozenset(self.fillers)
        words = [
            entry
            for entry in words
            if (base := base_word(entry.word)) not in names
            or (base not in MARKERS and self._is_usable(entry))
        ]
        repeats = [entry for entry in (*words, *fillers) if not self._add(entry)]
        # An error for each word that is given two pronunciations. The first is kept.
        self.conflicts = [self._conflict(entry) for entry in repeats]

    def _is_usable(self, entry: Entry) -> bool:
        return self._phones is None or self._phones.issuperset(entry.phones)

    def _add(self, entry: Entry) -> bool:
        """Add an entry. Return False if the word already has another pronunciation."""
        if self.entries.setdefault(entry.word, entry).phones != entry.phones:
            return False
        if self._phones is not None and not self._is_usable(entry):
            self.unusable[entry.word] = unknown_phone(entry, self._phones)
        return True

    def _conflict(self, entry: Entry) -> InputError:
        first, base = self.entries[entry.word], base_word(entry.word)
        if first.path != entry.path and entry.word in self.fillers:
            advice = "it cannot be both a word and a filler, so remove one of the two"
        elif base in MARKERS:
            advice = "remove one of the two"
        else:
            advice = f"write an alternative as {base}({free_variant(base, self.entries)})"
        cause = f"{entry.word} has another pronunciation at {first.path}:{first.line}; {advice}"
        return InputError(cause, entry.path, entry.line)

    @cached_property
    def _variants(self) -> dict[str, list[str]]:
        variants = defaultdict(list)
        for word in self.entries:
            if word[-1] == ")" and (base := base_word(word)) != word:
                variants[base].append(word)
        return dict(variants)

    @cached_property
    def _by_loose_spelling(self) -> dict[str, list[str]]:
        words = defaultdict(list)
        for word in self.entries:
            words[loose(word)].append(word)
        return dict(words)

    def pronunciations(self, word: str, *, every: bool) -> list[Entry]:
        """Return the entry of a resolved word; with `every`, its alternatives too."""
        names = [word, *self._variants.get(word, ())] if every else [word]
        for name in names:
            if name in self.unusable:
                raise self.unusable[name]
        return [self.entries[name] for name in names]

    def resolve(self, token: str) -> tuple[str, ...] | None:
        """Return the entry that a token names; () for bare punctuation; None if it is unknown."""
        if token not in self._resolved:
            self._resolved[token] = self._resolve(token)
        return self._resolved[token]

    def _resolve(self, token: str) -> tuple[str, ...] | None:
        if token in self.entries:
            return (token,)
        if token in self._variants:
            entry = self.entries[self._variants[token][0]]
            cause = f"{entry.word} is here, but its base entry {token} is missing"
            raise InputError(cause, entry.path, entry.line)
        candidates = self.candidates(token)
        if len(candidates) == 1:
            self.respelt[token] = candidates[0]
            return (candidates[0],)
        return None if candidates or token.strip(PUNCTUATION) else ()

    def candidates(self, token: str) -> list[str]:
        """Return the entries nearest to a token, apart from case, accents' form and punctuation."""
        plain = token.translate(_PLAIN_MARKS)
        keep_word_marks = plain.lstrip('"(').rstrip(',;:!?")')  # as in 'em, and Mr.,
        spellings = token, keep_word_marks, keep_word_marks.rstrip(".")
        for spelling in (*spellings, keep_word_marks.strip(PUNCTUATION)):
            if words := self._by_loose_spelling.get(loose(spelling)):
                composed = unicodedata.normalize("NFC", spelling)
                return [w for w in words if unicodedata.normalize("NFC", w) == composed] or words
        return []

    def explain_unknown(self, token: str) -> str:
        hint = self.hint(token)
        return f"{token} is not in the dictionary" + (f" ({hint})" if hint else "")

    def hint(self, token: str) -> str:
        """Return the likely reason why a token is unknown, or "" if there is none to give."""
        if candidates := self.candidates(token):
            return f"it could be {' or '.join(candidates)}"
        if not is_utf8(token):
            return "it has bytes that are not UTF-8; save the text as UTF-8"
        if not token.isascii() and (entry := self._first_not_utf_8):
            return f"{entry.path}:{entry.line} is not UTF-8; save the dictionary as UTF-8"
        return ""

    @cached_property
    def _first_not_utf_8(self) -> Entry | None:
        return next((e for word, e in self.entries.items() if not is_utf8(word)), None)

    def respellings(self) -> str:
        """Return a message with examples of the spellings that were matched loosely."""
        pairs = [f"{token} as {word}" for token, word in self.respelt.items()]
        return f"read without regard to case or punctuation: {some_of(pairs, 3)}"

    def report_respellings(self) -> None:
        """Warn, once, of the spellings that were matched loosely."""
        if self.respelt:
            log.warning("%s", self.respellings())
            self.respelt.clear()


def loose(spelling: str) -> str:
    """Return the form in which spellings are compared when none matches exactly."""
    if spelling.isascii():
        return spelling.lower()
    return unicodedata.normalize("NFC", spelling.translate(_PLAIN_MARKS).lower())


def is_utf8(word: str) -> bool:
    """Return whether a word that `files.read_text` gave was UTF-8 in its file."""
    return word.isascii() or not _NOT_UTF_8.search(word)


def unknown_phone(entry: Entry, phones: frozenset[str]) -> InputError:
    """Return the error for an entry with a phone outside `phones`, with its likely cause."""
    phone = next(phone for phone in entry.phones if phone not in phones)
    hint = ""
    if re.fullmatch(r"\d*\.?\d+", phone):
        hint = "; remove the column of probabilities"
    elif phone.rstrip("012") in phones:
        hint = f"; remove the stress digit to get {phone.rstrip('012')}"
    elif other_case := sorted(known for known in phones if known.lower() == phone.lower()):
        hint = f"; phones are case-sensitive, and there is {other_case[0]}"
    cause = f"{entry.word} uses the phone {phone}, which is not in the phone set{hint}"
    return InputError(cause, entry.path, entry.line)


@remembered(2)
def load(words: Path, fillers: Path | None, phones: tuple[str, ...] | None = None) -> Lexicon:
    """Read both dictionaries, with one warning for each kind of flaw that work can survive."""
    hash_is_phone = any(phone.startswith("#") for phone in phones or ())
    lexicon = Lexicon(
        dictionary.read(words, hash_is_phone=hash_is_phone),
        dictionary.read(fillers, hash_is_phone=hash_is_phone) if fillers else (),
        phones,
    )
    if lexicon.conflicts:
        log.warning("the first pronunciation is used: %s", some_of(lexicon.conflicts, 1))
    if lexicon.unusable:
        log.warning("words that cannot be used: %s", some_of(list(lexicon.unusable.values()), 1))
    return lexicon
