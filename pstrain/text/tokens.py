"""Split text into tokens, and find the dictionary words that each token may be spoken as.

A token is a unit of the written text, such as "Hello," or "$5". A reading is one way to say a
token, as a sequence of words, such as "five dollars". A remark is a note such as [laughs], which
stands for no words.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pstrain.formats.annotations.subtitles import markup
from pstrain.formats.text.dictionary import SPACE
from pstrain.formats.text.transcript import MARKERS, PAUSE, split_words
from pstrain.text import initialisms, rules, spelling, unspaced
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.numbers import forms
from pstrain.text.numbers.forms import PartKind, TokenPart
from pstrain.text.phones import typed_ipa
from pstrain.text.spelling import SOFT_HYPHEN

Reading = tuple[str, ...]  # words as the lexicon spells them; an unknown one as it was written

MAX_READINGS = 16  # of one token; the readings of its parts multiply
_REMARK = r"\[[^][]{1,80}\]|\{[^{}]{1,80}\}|<[^<>\s]{1,80}>|\+\+\S{1,80}\+\+"
_REMARKS = re.compile(f"({_REMARK})")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)")  # between thousands
# Chinese and Japanese put no space after their commas and full stops, or a quote that closes there.
_END_OF_CLAUSE = re.compile("[\u3001\u3002\uff01\uff0c\uff1b\uff1f]+[\u201d\u300d\u300f\uff09]*")
_DIGIT_OR_BRACKET = re.compile(r"[0-9[{]")
# Dashes, ellipses, and punctuation that was typed with no space after it. This must not match
# inside 1,000 or 9:30, or the Swedish ordinal 3:e.
_BETWEEN_WORDS = re.compile(
    r"[\u2014\u2015\u2026\u3001\u3002\u300a-\u3011\uff01\uff08\uff09\uff0c\uff1b\uff1f\u200b]"
    r"|--+|\.\.+|(?:[,;!?]|(?<!\d)[:\uff1a])(?=[^\W\d])"
)
_BETWEEN_PARTS = re.compile(r"[-\u2013/_.:()\"\s]+")
_SPOKEN_SIGN = re.compile("[$\u00a3\u00a5\u20a0-\u20bf%&@+=]")
# Abbreviations that end in a sign, as for "number" and "million euros". The sign must be kept.
_WITH_SIGN = re.compile("[nN]\u00b0|(?:[kKM]|Mds?|Mrd|Mio)[$\u00a3\u20ac]")
_WIDE_SIGNS = str.maketrans(
    "\uff05\uff04\uffe5\uffe6\uff1a\uff0e\u066a\u066b", "%$\u00a5\u20a9:.%."
)
_WAVE_DASH = re.compile(r"(?<=\d)[~\u301c\uff5e](?=\d)")  # a range, in East Asia
_MAX_SPELT = 4  # a longer run of letters beside digits is a word, as in Windows10


class Token(NamedTuple):
    """A unit of text as it was written, and the ways to say it, the likeliest first."""

    written: str
    readings: tuple[Reading, ...]


class Words(NamedTuple):
    """The words of a text, and those of them that are out of vocabulary."""

    spelt: tuple[str, ...]  # as in the dictionary; an unknown word keeps its place
    unknown: tuple[str, ...]


def tokenise(text: str | Sequence[str], lexicon: Lexicon, strict: bool = False) -> Words:
    """Return the spoken words of a text, as the lexicon spells them.

    A token such as $5 gives the words that are most likely said for it. A transcriber's remark such
    as [laughs] is dropped. `strict` treats the text as SphinxTrain does: only spaces separate
    words, numbers are not expanded, and <s>, </s> and <sil> are looked up like any other word.
    """
    if strict:
        pieces = split_words(text) if isinstance(text, str) else text
        spelt: list[str] = []
        for piece in pieces:
            words = lexicon.resolve(piece)
            spelt += [piece] if words is None else words
    else:
        readings = [token.readings[0] for token in tokens(text, lexicon)]
        spelt = [word for reading in readings for word in reading if word != REMARK]
    known = lexicon.entries
    unknown = [word for word in spelt if word not in known and (strict or word != PAUSE)]
    return Words(tuple(spelt), tuple(unknown))


def tokens(text: str | Sequence[str], lexicon: Lexicon) -> list[Token]:
    """Return the tokens of a text, which is a string or is already split at its spaces.

    Punctuation that stands alone is dropped, and so are <s> and </s>. Tokens are cached in the
    lexicon, because a corpus repeats most of them.
    """
    if isinstance(text, str) and not text.isascii():
        text = _SPACE_IN_NUMBER.sub("", text)
        text = _END_OF_CLAUSE.sub(r"\g<0> ", text)
    pieces = split_words(text) if isinstance(text, str) else text
    line = " ".join(pieces)
    if "[" in line and lexicon.rules == rules.LETTERS:
        line = typed_ipa.without_brackets(line)
        pieces = split_words(line)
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
    """Split a line at spaces, but keep together a number such as 10 000 € or a [long note]."""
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
    for start, end in spans:  # protect these spaces as newlines, which a line never has
        letters[start:end] = line[start:end].replace(" ", "\n")
    return [piece.replace("\n", " ") for piece in "".join(letters).split(" ")]


def _with_headwords(found: list[Token], lexicon: Lexicon) -> list[Token]:
    """Join adjacent tokens that match a multi-word dictionary entry, such as "ad hoc".

    They stay apart if the dictionary also has each of their words by itself.
    """
    spellings = [spelling.loose(spelling.bare(token.written)) for token in found]
    result = []
    index = 0
    while index < len(found):
        token = found[index]
        end = index + 1
        for headword in lexicon.spaced_headwords.get(spellings[index], ()):
            words = spelling.loose(headword).split(SPACE)
            parts = found[index : index + len(words)]
            is_there = spellings[index : index + len(words)] == words
            if is_there and not all(_is_listed(part, lexicon) for part in parts):
                token = Token(" ".join(part.written for part in parts), ((headword,),))
                end = index + len(words)
                break
        result.append(token)
        index = end
    return result


def _is_listed(token: Token, lexicon: Lexicon) -> bool:
    """Return whether all of a token's words come from a dictionary file, not from guesses."""
    entries = map(lexicon.entries.get, token.readings[0])
    return all(entry is not None and entry.line > 0 for entry in entries)


