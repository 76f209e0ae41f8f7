"""When decoding with a grammar, join the segments of a sentence that a pause has split.

Half of a sentence usually matches nothing in the grammar. So neighbouring segments of audio are
decoded again as one, and the result is kept if it is better than their separate results.
"""

import contextlib
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from pstrain.decoding.recognizer import Hypothesis, Recognizer
from pstrain.storage.files import Place

# After a longer pause, the speaker is assumed to have given up the sentence.
_MAX_HESITATION_SECONDS = 3
# No more segments than this are joined, which limits the work on speech outside the grammar.
_MAX_SEGMENTS = 4
# Log scores are negative. A joined sentence replaces a shorter one unless its score per sample is
# more than this many times the shorter one's.
_SCORE_TOLERANCE = 1.2


class Recognizers:
    """The main recogniser for transcribing, and a slower one whose scores are comparable.

    The slower one is needed only with a grammar, to decide whether neighbouring segments of audio
    make one sentence.
    """

    def __init__(self, main: Recognizer, grammar: Place | None) -> None:
        self.main = main
        self.model = main.model
        self.has_grammar = grammar is not None
        self._grammar = grammar
        self._loaded = contextlib.ExitStack()

    @cached_property
    def comparing(self) -> Recognizer:
        """A recogniser whose scores can be compared between segments. It is loaded on first use.

        PocketSphinx gives scores relative to the best senone that it computed in each frame. So
        scores are comparable only if it computes all senones.
        """
        options = {"compallsen": True}
        lexicon = self.main.lexicon
        recognizer = Recognizer(self.model, lexicon, grammar=self._grammar, jobs=1, options=options)
        return self._loaded.enter_context(recognizer)

    def close(self) -> None:
        self._loaded.close()
        self.main.close()


class DecodedSegment(NamedTuple):
    """A range of a recording's samples, and what was recognised in it."""

    samples: range
    hypothesis: Hypothesis

    @property
    def score_per_sample(self) -> float:
        return self.hypothesis.score / len(self.samples)


class Joiner:
    """Joins neighbouring segments of audio that together make one sentence of a grammar.

    It takes decoded segments in order, and gives each back once no later one can be joined to it.
    `decode` recognises a range of samples again, with scores that are comparable between ranges.
    `rate` is the sample rate in Hz.
    """

    def __init__(self, decode: Callable[[range], Hypothesis], rate: float) -> None:
        self._decode = decode
        self._rate = rate
        self.held: list[DecodedSegment] = []  # only the first of these can have words

    def add(self, segment: DecodedSegment) -> list[DecodedSegment]:
        """Take the next decoded segment, and return the segments that can no longer be joined."""
        final = self.release_before(segment.samples.start)
        for index in range(len(self.held)):
            joined = self._joined([*self.held[index:], segment])
            if joined:
                final += self.held[:index]
                self.held = [joined]
                return final
        if segment.hypothesis.words:
            final += self.release()
        self.held.append(segment)
        if len(self.held) >= _MAX_SEGMENTS:
            final.append(self.held.pop(0))
        return final

    def release(self) -> list[DecodedSegment]:
        """Return all the segments that were waiting to be joined, and stop waiting."""
        held = self.held
        self.held = []
        return held

    def release_before(self, first_sample: int) -> list[DecodedSegment]:
        """Return the segments that were waiting to be joined, if a long pause has followed them.

        The next segment starts at `first_sample`. After a short pause, they keep waiting.
        """
        if not self.held:
            return []
        pause_seconds = first_sample / self._rate - self.held[-1].samples.stop / self._rate
        return self.release() if pause_seconds > _MAX_HESITATION_SECONDS else []

    def _joined(self, segments: list[DecodedSegment]) -> DecodedSegment | None:
        """Decode neighbouring segments of audio as one, and return that joined segment.

        Return None if it is no sentence of the grammar, or if the separate results are better.
        """
        sentences = [segment for segment in segments if segment.hypothesis.words]
        if len(sentences) > 1:
            return None
        whole = self._decoded(range(segments[0].samples.start, segments[-1].samples.stop))
        if not whole.hypothesis.words:
            return None
        if not sentences:
            return whole
        # The other segments may be a cough or a remark, which must not change a right sentence.
        alone = sentences[0]
        if whole.hypothesis.words == alone.hypothesis.words:
            return None
        alone = self._decoded(alone.samples)
        fits = whole.score_per_sample >= _SCORE_TOLERANCE * alone.score_per_sample
        return whole if fits else None

    def _decoded(self, samples: range) -> DecodedSegment:
        return DecodedSegment(samples, self._decode(samples))
