"""An utterance of a corpus: its audio, its text and its speaker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pstrain.arrays import Samples
from pstrain.corpus.marks import Marks
from pstrain.corpus.samples import to_mono
from pstrain.errors import InputError, Kind, file_errors
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.audio import audio_file
from pstrain.formats.text.transcript import END, START, Line, split_words

# A segment may end this far past the end of its file, because times are often rounded up.
OVERSHOOT_SECONDS = 0.5


@dataclass(frozen=True)
class Utterance:
    """A recording, or a segment of one, with its transcript."""

    id: str  # unique in its corpus, and safe as a relative path: no spaces, no ".."
    audio: Path | None  # None if no file was found
    text: str = ""  # the transcript as it was typed, without the id
    source: Path | None = field(default=None, repr=False)  # the file that the text came from
    line: int = field(default=0, repr=False)  # the line in that file, or 0 if there is none
    speaker: str | None = None
    span: tuple[float, float] | None = None  # start and end in seconds; None for all of the audio
    # Any other columns of the table that listed the utterance, by name.
    metadata: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    channel: int | None = field(default=None, repr=False)  # from 0; None for the mean of all
    # The times and texts of the subtitles, if the transcript came from a subtitle file.
    cues: tuple[Interval, ...] = field(default=(), compare=False, repr=False)
    # The times of its words and phones that the user has marked, if they are to be kept.
    marks: Marks | None = field(default=None, compare=False, repr=False)

    @file_errors()
    def duration(self, header: audio_file.Info | None = None) -> float:
        """Return the length in seconds. Pass the audio file's `header` if it is already known."""
        header = header or audio_file.info(self._path())
        return len(self._sample_range(header)) / header.rate

    @file_errors()
    def samples(self, rate: float) -> Samples:
        """Return mono samples at `rate`, on the 16-bit scale. Audio of a lower rate is an error."""
        path = self._path()
        part = slice(None)
        if self.span is not None:
            wanted = self._sample_range(audio_file.info(path))
            part = slice(wanted.start, wanted.stop)
        sound = audio_file.read(path, part=part)
        if self.channel is not None:
            if self.channel >= sound.samples.shape[1]:
                raise self.error(
                    f"{path} has no channel {self.channel}, counting from 0", Kind.MISSING_CHANNEL
                )
            sound = sound._replace(samples=sound.samples[:, [self.channel]])
        return to_mono(sound, rate, path)

    def sound_key(self) -> tuple[object, ...]:
        """Return a key that is equal for utterances with the same audio file, times and channel."""
        return self.audio and self.audio.resolve(), self.span, self.channel

    def transcript_line(self) -> Line:
        """Return the text in SphinxTrain's form, `<s> words </s> (id)`."""
        tokens = (token for token in split_words(self.text) if token.lower() not in (START, END))
        return Line((START, *tokens, END), self.id)

    def error(
        self, cause: str, kind: Kind = Kind.OTHER, subject: tuple[str, ...] = ()
    ) -> InputError:
        """Return an InputError that points to the file and line of this utterance's text.

        `subject` names what the error is about. By default, that is the utterance's id.
        """
        return InputError(cause, self.source, self.line, kind=kind, subject=subject or (self.id,))

    def _path(self) -> Path:
        if self.audio is None:
            raise self.error(f"found no audio for {self.id}", Kind.NO_AUDIO)
        return self.audio

    def _sample_range(self, header: audio_file.Info) -> range:
        """Return the range of sample indices that this utterance covers in its audio file.

        Raise an InputError if its start and end times are invalid, or lie outside the file.
        """
        if self.span is None:
            return range(header.n_sample)
        start, end = self.span
        if not 0 <= start < end:
            raise self.error(
                f"{self.id} needs a start and a later end, not {self.span}", Kind.BAD_TIMES
            )
        if start >= header.seconds or end > header.seconds + OVERSHOOT_SECONDS:
            cause = f"{self.id} runs to {end:g} s, but {self.audio} has {header.seconds:g} s"
            raise self.error(cause, Kind.PAST_END)
        return range(round(start * header.rate), min(round(end * header.rate), header.n_sample))