class _Reader:
    """Finds the word sequences that may be spoken for written tokens, such as $5 or FBI.

    Each such sequence is called a reading. `in_capitals` says that the whole text is in capitals.
    """

    def __init__(self, lexicon: Lexicon, in_capitals: bool) -> None:
        self._lexicon = lexicon
        self._in_capitals = in_capitals

    def token(self, written: str) -> Token | None:
        """Return a token with the ways to say it, or None if it is silent, like punctuation."""
        if written.lower() in MARKERS:
            return Token(written, ((PAUSE,),)) if written.lower() == PAUSE else None
        plain = markup.with_entities_decoded(written)  # a text may be copied from a web page
        if plain == written or written in self._lexicon.entries:
            readings = self._read(written)
        else:
            readings = self._read_each(plain.split(), reads_out=True)
        token = self._token_of(written, readings)
        return token if token.readings[0] else None

    def read_in_context(self, found: list[Token], line: str) -> None:
        """Correct how numbers are spoken where the neighbouring words matter, as in "May 5".

        `found` holds the tokens of `line`, and is changed in place.
        """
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
        """Make a Token from its written text and the word sequences that may be said for it.

        Sequences whose words are all in the lexicon are moved to the front.
        """
        distinct = list(dict.fromkeys(readings))
        if len(distinct) > 1:
            known = self._lexicon.entries.keys()
            distinct.sort(key=lambda reading: not (reading and known >= set(reading)))
        return Token(written, tuple(distinct))

    def _read(self, piece: str, *, reads_out: bool = True) -> list[Reading]:
        """Return the word sequences that may be spoken for a token, or for a part of one.

        The string is first looked up whole. If it is unknown, it is split, at the clearest
        boundaries first, and each part is treated in the same way. `reads_out` allows numbers to be
        expanded into words.
        """
        lexicon = self._lexicon
        piece = self._in_ipa(piece)
        entries = lexicon.matches(piece)
        if entries:
            return self._or_letters(piece, [(entry,) for entry in entries])
        if _REMARKS.fullmatch(piece) or self._is_noise(piece):
            return [(REMARK,)]
        if piece.isascii() and piece.isalpha():  # a shortcut: nothing below could divide it
            return self._or_letters(piece, [(piece,)])
        for pattern in _REMARKS, _BETWEEN_WORDS:
            if pattern.search(piece):
                return self._read_each(pattern.split(piece), reads_out)
        text = _WAVE_DASH.sub("-", spelling.plain(piece).translate(_WIDE_SIGNS))
        if reads_out and lexicon.language and forms.HAS_NUMBER.search(text):
            parts = forms.reader(lexicon.language).parts(text)
            if parts:
                return _in_turn([self._read_part(part) for part in parts])
        abbreviation = piece.strip(spelling.PUNCTUATION)
        if _WITH_SIGN.fullmatch(abbreviation):
            return [(entry,) for entry in lexicon.matches(abbreviation) or [abbreviation]]
        word = spelling.bare(piece)
        if not word:
            return [(piece,) if _SPOKEN_SIGN.fullmatch(piece) else ()]
        entries = lexicon.matches(word)
        if entries:
            return self._or_letters(word, [(entry,) for entry in entries])
        if _BETWEEN_PARTS.search(word):
            return self._read_each(_BETWEEN_PARTS.split(word), reads_out)
        head, apostrophe, rest = word.partition("'")
        elided = lexicon.spelt_like(head + apostrophe) if rest else []
        if elided:  # as in l'ami
            return _in_turn([[(elided[0],)], self._read(rest, reads_out=reads_out)])
        syllables = [lexicon.matches(part) for part in piece.split(SOFT_HYPHEN)]
        if all(syllables):  # a dictionary may have only the parts of a long numeral
            return [tuple(entries[0] for entries in syllables)]
        if unspaced.SCRIPTS.search(word):
            return [tuple(filter(spelling.bare, unspaced.words(word, lexicon)))]
        return self._or_letters(word, [(word,)])

    def _in_ipa(self, piece: str) -> str:
        """Return a string with typed signs such as the colon of a:ta as IPA, for `letters`."""
        lexicon = self._lexicon
        if lexicon.rules != rules.LETTERS:
            return piece
        # A look-up strips punctuation, and would find the word "a" for "!a".
        if lexicon.spelt_like(piece.rstrip(",;:!?")) or self._is_noise(piece):
            return piece
        return typed_ipa.respelt(piece, has_tone_digits=not lexicon.language)

    def _read_each(self, pieces: Iterable[str], reads_out: bool) -> list[Reading]:
        return _in_turn([self._read(piece, reads_out=reads_out) for piece in pieces if piece])

    def _is_noise(self, piece: str) -> bool:
        noises = self._lexicon.noises
        spellings = (spelling.loose(text) for text in (piece, spelling.bare(piece)))
        return bool(noises) and any(text in noises for text in spellings)

    def _or_letters(self, piece: str, readings: list[Reading]) -> list[Reading]:
        """Return the ways to say `piece`: `readings`, and letter by letter if it is like FBI."""
        if piece.islower() or piece.istitle():  # a shortcut for the usual case
            return readings
        word = spelling.bare(piece)
        return initialisms.with_letters(
            word, readings, self._lexicon, in_capitals=self._in_capitals
        )

    def _read_part(self, part: TokenPart) -> list[Reading]:
        """Return the ways to say one part of a token that has a number: MP or 3 in MP3."""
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
        """Return the ways to say the letters in MP3 or Win10: one by one, or as a word."""
        as_word = self._said(letters)
        if not (letters.isupper() or letters.islower()) or len(letters) > _MAX_SPELT:
            return [as_word]
        names = initialisms.letter_names(letters, self._lexicon) or [self._said(" ".join(letters))]
        is_listed = as_word[0] in self._lexicon.entries and as_word[0] not in self._lexicon.guessed
        if len(letters) > 2 and (is_listed or letters.islower()):
            return [as_word, *names]
        return [*names, as_word]

    def _said(self, text: str) -> Reading:
        """Convert a number that is written out in words into the lexicon's spellings."""
        cache = self._lexicon.number_words
        words: list[str] = []
        for piece in text.split():
            key = piece, self._in_capitals
            if key not in cache:
                cache[key] = self._read(piece, reads_out=False)[0]
            words += cache[key]
        return tuple(words)


def _in_turn(parts: Sequence[Sequence[Reading]]) -> list[Reading]:
    """Return the ways to say a whole token, given the ways to say each of its parts.

    Each part lists its word sequences, the likeliest first. Their combinations are sorted by the
    sum of their positions in those lists, and the first MAX_READINGS are kept.
    """
    combined: list[tuple[int, Reading]] = [(0, ())]
    for readings in parts:
        pairs = itertools.product(combined, enumerate(readings))
        combined = [(rank + n, (*before, *words)) for (rank, before), (n, words) in pairs]
        combined = sorted(combined, key=lambda pair: pair[0])[:MAX_READINGS]
    return [reading for _, reading in combined]
