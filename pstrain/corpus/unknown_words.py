"""The words that a dictionary lacks, listed for the user to fill in."""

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
    source: Path  # where it is first used
    line: int
    hint: str  # the likely reason why it is unknown, if there is one

    def __str__(self) -> str:
        return f"{self.word} ({self.source}:{self.line}{self.hint and '; '}{self.hint})"


class UnknownWords:
    """A tally in which Zork and zork are one word."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._words: dict[str, UnknownWord] = {}

    def add(self, recording: Utterance, unknown: tuple[str, ...]) -> None:
        for token in unknown:
            candidates = self._lexicon.candidates(token)
            new = UnknownWord(token, 0, recording.source, recording.line, self._lexicon.hint(token))
            word = self._words.setdefault(token if candidates else loose(token), new)
            word.count += 1
            if word.source == new.source:
                word.line = min(word.line, new.line)

    def commonest_first(self) -> list[UnknownWord]:
        return sorted(self._words.values(), key=lambda each: (-each.count, each.word))

    def write(self, path: Path) -> None:
        files.write_text(path, _HEADING + "".join(map(_lines, self.commonest_first())))


def _lines(each: UnknownWord) -> str:
    uses = "once, at" if each.count == 1 else f"{each.count} times, first at"
    hint = " ".join(f"; {each.hint}".splitlines()) if each.hint else ""
    place = " ".join(f"{each.source}:{each.line}".splitlines())
    return f"\n# {uses} {place}{hint}\n{each.word}\n"
