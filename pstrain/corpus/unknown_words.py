"""The words that a dictionary lacks, listed for the user to fill in."""

import os
from dataclasses import dataclass
from pathlib import Path

from pstrain import files
from pstrain.corpus.utterance import Utterance
from pstrain.text.lexicon import Lexicon, loose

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

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.path else ""
        details = "; ".join(filter(None, (place, self.hint)))
        return f"{self.word} ({details})" if details else self.word


class UnknownWords:
    """A tally of unknown words, in which Zork and zork are one word."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._words: dict[str, UnknownWord] = {}

    def add(self, utterance: Utterance, unknown: tuple[str, ...]) -> None:
        for token in unknown:
            candidates = self._lexicon.candidates(token)
            new = UnknownWord(token, 0, utterance.source, utterance.line, self._lexicon.hint(token))
            word = self._words.setdefault(token if candidates else loose(token), new)
            word.count += 1
            if word.path == new.path:
                word.line = min(word.line, new.line)

    def commonest_first(self) -> list[UnknownWord]:
        return sorted(self._words.values(), key=lambda word: (-word.count, word.word))

    def write(self, path: Path, root: Path) -> None:
        """Write the words for the user to fill in, each with its place from the folder `root`."""
        entries = []
        for word in self.commonest_first():
            uses = "once, at" if word.count == 1 else f"{word.count} times, first at"
            place = f"{word.path}:{word.line}".removeprefix(f"{root}{os.sep}")
            comment = f"{uses} {place}{word.hint and '; '}{word.hint}"
            entries.append(f"\n# {' '.join(comment.splitlines())}\n{word.word}\n")
        files.write_text(path, _HEADING + "".join(entries))
