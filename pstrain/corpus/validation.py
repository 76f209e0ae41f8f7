"""Check that a corpus and its dictionary can be trained on.

`pstrain train`, `sphinxtrain run` and `Corpus.validate` all use these checks.
"""

import random
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pstrain.corpus import quality
from pstrain.corpus.unknown_words import UnknownWord, tally
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, some_of
from pstrain.formats.audio import audio_file
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import Entry
from pstrain.formats.text.transcript import END, MARKERS, START
from pstrain.reporting.faults import Faults, summarise
from pstrain.reporting.once import gathering
from pstrain.storage import files
from pstrain.text.alternatives import fatal_words
from pstrain.text.lexicon import Lexicon
from pstrain.text.spelling import is_utf8
from pstrain.text.tokens import Words, tokenise

N_RAREST = 5  # phones that the summary lists
# Audio quality is judged on a sample, so that a large corpus takes no longer than a small one.
N_SAMPLED = 200  # utterances
SECONDS_SAMPLED = 10  # from the middle of each of those utterances
MIN_DAMAGED_SHARE = 0.1  # of the sample, to give a notice; a smaller share does a model little harm

_CLIPPED = "are heavily clipped; use copies from before they were amplified, or a lower gain"
_NARROW = (
    "have nothing above 4 kHz, like upsampled telephone speech; train with --config telephone, "
    "or get the original recordings if the model is meant for wideband speech"
)


@dataclass
class Validation:
    """The faults and the statistics of a corpus. Errors stop training, and notices do not."""

    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    n_utterance: int = 0
    n_speaker: int = 0  # 0 if the speakers are not known
    hours: float = 0
    n_skipped: int = 0  # utterances that are skipped because they have unknown words
    guessed_words: list[str] = field(default_factory=list)
    unknown_words: dict[str, int] = field(default_factory=dict)  # how often each one occurs
    phone_counts: dict[str, int] = field(default_factory=dict)  # the rarest first
    untrained_words: list[str] = field(default_factory=list)  # words with an unspoken phone

    def summary(self) -> list[str]:
        """Return a few lines on the amount of speech and the rarest phones."""
        speakers = f" by {self.n_speaker} speakers" if self.n_speaker > 1 else ""
        rarest = [f"{phone} ({count})" for phone, count in self.phone_counts.items()][:N_RAREST]
        lines = [
            f"{self.n_utterance} utterances{speakers}, {self.hours:.2f} hours of speech",
            f"Rarest phones: {', '.join(rarest)}",
        ]
        if self.untrained_words:
            lines.append(f"Words with a phone never spoken: {some_of(self.untrained_words)}")
        return lines

    def __str__(self) -> str:
        errors = [f"Error: {error}" for error in self.errors] or [*self.summary(), "No faults."]
        return "\n".join([*(f"Notice: {notice}" for notice in self.notices), *errors])

    def raise_errors(self, subject: str = "project") -> None:
        """Raise one InputError that lists the errors, if there are any."""
        if self.errors:
            raise InputError("\n  ".join([f"the {subject} has faults:", *self.errors]))


def check_complete(utterances: Sequence[Utterance], faults: Faults) -> None:
    """Add a fault for each utterance that has no audio or no words."""
    no_audio = [
        utterance.error(f"found no audio for {utterance.id}", Kind.NO_AUDIO)
        for utterance in utterances
        if utterance.audio is None
    ]
    if no_audio and len(no_audio) == len(utterances):
        cause = (
            f"{no_audio[0].cause} or any other id; check --audio, and that lines are "
            "'id words' or '<s> words </s> (id)' where the id is a recording's name"
        )
        no_audio = [utterances[0].error(cause, Kind.NO_AUDIO)]
    faults.add(*no_audio)
    for utterance in utterances:
        if all(word.lower() in MARKERS for word in utterance.text.split()):
            faults.add(utterance.error(f"{utterance.id} has no words", Kind.NO_WORDS))


