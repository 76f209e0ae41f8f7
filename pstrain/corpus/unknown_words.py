"""The words that a dictionary lacks, listed for the user to fill in."""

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
    word: str
    count: int
    path: Path | None  # where it is first used
    line: int
    hint: str  # the likely reason why it is unknown, if there is one

    @property
    def place(self) -> str:
        if not self.path:
            return ""
        return f"{self.path}:{self.line}" if self.line else str(self.path)

    def __str__(self) -> str:
        details = "; ".join(filter(None, (self.place, self.hint)))
        return f"{self.word} ({details})" if details else self.word


def tally(uses: Iterable[tuple[Utterance, str]], lexicon: Lexicon) -> list[UnknownWord]:
    """Count unknown tokens, and return the commonest first. Zork and zork are one word."""
    words: dict[str, UnknownWord] = {}
    for utterance, token in uses:
        new = UnknownWord(token, 0, utterance.source, utterance.line, lexicon.hint(token))
        word = words.setdefault(token if lexicon.candidates(token) else loose(token), new)
        word.count += 1
        if word.path == new.path:
            word.line = min(word.line, new.line)
    return sorted(words.values(), key=lambda word: (-word.count, word.word))


def listing(words: Iterable[UnknownWord], shorten: Callable[[str], str]) -> str:
    """Return the text for the user to fill in. `shorten` rewrites the paths in a comment."""
    entries = []
    for word in words:
        uses = "once, at" if word.count == 1 else f"{word.count} times, first at"
        comment = shorten(f"{uses} {word.place}{word.hint and '; '}{word.hint}")
        entries.append(f"\n# {' '.join(comment.splitlines())}\n{word.word}\n")
    return _HEADING + "".join(entries)
