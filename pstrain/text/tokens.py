"""Split text into tokens as they were written, and read each as words of a lexicon."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pstrain.formats.text.dictionary import SPACE
from pstrain.formats.text.transcript import MARKERS, PAUSE, split_words
from pstrain.text import initialisms, spelling, unspaced
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.numbers import forms
from pstrain.text.numbers.forms import PartKind, TokenPart
from pstrain.text.spelling import SOFT_HYPHEN

Reading = tuple[str, ...]  # words as the lexicon spells them; an unknown one as it was written

MAX_READINGS = 16
_REMARK = r"\[[^][]{1,80}\]|\{[^{}]{1,80}\}|<[^<>\s]{1,80}>|\+\+\S{1,80}\+\+"
_REMARKS = re.compile(f"({_REMARK})")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)")  # between thousands
# Chinese and Japanese put no space after their commas and full stops, or a quote that closes there.
_END_OF_CLAUSE = re.compile("[\u3001\u3002\uff01\uff0c\uff1b\uff1f]+[\u201d\u300d\u300f\uff09]*")
_DIGIT_OR_BRACKET = re.compile(r"[0-9[{]")
# Dashes, ellipses, and punctuation typed with no space after it. That of 1,000 and 9:30 is not
# among it, and nor is the colon of Swedish 3:e.
_BETWEEN_WORDS = re.compile(
    r"[\u2014\u2015\u2026\u3001\u3002\u300a-\u3011\uff01\uff08\uff09\uff0c\uff1b\uff1f\u200b]"
    r"|--+|\.\.+|(?:[,;!?]|(?<!\d)[:\uff1a])(?=[^\W\d])"
)
_BETWEEN_PARTS = re.compile(r"[-\u2013/_.:()\"\s]+")
_SPOKEN_SIGN = re.compile("[$\u00a3\u00a5\u20a0-\u20bf%&@+=]")
# Abbreviations that end in a sign, as for "number" and "million euros". Letters alone are wrong.
_WITH_SIGN = re.compile("[nN]\u00b0|(?:[kKM]|Mds?|Mrd|Mio)[$\u00a3\u20ac]")
_WIDE_SIGNS = str.maketrans(
    "\uff05\uff04\uffe5\uffe6\uff1a\uff0e\u066a\u066b", "%$\u00a5\u20a9:.%."
)
_WAVE_DASH = re.compile(r"(?<=\d)[~\u301c\uff5e](?=\d)")  # a range, in East Asia
_MAX_SPELT = 4  # a longer run of letters beside digits is a word, as in Windows10


class Token(NamedTuple):
    """A piece of text between spaces, or a remark, with its readings, the likeliest first."""

    written: str
    readings: tuple[Reading, ...]


class Words(NamedTuple):
    spelt: tuple[str, ...]  # as in the dictionary; an unknown word keeps its place
    unknown: tuple[str, ...]


def tokenise(text: str | Sequence[str], lexicon: Lexicon, strict: bool = False) -> Words:
    """Return the words of each token's likeliest reading, without remarks.

    With `strict`, as in SphinxTrain's files, only spaces part words, nothing is read out, and
    <s>, </s> and <sil> are looked up like any other.
    """
    if strict:
        pieces = split_words(text) if isinstance(text, str) else text
        found = ((piece, lexicon.resolve(piece)) for piece in pieces)
        spelt = [word for piece, words in found for word in ((piece,) if words is None else words)]
    else:
        spelt = [w for token in tokens(text, lexicon) for w in token.readings[0] if w != REMARK]
    known = lexicon.entries
    unknown = [word for word in spelt if word not in known and (strict or word != PAUSE)]
    return Words(tuple(spelt), tuple(unknown))


def tokens(text: str | Sequence[str], lexicon: Lexicon) -> list[Token]:
    """Return the tokens of a text, or of its pieces. Bare punctuation, <s> and </s> are dropped."""
    if isinstance(text, str) and not text.isascii():
        text = _SPACE_IN_NUMBER.sub("", text)
        text = _END_OF_CLAUSE.sub(r"\g<0> ", text)
    pieces = split_words(text) if isinstance(text, str) else text
    line = " ".join(pieces)
    needs_context = _DIGIT_OR_BRACKET.search(line) is not None
    if needs_context:
        pieces = _with_spaced_forms(line, lexicon)
    in_capitals = initialisms.is_in_capitals(pieces)
    cache = lexicon.capital_tokens if in_capitals else lexicon.tokens
    try:
        found = list(filter(None, map(cache.__getitem__, pieces)))
    except KeyError:
        reader = _Reader(lexicon, in_capitals)
        cache.update((piece, reader.token(piece)) for piece in pieces if piece not in cache)
        found = list(filter(None, map(cache.__getitem__, pieces)))
    if needs_context and lexicon.language:
        _Reader(lexicon, in_capitals).read_in_context(found, line)
    return _with_headwords(found, lexicon) if lexicon.spaced_headwords else found


def _with_spaced_forms(line: str, lexicon: Lexicon) -> list[str]:
    """Split a line at its spaces, but for those in a remark or in a form such as 10 000 €."""
    spans = []
    if "[" in line or "{" in line:
        spans += [match.span() for match in _REMARKS.finditer(line)]
    if lexicon.language:
        for start, end in forms.reader(lexicon.language).spaced_forms(line):
            if line[start:end].partition(" ")[0] not in lexicon.entries:
                spans.append((start, end))
    if not spans:
        return line.split(" ")
    letters = list(line)
    for start, end in spans:  # the line has no newline, so one can stand for a space that stays
        letters[start:end] = line[start:end].replace(" ", "\n")
    return [piece.replace("\n", " ") for piece in "".join(letters).split(" ")]


def _with_headwords(found: list[Token], lexicon: Lexicon) -> list[Token]:
    """Join the tokens of a headword such as "ad hoc", if the dictionary lacks one of its words."""
    spellings = [spelling.loose(spelling.bare(token.written)) for token in found]
    result, index = [], 0
    while index < len(found):
        token, end = found[index], index + 1
        for headword in lexicon.spaced_headwords.get(spellings[index], ()):
            words = spelling.loose(headword).split(SPACE)
            own = found[index : index + len(words)]
            is_there = spellings[index : index + len(words)] == words
            if is_there and not all(_is_listed(each, lexicon) for each in own):
                token = Token(" ".join(each.written for each in own), ((headword,),))
                end = index + len(words)
                break
        result.append(token)
        index = end
    return result


def _is_listed(token: Token, lexicon: Lexicon) -> bool:
    """Return whether a dictionary gave the token's words, and no guess or rule did."""
    entries = map(lexicon.entries.get, token.readings[0])
    return all(entry is not None and entry.line > 0 for entry in entries)


