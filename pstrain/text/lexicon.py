"""A lexicon: words with their pronunciations, and the look-up of a transcript's tokens."""

import copy
import logging
import re
import unicodedata
from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from pstrain.errors import InputError, Kind, some_of
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import SPACE, Entry, base_word, free_variant
from pstrain.formats.text.transcript import MARKERS
from pstrain.storage.memo import remembered
from pstrain.text import spelling
from pstrain.text.spelling import PUNCTUATION, is_utf8, loose

log = logging.getLogger(__name__)

# What a remark in brackets, such as [laughs], is read as. It is the symbol for a space, which no
# dictionary's word has.
REMARK = "\u2423"
GARBAGE = "<any>"  # the phone that stands for the garbage model; no acoustic model has it
# A dictionary that has all of these words is taken to be English.
_ENGLISH_NUMERALS = ("one", "two", "three", "four", "five")
# A letter with fewer uses per word than this is taken to be foreign to the dictionary's language.
_RARE_LETTER_SHARE = 1e-3


class Lexicon:
    """The entries of a main dictionary and a filler dictionary, and ways to look words up.

    If `phones` is given, an entry with any other phone is unusable. <s>, </s> and <sil> are
    pronounced as the filler dictionary says, whatever the main dictionary has for them. `language`
    says how numbers are spoken. `rules` names letter-to-sound rules for out-of-vocabulary words,
    such as "letters".

    An entry's name is its word with any variant number, such as READ(2). A word's loose spelling,
    from `spelling.loose`, ignores such differences as letter case.
    """

    def __init__(
        self,
        words: Iterable[Entry],
        fillers: Iterable[Entry] = (),
        phones: Collection[str] | None = None,
        language: str | None = None,
        rules: str | None = None,
    ) -> None:
        self.entries: dict[str, Entry] = {}  # by name, such as READ or READ(2)
        self.unusable: dict[str, InputError] = {}  # the entries with a phone outside `phones`
        self.respelt: dict[str, str] = {}  # tokens that matched only loosely, with their entries
        self.guessed: set[str] = set()  # the entries that no dictionary gave
        self.noises: set[str] = set()  # the loose spellings of words that stand for any sound
        self.phones = None if phones is None else frozenset(phones)
        self.untrained_phones: frozenset[str] = frozenset()  # an acoustic model sets these
        self.rules = rules
        self._language = language
        self.original: Lexicon | None = None  # the lexicon of which this is a copy
        self.guesser: Any = None  # for text/oov.py, which shares it among the copies
        self._added: list[str] = []  # the names of the entries that `add` has added
        # These caches are emptied whenever entries are added.
        self.tokens: dict[str, Any] = {}  # for text/tokens.py
        self.capital_tokens: dict[str, Any] = {}  # the same, for texts that are in capitals
        self.number_words: dict[Any, tuple[str, ...]] = {}  # the same, for the words of numbers
        self.search_words: dict[Any, Any] = {}  # for text/alternatives.py
        self._resolved: dict[str, tuple[str, ...] | None] = {}

        fillers = list(fillers)
        self.fillers = tuple(dict.fromkeys(entry.word for entry in fillers))
        filler_names = frozenset(self.fillers)
        # A filler silently replaces the main dictionary's marker, or unusable word, of its name.
        words = [
            entry
            for entry in words
            if (base := base_word(entry.word)) not in filler_names
            or (base not in MARKERS and self._is_usable(entry))
        ]
        repeats = [entry for entry in (*words, *fillers) if not self._add(entry)]
        # An error for each name that is given a second pronunciation. The first one is kept.
        self.conflicts = [self._conflict(entry) for entry in repeats]

    def add(self, entries: Iterable[Entry]) -> None:
        """Add entries for words that the lexicon lacks."""
        if self.original and self.entries is self.original.entries:
            self.entries = dict(self.entries)
        for entry in entries:
            is_new = entry.word not in self.entries
            self._add(entry)
            if is_new and entry.word in self.entries:
                self._added.append(entry.word)
        self._empty_caches()

    def copy(self) -> "Lexicon":
        """Return a copy that can be used and added to, on any thread, without changing this one.

        This is fast, because the two share their large tables. So add nothing more to this one.
        """
        other = copy.copy(self)
        other.original = self
        other.guesser = None
        other._added = []
        other.unusable = dict(self.unusable)
        other.respelt = {}
        other.guessed = set(self.guessed)
        other.noises = set(self.noises)
        other._empty_caches()
        return other

    def _empty_caches(self) -> None:
        self.tokens = {}
        self.capital_tokens = {}
        self.number_words = {}
        self.search_words = {}
        self._resolved = {}
        for cached_name in "_variants", "_by_loose_spelling":
            vars(self).pop(cached_name, None)

    def with_phones(self, phones: Collection[str], language: str | None) -> "Lexicon":
        """Return a copy for another model, which has the phone set `phones`."""
        words = [entry for name, entry in self.entries.items() if name not in self.fillers]
        fillers = [self.entries[name] for name in self.fillers]
        lexicon = Lexicon(words, fillers, phones, language, self.rules)
        lexicon.noises = set(self.noises)
        return lexicon

    @cached_property
    def language(self) -> str | None:
        """The code of the language in which numbers are spoken, or None if it is unknown.

        If the caller gave none, it is English when the dictionary has the words "one" to "five".
        """
        is_english = all(
            word in self.entries or word.upper() in self.entries for word in _ENGLISH_NUMERALS
        )
        return self._language or ("en" if is_english else None)

    @cached_property
    def _alphabet(self) -> set[str]:
        """The letters that are common in the dictionary's non-ASCII words.

        They show which accented letters belong to the dictionary's language.
        """
        if self.original:
            return self.original._alphabet
        uses = Counter("".join(word for word in self._by_loose_spelling if not word.isascii()))
        min_uses = _RARE_LETTER_SHARE * len(self.entries)
        return {letter for letter, count in uses.items() if count >= min_uses}

    @cached_property
    def spaced_headwords(self) -> dict[str, list[str]]:
        """The dictionary's multi-word entries, such as ad_hoc, grouped by their first word.

        The key is that word with its case folded. Each list begins with the entry of most words.
        """
        if self.original:
            return self.original.spaced_headwords
        by_first_word = defaultdict(list)
        spaced = [word for word in self.entries if SPACE in word and word == base_word(word)]
        for word in sorted(spaced, key=lambda word: -word.count(SPACE)):
            if all(word.split(SPACE)):
                by_first_word[loose(word.partition(SPACE)[0])].append(word)
        return dict(by_first_word)

    def _is_usable(self, entry: Entry) -> bool:
        return self.phones is None or self.phones.issuperset(entry.phones)

    def _add(self, entry: Entry) -> bool:
        """Add an entry. Return False if its name already has another pronunciation."""
        if entry.phones == (GARBAGE,):
            self.noises.add(loose(base_word(entry.word)))
            return True
        if self.entries.setdefault(entry.word, entry).phones != entry.phones:
            return False
        if self.phones is not None and not self._is_usable(entry):
            self.unusable[entry.word] = unknown_phone(entry, self.phones)
        return True

    def _conflict(self, entry: Entry) -> InputError:
        """Return the error for an entry whose name already has another pronunciation."""
        first = self.entries[entry.word]
        base = base_word(entry.word)
        if first.path != entry.path and entry.word in self.fillers:
            advice = "it cannot be both a word and a filler, so remove one of the two"
        elif base in MARKERS:
            advice = "remove one of the two"
        else:
            advice = f"write an alternative as {base}({free_variant(base, self.entries)})"
        cause = f"{entry.word} has another pronunciation at {first.path}:{first.line}; {advice}"
        return InputError(
            cause, entry.path, entry.line, kind=Kind.TWO_PRONUNCIATIONS, subject=(entry.word,)
        )

    @cached_property
    def _variants(self) -> Mapping[str, list[str]]:
        """For each word that has variants, their names: WORD(2), WORD(3) and so on."""
        variants = defaultdict(list)
        for word in self._added if self.original else self.entries:
            if word[-1] == ")" and (base := base_word(word)) != word:
                variants[base].append(word)
        return _extended(self.original._variants, variants) if self.original else dict(variants)

    @cached_property
    def _by_loose_spelling(self) -> Mapping[str, list[str]]:
        words = defaultdict(list)
        for word in self._added if self.original else self.entries:
            words[loose(word)].append(word)
        return _extended(self.original._by_loose_spelling, words) if self.original else dict(words)

    def with_variants(self, word: str) -> list[Entry]:
        """Return the entry called `word`, then its variants, such as WORD(2).

        Entries with a phone outside the phone set are included.
        """
        return [self.entries[name] for name in (word, *self._variants.get(word, ()))]

    def pronunciations(self, word: str, *, every: bool) -> list[Entry]:
        """Return the entry called `word`, and its variants such as WORD(2) if `every` is set.

        Raise an InputError if one of them has a phone outside the phone set.
        """
        entries = self.with_variants(word) if every else [self.entries[word]]
        self.check_usable(entries)
        return entries

    def check_usable(self, entries: Iterable[Entry]) -> None:
        """Fail if one of the entries has a phone outside the phone set."""
        for entry in entries:
            if entry.word in self.unusable:
                raise self.unusable[entry.word]

    def decodable(self, words: Iterable[str] | None = None) -> list[Entry]:
        """Return the entries for PocketSphinx's dictionary, each word before its variants.

        PocketSphinx needs that order. `words` limits the result to those words and their variants.
        """
        chosen = sorted(self.entries if words is None else words)
        return [entry for word in chosen for entry in self.decodable_of(word)]

    def decodable_of(self, word: str) -> list[Entry]:
        """Return the entries of a word and of its variants that PocketSphinx's dictionary may have.

        Fillers are left out, and so are entries with a phone outside the phone set. A variant comes
        only with its base word.
        """
        if not self._is_decodable(word) or base_word(word) != word:
            return []
        if word not in self._variants:
            return [self.entries[word]]
        variants = filter(self._is_decodable, self._variants[word])
        names = [word, *sorted(variants, key=lambda name: (len(name), name))]
        return [self.entries[name] for name in names]

    def _is_decodable(self, name: str) -> bool:
        return name in self.entries and name not in self.unusable and name not in self.fillers

    def resolve(self, token: str) -> tuple[str, ...] | None:
        """Return the name of the one entry that a transcript's token stands for, in a tuple.

        The tuple is empty for bare punctuation. The result is None if no entry matches the token,
        or if several match it equally well.
        """
        if token not in self._resolved:
            self._resolved[token] = self._resolve(token)
        return self._resolved[token]

    def _resolve(self, token: str) -> tuple[str, ...] | None:
        if token in self.entries:
            return (token,)
        if token in self._variants:
            entry = self.entries[self._variants[token][0]]
            cause = f"{entry.word} is here, but its base entry {token} is missing"
            raise InputError(
                cause, entry.path, entry.line, kind=Kind.NO_BASE_ENTRY, subject=(token,)
            )
        candidates = self.candidates(token)
        if len(candidates) == 1:
            self.respelt[token] = candidates[0]
            return (candidates[0],)
        return None if candidates or token.strip(PUNCTUATION) else ()

    def matches(self, token: str) -> list[str]:
        """Return the names of the entries that a token of ordinary text may stand for.

        If there are several, they are equally likely. Unlike `resolve`, this also tries Turkish
        lower case, and the token without any accents that the dictionary's language lacks.
        """
        if words := self.resolve(token):
            return list(words)
        spellings = [token]
        if not token.isascii():
            dotless = loose(spelling.lower(token, "tr"))
            spellings += [dotless, spelling.within(loose(token), self._alphabet)]
        elif "I" in token:
            spellings.append(spelling.lower(token, "tr"))
        return next(filter(None, map(self.candidates, spellings)), [])

    def spelt_like(self, text: str) -> list[str]:
        """Return the names of the entries that match `text` if letter case is ignored.

        If several match, those whose spelling is nearest to `text` are preferred.
        """
        words = self._by_loose_spelling.get(loose(text), [])
        if len(words) > 1:
            for form in _composed, spelling.lower:
                if nearer := [word for word in words if form(word) == form(text)]:
                    return nearer
        return words

    def has_loose(self, form: str) -> bool:
        """Return whether the lexicon has the word `form`, if letter case is ignored.

        `form` must already be normalised by `spelling.loose`.
        """
        return form in self._by_loose_spelling

    def candidates(self, token: str) -> list[str]:
        """Return the dictionary words that match a token, if letter case is ignored.

        Punctuation is stripped from the token's ends step by step, until some word matches.
        """
        # An apostrophe or a full stop may be part of the word, as in 'em or Mr., so it goes last.
        trimmed = spelling.plain(token).lstrip('"(').rstrip(',;:!?")')
        forms = token, trimmed, trimmed.rstrip("."), trimmed.strip(PUNCTUATION)
        for text in dict.fromkeys(forms):
            if names := self.spelt_like(text):
                return names
        return []

    def explain_unknown(self, token: str) -> str:
        """Return the message for an out-of-vocabulary token."""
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
        return next((entry for word, entry in self.entries.items() if not is_utf8(word)), None)

    def respellings(self) -> str:
        """Return a message about tokens that differ from their entries in case or punctuation."""
        pairs = [f"{token} as {word}" for token, word in self.respelt.items()]
        return f"read without regard to case or punctuation: {some_of(pairs, 3)}"

    def report_respellings(self) -> None:
        """Warn once of tokens that differ from their entries in case or punctuation."""
        if self.respelt:
            log.warning("%s", self.respellings())
            self.respelt.clear()


