"""When decoding with a grammar, join the segments of a sentence that a pause has split.

Half of a sentence is usually rejected. So neighbouring segments of audio are decoded again as one,
and the result is kept if it is better than their separate results.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pstrain.arrays import Samples
from pstrain.decoding.recognizer import Hypothesis

# After a longer pause, the speaker is assumed to have given up the sentence.
_MAX_HESITATION_SECONDS = 3
# These two limit what is joined, and so the work on speech that is outside the grammar.
_MAX_SEGMENTS = 4
_MAX_JOINED_SECONDS = 25
# A joined sentence replaces a shorter one if it keeps this share of the shorter one's confidence.
_CONFIDENCE_KEPT = 0.8


class DecodedSegment(NamedTuple):
    """A range of a recording's samples, and what was recognised in it."""

    samples: range
    hypothesis: Hypothesis
    pauses: tuple[range, ...] = ()  # if segments were joined, the samples between them


def without_pauses(sound: Samples, first_sample: int, pauses: Sequence[range]) -> Samples:
    """Set the `pauses` to zero in a `sound` that starts at `first_sample` of its recording.

    A long pause would spoil the cepstral mean. A Recognizer leaves zeros out, and keeps the times.
    """
    result = sound.copy()
    for pause in pauses:
        result[pause.start - first_sample : pause.stop - first_sample] = 0
    return result


class Joiner:
    """Joins neighbouring segments of audio that together make one sentence of a grammar.

    It takes decoded segments in order, and gives each back once no later one can be joined to it.
    `decode` recognises a range of samples again, without the pauses that it is given. `rate` is
    the sample rate in Hz.
    """

    def __init__(self, decode: Callable[[range, Sequence[range]], Hypothesis], rate: float) -> None:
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
        samples = range(segments[0].samples.start, segments[-1].samples.stop)
        if len(sentences) > 1 or len(samples) > _MAX_JOINED_SECONDS * self._rate:
            return None
        pauses = [pause for segment in segments for pause in segment.pauses]
        for before, after in itertools.pairwise(segments):
            pauses.append(range(before.samples.stop, after.samples.start))
        whole = self._decode(samples, pauses)
        if not whole.words:
            return None
        for alone in (sentence.hypothesis for sentence in sentences):
            # The other segments may be a cough or a remark, which must not change a right sentence.
            if whole.words == alone.words or whole.confidence < _CONFIDENCE_KEPT * alone.confidence:
                return None
        return DecodedSegment(samples, whole, tuple(pauses))
