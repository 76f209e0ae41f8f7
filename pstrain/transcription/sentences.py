"""Under a grammar, join the pieces of a sentence that a long pause has split."""

from collections.abc import Callable
from typing import NamedTuple

from pstrain.decoding.recognizer import Hypothesis

# After a longer pause, the speaker is taken to have given up the sentence.
LONGEST_HESITATION_SECONDS = 3
# This bounds the work on speech that is outside the grammar.
_MOST_PARTS = 4
# A whole sentence may score this many times lower in each second than its first part alone.
_TOLERANCE = 1.2


class Heard(NamedTuple):
    """The result for a span of a recording, in seconds."""

    start: float
    end: float
    hypothesis: Hypothesis

    @property
    def score_per_second(self) -> float:
        return self.hypothesis.score / (self.end - self.start)


class Joiner:
    """Takes the results of pieces in order, and gives them back once no later one can join them.

    `decode` recognises a span again. Its scores must be comparable from one span to another.
    """

    def __init__(self, decode: Callable[[float, float], Hypothesis]) -> None:
        self._decode = decode
        self.held: list[Heard] = []  # only the first of these can be a sentence

    def add(self, piece: Heard) -> list[Heard]:
        """Return the results that are now final."""
        final = self.release_before(piece.start)
        for index in range(len(self.held)):
            if joined := self._joined([*self.held[index:], piece]):
                final += self.held[:index]
                self.held = [joined]
                return final
        if piece.hypothesis.words:
            final += self.release()
        self.held.append(piece)
        if len(self.held) >= _MOST_PARTS:
            final.append(self.held.pop(0))
        return final

    def release(self) -> list[Heard]:
        """Return all that is held, and hold it no longer."""
        held = self.held
        self.held = []
        return held

    def release_before(self, seconds: float) -> list[Heard]:
        """Return what is too early to join a piece that starts at this time."""
        if self.held and seconds - self.held[-1].end > LONGEST_HESITATION_SECONDS:
            return self.release()
        return []

    def _joined(self, parts: list[Heard]) -> Heard | None:
        """Return the sentence that the parts make together, if it is better than theirs."""
        sentences = [part for part in parts if part.hypothesis.words]
        if len(sentences) > 1:
            return None
        whole = self._heard(parts[0].start, parts[-1].end)
        if not whole.hypothesis.words:
            return None
        if not sentences:
            return whole
        # The other parts may be a cough or a remark, which must not change a right sentence.
        alone = sentences[0]
        if whole.hypothesis.words == alone.hypothesis.words:
            return None
        alone = self._heard(alone.start, alone.end)
        return whole if whole.score_per_second >= _TOLERANCE * alone.score_per_second else None

    def _heard(self, start: float, end: float) -> Heard:
        return Heard(start, end, self._decode(start, end))