def _extended(
    shared: Mapping[str, list[str]], added: Mapping[str, list[str]]
) -> Mapping[str, list[str]]:
    """Return the lists of names in `shared`, extended by those in `added`. Neither is changed."""
    joined = {key: [*shared.get(key, ()), *names] for key, names in added.items()}
    return ChainMap(joined, shared) if joined else shared  # type: ignore[arg-type]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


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
    return InputError(cause, entry.path, entry.line, kind=Kind.UNKNOWN_PHONE, subject=(phone,))


@remembered(2)
def load(
    words: Path,
    fillers: Path | None,
    phones: tuple[str, ...] | None = None,
    language: str | None = None,
) -> Lexicon:
    """Read a main and a filler dictionary. Warn of conflicting entries and of unusable ones."""
    hash_is_phone = any(phone.startswith("#") for phone in phones or ())
    lexicon = Lexicon(
        dictionary.read(words, hash_is_phone=hash_is_phone),
        dictionary.read(fillers, hash_is_phone=hash_is_phone) if fillers else (),
        phones,
        language,
    )
    if lexicon.conflicts:
        log.warning("the first pronunciation is used: %s", some_of(lexicon.conflicts, 1))
    if lexicon.unusable:
        log.warning("words that cannot be used: %s", some_of(list(lexicon.unusable.values()), 1))
    return lexicon
