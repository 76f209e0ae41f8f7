"""Count a corpus's out-of-vocabulary words, and list them for the user to add pronunciations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pstrain.corpus.utterance import Utterance
from pstrain.text.lexicon import Lexicon
from pstrain.text.spelling import loose

_HEADING = """\
# These words are not in the dictionary. Type each one's phones after it, as in
#     tomato T AH M EY T OW
# and save the file as shared/patch.dict. Words left without phones are ignored.
"""


@dataclass
class UnknownWord:
    """A word that the transcripts use and the dictionary lacks."""

    word: str
    count: int
    path: Path | None  # the file in which the word is first used
    line: int
    hint: str  # the likely reason why the word is unknown, or ""

    @property
    def place(self) -> str:
        if not self.path:
            return ""
        return f"{self.path}:{self.line}" if self.line else str(self.path)

    def __str__(self) -> str:
        details = "; ".join(filter(None, (self.place, self.hint)))
        return f"{self.word} ({details})" if details else self.word


def tally(uses: Iterable[tuple[Utterance, str]], lexicon: Lexicon) -> list[UnknownWord]:
    """Count how often each out-of-vocabulary word occurs, and return the commonest first.

    `uses` has an (utterance, word) pair for each occurrence. Spellings that differ only in case,
    such as Zork and zork, count as one word, unless the dictionary has similar entries.
    """
    words: dict[str, UnknownWord] = {}
    for utterance, token in uses:
        new = UnknownWord(token, 0, utterance.source, utterance.line, lexicon.hint(token))
        key = token if lexicon.candidates(token) else loose(token)
        word = words.setdefault(key, new)
        word.count += 1
        if word.path == new.path:
            word.line = min(word.line, new.line)
    return sorted(words.values(), key=lambda word: (-word.count, word.word))


def listing(words: Iterable[UnknownWord], shorten: Callable[[str], str]) -> str:
    """Return the text of a dictionary file in which the user can fill in unknown words.

    Each word is listed without phones, below a comment that says where it is used. The function
    `shorten` abbreviates the paths in that comment.
    """
    entries = []
    for word in words:
        uses = "once, at" if word.count == 1 else f"{word.count} times, first at"
        hint = f"; {word.hint}" if word.hint else ""
        comment = shorten(f"{uses} {word.place}{hint}")
        entries.append(f"\n# {' '.join(comment.splitlines())}\n{word.word}\n")
    return _HEADING + "".join(entries)
