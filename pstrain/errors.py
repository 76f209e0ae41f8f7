"""The exceptions whose messages are meant for users, and the kinds of fault that they report."""

import enum
import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@enum.unique
class Kind(enum.StrEnum):
    """The category of an error in the user's input, such as a missing file.

    Code tests this category, and never the wording of a message. Errors of one category are
    reported together, with a count. An error needs its own category if it can occur in many files
    or on many lines, or if a command has advice for it. Each value is the end of a sentence, such
    as "are missing" in "12 files are missing".
    """

    # Files of audio or cepstra. A project's records include these values in their digests.
    MISSING_FILE = "are missing"
    BROKEN_LINK = "are links to missing files"
    EMPTY_FILE = "are empty"
    CUT_OFF = "are cut off"
    NOT_AUDIO = "cannot be read as audio"
    AUDIO_FORMAT = "are in another format"
    LOW_RATE = "have too low a sample rate"
    HIGH_RATE = "have too high a sample rate"
    CHANNELS = "have several channels"
    MISSING_CHANNEL = "lack the chosen channel"
    CHANNELS_CANCEL = "have channels that cancel each other"
    CHANNELS_DIFFER = "have channels with different sound"
    WRONG_HEADER = "have a wrong length in their header"
    FULL_DISK = "need more room than the disk has"
    UNUSABLE_FILE = "cannot be used"

    # The lines, rows and annotations that describe a corpus.
    BAD_FORM = "do not have the expected form"
    BAD_ANNOTATION = "are not valid annotations"
    BAD_TIMES = "have a start or an end that is not valid"
    NO_TIMES = "have no times, but share a recording"
    PAST_END = "end after their recording does"
    COMMAND = "name a command instead of a file"
    UNSAFE_ID = "have an id that is not safe as a path"
    REPEATED_ID = "repeat an id"
    UNKNOWN_ID = "have an id that is not in the corpus"
    NO_ID = "have no id"
    UNPAIRED = "do not match the file list"
    NO_TEXT = "have no text"
    NO_AUDIO = "have no recording"
    AMBIGUOUS_AUDIO = "match several recordings"
    SHARED_AUDIO = "match the recording of another id"
    DIFFERENT_TEXTS = "have two texts that differ"
    LISTED_WORDS = "list expected phones for other words than the text has"

    # Utterances that cannot be aligned.
    NO_WORDS = "have no words"
    NO_FRAMES = "have no frames"
    TOO_SHORT = "are too short"
    TOO_LONG = "are too long"
    DIGITAL_SILENCE = "are digital silence"
    PRUNED = "had every path pruned by the beam"
    WRONG_TEXT = "do not fit their text"
    UNSURE = "were not recognised with confidence"

    # Words and their pronunciations.
    UNKNOWN_WORD = "are not in the dictionary"
    UNKNOWN_PHONE = "use a phone that is not in the phone set"
    NO_PHONES = "have no phones"
    NO_BASE_ENTRY = "have an entry WORD(2), but no entry WORD"
    TWO_PRONUNCIATIONS = "are defined twice"

    OTHER = "have another fault"


class InputError(Exception):
    """An error that means that a file or a value from the user cannot be used.

    `cause` says what is wrong, and `path` and `line` say where. `kind` is the error's category.
    `subject` names the things that the error is about, such as the unknown words of a transcript.
    """

    def __init__(
        self,
        cause: str,
        path: Path | None = None,
        line: int | None = None,
        *,
        kind: Kind = Kind.OTHER,
        subject: tuple[str, ...] = (),
    ) -> None:
        super().__init__(cause, path, line)
        self.cause = cause
        self.path = path
        self.line = line
        self.kind = kind
        self.subject = subject

    def __str__(self) -> str:
        if self.path is None:
            return self.cause
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.cause}"

    def at(self, path: Path | None, line: int | None = None) -> "InputError":
        """Return a copy of this error that points to another file and line."""
        return InputError(self.cause, path, line, kind=self.kind, subject=self.subject)


class UsageError(InputError):
    """An error in the options of a command, or in the arguments of a public function."""


def describe(error: InputError | OSError | MemoryError) -> str:
    """Return the message that a user should see for an exception."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def as_input_error(error: InputError | OSError) -> InputError:
    """Convert an OSError to an InputError about a missing or an unusable file, or a full disk.

    An InputError is returned unchanged.
    """
    if isinstance(error, InputError):
        return error
    kind = Kind.MISSING_FILE if isinstance(error, FileNotFoundError) else Kind.UNUSABLE_FILE
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        kind = Kind.FULL_DISK
    if error.filename is None:
        return InputError(error.strerror or str(error), kind=kind)
    return InputError(str(error.strerror), Path(str(error.filename)), kind=kind)


@contextmanager
def file_errors() -> Iterator[None]:
    """Turn an OSError that names a file into an InputError."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise as_input_error(error) from error


def some_of(items: Sequence[object], limit: int = 5) -> str:
    """List the first few items and count the rest, to keep a message short."""
    listed = ", ".join(str(item) for item in items[:limit])
    return listed if len(items) <= limit else f"{listed} and {len(items) - limit} more"
