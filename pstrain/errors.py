"""The exceptions whose messages are meant for users, and the kinds of fault that they report."""

import enum
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class Kind(enum.StrEnum):
    """The kind of a fault. Code tests the kind, and never the wording of a message.

    Faults of one kind are reported together, with a count. A fault needs a kind if it can occur
    in many files or on many lines, or if a command knows a remedy for it.
    """

    # Audio files.
    MISSING_FILE = enum.auto()
    UNREADABLE_FILE = enum.auto()  # the system refuses to read it
    BROKEN_LINK = enum.auto()
    EMPTY_FILE = enum.auto()
    AUDIO_FORMAT = enum.auto()  # the format is not the one that the user named
    CUT_OFF = enum.auto()  # the file has less audio than its header declares
    DAMAGED_AUDIO = enum.auto()  # the file is corrupt, or is not audio at all
    LOW_RATE = enum.auto()
    HIGH_RATE = enum.auto()
    CHANNELS = enum.auto()

    # Utterances.
    NO_AUDIO = enum.auto()  # no recording has the utterance's id
    BAD_TIMES = enum.auto()  # the start or the end of a segment is not valid
    PAST_END = enum.auto()  # a segment ends after its recording does
    NO_WORDS = enum.auto()
    NO_FRAMES = enum.auto()
    TOO_SHORT = enum.auto()
    TOO_LONG = enum.auto()
    DIGITAL_SILENCE = enum.auto()
    PRUNED = enum.auto()  # the beam dropped every path through the text
    WRONG_TEXT = enum.auto()  # the text does not fit the speech
    LISTED_WORDS = enum.auto()  # a file of expected phones lists other words than the text has

    # Dictionaries.
    UNKNOWN_WORD = enum.auto()
    UNKNOWN_PHONE = enum.auto()
    NO_PHONES = enum.auto()
    NO_BASE_ENTRY = enum.auto()  # there is WORD(2), but no WORD
    TWO_PRONUNCIATIONS = enum.auto()

    OTHER = enum.auto()


class InputError(Exception):
    """Something that the user supplied cannot be used.

    `cause` says what is wrong, and `path` and `line` say where. `kind` classifies the fault.
    `subject` names what the fault is about, such as the unknown words of a transcript.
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
        """Return the same fault, located at another file and line."""
        return InputError(self.cause, path, line, kind=self.kind, subject=self.subject)


class UsageError(InputError):
    """The command line itself is wrong."""


def describe(error: InputError | OSError | MemoryError) -> str:
    """Return the message that a user should see for an exception."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def as_input_error(error: InputError | OSError) -> InputError:
    """Convert an error of the operating system to an InputError, which has a kind."""
    if isinstance(error, InputError):
        return error
    kind = Kind.MISSING_FILE if isinstance(error, FileNotFoundError) else Kind.UNREADABLE_FILE
    subject = () if error.filename is None else (str(error.filename),)
    return InputError(describe(error), kind=kind, subject=subject)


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