class _Reader:
    """Reads tokens that the cache lacks. `in_capitals` says that their text is in capitals."""

    def __init__(self, lexicon: Lexicon, in_capitals: bool) -> None:
        self._lexicon = lexicon
        self._in_capitals = in_capitals

    def token(self, written: str) -> Token | None:
        """Return None for what is not spoken, such as punctuation."""
        if written.lower() in MARKERS:
            return Token(written, ((PAUSE,),)) if written.lower() == PAUSE else None
        token = self._token_of(written, self._read(written))
        return token if token.readings[0] else None

    def read_in_context(self, found: list[Token], line: str) -> None:
        """Replace the tokens of numbers whose neighbours change their reading, as in May 5."""
        assert self._lexicon.language
        reader = forms.reader(self._lexicon.language)
        telephone = reader.telephone_groups(line)
        for index, (written, readings) in enumerate(found):
            if telephone and written.strip(spelling.PUNCTUATION) in telephone:
                said = map(self._said, reader.digit_by_digit(written))
                found[index] = self._token_of(written, [*said, *readings])
            elif written[:1].isdecimal():
                before = found[index - 1].written if index else ""
                after = found[index + 1].written if index + 1 < len(found) else ""
                texts = reader.times.beside(before, written, after)
                if texts is not None and not self._lexicon.matches(written):
                    part = TokenPart(PartKind.NUMBER, written, tuple(texts))
                    found[index] = self._token_of(written, self._read_part(part))

    def _token_of(self, written: str, readings: Iterable[Reading]) -> Token:
        """Put the readings whose words all have pronunciations before the others."""
        distinct = list(dict.fromkeys(readings))
        if len(distinct) > 1:
            known = self._lexicon.entries.keys()
            distinct.sort(key=lambda reading: not (reading and known >= set(reading)))
        return Token(written, tuple(distinct))

    def _read(self, piece: str, *, reads_out: bool = True) -> list[Reading]:
        """Look a piece of text up, and failing that take it apart, at the plainest joints first."""
        lexicon = self._lexicon
        if entries := lexicon.matches(piece):
            return self._or_letters(piece, [(entry,) for entry in entries])
        if _REMARKS.fullmatch(piece) or self._is_noise(piece):
            return [(REMARK,)]
        for pattern in _REMARKS, _BETWEEN_WORDS:
            if pattern.search(piece):
                return self._read_each(pattern.split(piece), reads_out)
        text = _WAVE_DASH.sub("-", spelling.plain(piece).translate(_WIDE_SIGNS))
        if reads_out and lexicon.language and forms.HAS_NUMBER.search(text):
            parts = forms.reader(lexicon.language).parts(text)
            if parts:
                return _in_turn([self._read_part(part) for part in parts])
        if _WITH_SIGN.fullmatch(abbreviation := piece.strip(spelling.PUNCTUATION)):
            return [(entry,) for entry in lexicon.matches(abbreviation) or [abbreviation]]
        word = spelling.bare(piece)
        if not word:
            return [(piece,) if _SPOKEN_SIGN.fullmatch(piece) else ()]
        if entries := lexicon.matches(word):
            return self._or_letters(word, [(entry,) for entry in entries])
        if _BETWEEN_PARTS.search(word):
            return self._read_each(_BETWEEN_PARTS.split(word), reads_out)
        head, apostrophe, rest = word.partition("'")
        if rest and (elided := lexicon.spelt_like(head + apostrophe)):  # as in l'ami
            return _in_turn([[(elided[0],)], self._read(rest, reads_out=reads_out)])
        syllables = [lexicon.matches(part) for part in piece.split(SOFT_HYPHEN)]
        if all(syllables):  # a dictionary may have only the parts of a long numeral
            return [tuple(entries[0] for entries in syllables)]
        if unspaced.SCRIPTS.search(word):
            return [tuple(filter(spelling.bare, unspaced.words(word, lexicon)))]
        return self._or_letters(word, [(word,)])

    def _read_each(self, pieces: Iterable[str], reads_out: bool) -> list[Reading]:
        return _in_turn([self._read(piece, reads_out=reads_out) for piece in pieces if piece])

    def _is_noise(self, piece: str) -> bool:
        noises = self._lexicon.noises
        spellings = (spelling.loose(text) for text in (piece, spelling.bare(piece)))
        return bool(noises) and any(text in noises for text in spellings)

    def _or_letters(self, piece: str, readings: list[Reading]) -> list[Reading]:
        if piece.islower() or piece.istitle():  # as most are; it is quicker
            return readings
        word = spelling.bare(piece)
        return initialisms.with_letters(
            word, readings, self._lexicon, in_capitals=self._in_capitals
        )

    def _read_part(self, part: TokenPart) -> list[Reading]:
        if part.kind is PartKind.TEXT:
            return self._read(part.written, reads_out=False)
        head, apostrophe, rest = part.written.partition("'")
        elided = self._lexicon.spelt_like(head + apostrophe) if head.isalpha() and rest else []
        if elided:  # as in l'A380
            return _in_turn([[(elided[0],)], self._read(rest)])
        said = [self._said(text) for text in part.readings]
        if part.kind is PartKind.LETTERS:
            return [*self._read_letters(part.written), *said]
        return said or [(part.written.replace(" ", SPACE),)]

    def _read_letters(self, letters: str) -> list[Reading]:
        """Read the letters of a token such as MP3 or Win10."""
        as_word = self._said(letters)
        if not (letters.isupper() or letters.islower()) or len(letters) > _MAX_SPELT:
            return [as_word]
        names = initialisms.letter_names(letters, self._lexicon) or [self._said(" ".join(letters))]
        is_listed = as_word[0] in self._lexicon.entries and as_word[0] not in self._lexicon.guessed
        if len(letters) > 2 and (is_listed or letters.islower()):
            return [as_word, *names]
        return [*names, as_word]

    def _said(self, text: str) -> Reading:
        """Return the words of a number that was read out."""
        return tuple(
            word for piece in text.split() for word in self._read(piece, reads_out=False)[0]
        )


def _in_turn(parts: Sequence[Sequence[Reading]]) -> list[Reading]:
    """Return readings of the parts one after another, the likeliest of each first."""
    combined: list[tuple[int, Reading]] = [(0, ())]
    for readings in parts:
        pairs = itertools.product(combined, enumerate(readings))
        combined = [(rank + n, (*before, *words)) for (rank, before), (n, words) in pairs]
        combined = sorted(combined, key=lambda pair: pair[0])[:MAX_READINGS]
    return [reading for _, reading in combined]