class Validator:
    """Runs checks on a corpus, and collects their errors, notices and statistics.

    Call the checks that apply, add any other errors to `faults`, and then call `finish`.
    """

    def __init__(self) -> None:
        self.faults = Faults()
        self.result = Validation()
        self.durations: dict[str, float] = {}  # in seconds, by id
        self.spoken_phones = {SILENCE}
        self.unknown: list[UnknownWord] = []  # the commonest first

    def notice(self, message: object) -> None:
        self.result.notices.append(str(message))

    def finish(self) -> Validation:
        """Return what the checks of the corpus found, with one message for each kind of fault."""
        self.result.errors += map(str, self.faults.summary())
        return self.result

    @gathering()
    def check_audio(
        self,
        utterances: Sequence[Utterance],
        untranscribed: Sequence[Path],
        rate: float,
        *,
        wideband: bool,
    ) -> None:
        """Check that each utterance has words, and readable audio with at least this sample `rate`.

        `untranscribed` lists audio files without text, for a notice. `wideband` says whether the
        model will use frequencies above 4 kHz, so that audio without them deserves a notice.
        """
        self.result.n_utterance = len(utterances)
        self.result.n_speaker = len({utterance.speaker for utterance in utterances} - {None})
        check_complete(utterances, self.faults)
        readable = []
        for utterance in utterances:
            if utterance.audio:
                with self.faults.collecting():
                    header = _header(Path(utterance.audio))
                    self.durations[utterance.id] = utterance.duration(header)
                    readable.append((utterance, header.rate))
                    self._check_rate(header.rate, rate, utterance.audio)
        self.result.hours = sum(self.durations.values()) / 3600
        empty = [utterance.audio for utterance, _ in readable if not self.durations[utterance.id]]
        self._notice_recordings("no transcript", untranscribed)
        self._notice_recordings("no samples, to be skipped", empty)
        self._check_quality(readable, wideband)

    def _check_rate(self, found: float, needed: float, path: Path) -> None:
        if found < needed:
            setting = self.rate_setting(found)
            cause = f"is sampled at {found:g} Hz, below the {needed:g} Hz of {setting}"
            raise InputError(cause, path, kind=Kind.LOW_RATE)

    def _notice_recordings(self, remark: str, paths: Sequence[object]) -> None:
        if paths:
            self.notice(f"recordings with {remark} ({len(paths)}): {some_of(paths, 3)}")

    def rate_setting(self, found: float) -> str:
        """Return the name of the sample rate setting, for an error about audio of too low a rate.

        `found` is the sample rate of that audio. A subclass may use it to add advice to the name.
        """
        return "sample_rate"

    def _check_quality(self, readable: list[tuple[Utterance, float]], wideband: bool) -> None:
        """Give notices if many recordings are clipped, or lack high frequencies.

        `readable` pairs each utterance with the sample rate of its file.
        """
        sampled = random.Random(0).sample(readable, min(N_SAMPLED, len(readable)))
        clipped = []
        narrow = []
        for utterance, rate in sampled:
            spare = self.durations[utterance.id] - SECONDS_SAMPLED
            if spare > 0:
                start = (utterance.span[0] if utterance.span else 0) + spare / 2
                utterance = replace(utterance, span=(start, start + SECONDS_SAMPLED))
            with self.faults.collecting():
                samples = utterance.samples(rate)
                if quality.is_clipped(samples):
                    clipped.append(utterance.id)
                if wideband and quality.lacks_upper_band(samples, rate):
                    narrow.append(utterance.id)
        noun = "sampled recordings" if len(sampled) < len(readable) else "recordings"
        among = f"{len(sampled)} {noun}"
        for ids, damage in (clipped, _CLIPPED), (narrow, _NARROW):
            if ids and len(ids) >= MIN_DAMAGED_SHARE * len(sampled):
                self.notice(f"{len(ids)} of {among} ({some_of(sorted(ids), 3)}) {damage}")

    def check_phones(self, phones: Collection[str], path: Path) -> None:
        """Check that the phone list at `path` has the silence phone."""
        if SILENCE not in phones:
            hint = next((f", not {phone}" for phone in phones if phone.upper() == SILENCE), "")
            self.faults.add(InputError(f"silence must be listed as {SILENCE}{hint}", path))

    def check_lexicon(self, lexicon: Lexicon, fillers: Container[str], filler_path: Path) -> None:
        """Check that no word is defined twice, and that `fillers` has <s> and </s>."""
        self.faults.add(*lexicon.conflicts)
        lines = [f"{marker} {SILENCE}" for marker in (START, END) if marker not in fillers]
        if lines:
            cause = f"needs the line {' and the line '.join(lines)}"
            self.faults.add(InputError(cause, filler_path))

    def check_words(
        self,
        utterances: Sequence[Utterance],
        lexicon: Lexicon,
        phones: Iterable[str],
        *,
        strict: bool = False,
        allows_garbage: bool = False,
    ) -> list[Words]:
        """Look up the transcripts' words in the dictionary, and return each utterance's words.

        This also counts the unknown words and the phones. `strict` is for SphinxTrain's
        transcripts, in which every token should name a dictionary entry. With `allows_garbage`, the
        garbage model may stand for a few unknown words, so their utterances are not skipped.
        """
        texts = []
        unknown = []
        uses: Counter[str] = Counter()
        for utterance in utterances:
            words = Words((), ())
            with self.faults.collecting():
                words = tokenise(utterance.text, lexicon, strict)
            texts.append(words)
            unknown += [(utterance, token) for token in words.unknown]
            is_skipped = bool(fatal_words(words.unknown, len(words.spelt), allows_garbage))
            if is_skipped:
                self.result.n_skipped += 1
            if strict or not is_skipped:
                uses.update(words.spelt)
        self.unknown = tally(unknown, lexicon)
        self.result.unknown_words = {word.word: word.count for word in self.unknown}
        self._count_phones(uses, lexicon, phones)
        self._check_encoding(lexicon, () if strict else uses)
        return texts

    def _count_phones(self, uses: Counter[str], lexicon: Lexicon, phones: Iterable[str]) -> None:
        """Count how often each phone is spoken, given how often each word is used."""
        counts = Counter(dict.fromkeys(phones, 0))
        for word in filter(lexicon.entries.__contains__, uses):
            with self.faults.collecting():
                entries = lexicon.pronunciations(word, every=True)
                self.spoken_phones.update(*(entry.phones for entry in entries))
                for phone in entries[0].phones:
                    counts[phone] += uses[word]
        del counts[SILENCE]
        self.result.phone_counts = dict(sorted(counts.items(), key=lambda pair: pair[1]))
        self.result.untrained_words = [
            entry.word
            for entry in lexicon.entries.values()
            if not self.spoken_phones.issuperset(entry.phones)
        ]
        if lexicon.unusable and not self.faults.has(Kind.UNKNOWN_PHONE):
            self.notice(f"left out of the dictionary: {summarise(list(lexicon.unusable.values()))}")

    def _check_encoding(self, lexicon: Lexicon, needed: Container[str]) -> None:
        """Report words that are not valid UTF-8, since PocketSphinx cannot return them to Python.

        Such a word is an error if it is in `needed`, and otherwise gets a notice.
        """
        listed = [entry for entry in lexicon.entries.values() if not is_utf8(entry.word)]
        spoken = [entry for entry in listed if entry.word in needed]
        if spoken:
            self.faults.add(*_encoding_faults(spoken))
            return
        unlisted = [word for word in self.unknown if not is_utf8(word.word)]
        self.result.notices += map(str, [*_encoding_faults(listed), *_encoding_faults(unlisted)])

    def report_unknown(self, max_skip_fraction: float, refusal: str, listing: str) -> None:
        """Report the words that the dictionary lacks, as an error or as a notice.

        Utterances with such words may have to be skipped in training. It is an error if that
        affects more than `max_skip_fraction` of the utterances, or all of them. `listing` and
        `refusal` are pieces of the message: `listing` follows the example words, and `refusal` ends
        the message if it is an error.
        """
        n_skipped = self.result.n_skipped
        n_utterance = self.result.n_utterance
        message = (
            f"{n_skipped} of {n_utterance} utterances have words that are not in the dictionary: "
            f"{some_of(self.unknown, 3)}{listing}"
        )
        if n_skipped > max_skip_fraction * n_utterance or n_skipped == n_utterance > 0:
            self.faults.add(InputError(f"{message}; {refusal}", kind=Kind.UNKNOWN_WORD))
        elif n_skipped:
            self.notice(f"{message}; until then training skips those utterances")
        elif self.unknown:
            names = some_of(self.unknown, 3)
            self.notice(f"words with no pronunciation will match any speech: {names}{listing}")


def _header(path: Path) -> audio_file.Info:
    """Return an audio file's sample rate and length, from its header.

    If `path` is a symbolic link whose target is gone, the InputError says so.
    """
    if not path.exists() and path.is_symlink():
        cause = f"links to {path.readlink()}, which is gone; run pstrain setup --audio again"
        raise InputError(cause, path, kind=Kind.BROKEN_LINK)
    return audio_file.info(path)


def _encoding_faults(words: Sequence[Entry | UnknownWord]) -> list[InputError]:
    """Return a list with one error, which says that these words are not valid UTF-8.

    The list is empty if `words` is empty.
    """
    if not words:
        return []
    first = min(words, key=lambda word: (str(word.path), word.line))
    shown = files.encode(first.word).decode(errors="backslashreplace")
    subject = f"{shown} is" if len(words) == 1 else f"{len(words)} words, such as {shown}, are"
    cause = (
        f"{subject} not UTF-8, which PocketSphinx needs to return a word to Python; "
        "save the dictionary, the transcripts and any language model as UTF-8"
    )
    return [InputError(cause, first.path, first.line)]
