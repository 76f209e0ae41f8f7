"""Check that a corpus and its dictionary can be trained on. Both drivers use these checks."""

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

N_RAREST = 5
# Quality is judged on the middle of some of the utterances, so that a large corpus takes no longer.
N_SAMPLED, SECONDS_SAMPLED = 200, 10
MIN_DAMAGED_SHARE = 0.1  # a smaller share does a model little harm

_CLIPPED = "are heavily clipped; use copies from before they were amplified, or a lower gain"
_NARROW = (
    "have nothing above 4 kHz, like upsampled telephone speech; train with --config telephone, "
    "unless the model is to hear wideband speech and you can get the originals"
)


@dataclass
class Validation:
    """The faults and the statistics of a corpus. Errors stop training, and notices do not."""

    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    n_utterance: int = 0
    n_speaker: int = 0  # 0 if they are not known
    hours: float = 0
    n_skipped: int = 0  # utterances that are skipped for their unknown words
    guessed_words: list[str] = field(default_factory=list)
    unknown_words: dict[str, int] = field(default_factory=dict)  # with their counts
    phone_counts: dict[str, int] = field(default_factory=dict)  # the rarest first
    untrained_words: list[str] = field(default_factory=list)  # with a phone that is never spoken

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
    silent = [
        u.error(f"found no audio for {u.id}", Kind.NO_AUDIO) for u in utterances if u.audio is None
    ]
    if silent and len(silent) == len(utterances):
        cause = (
            f"{silent[0].cause} or any other id; check --audio, and that lines are "
            "'id words' or '<s> words </s> (id)' where the id is a recording's name"
        )
        silent = [utterances[0].error(cause)]
    faults.add(*silent)
    for utterance in utterances:
        if all(word.lower() in MARKERS for word in utterance.text.split()):
            faults.add(utterance.error(f"{utterance.id} has no words", Kind.NO_WORDS))


class Validator:
    """A driver calls the checks that apply to it, adds faults of its own, and then `finish`."""

    def __init__(self) -> None:
        self.faults = Faults()
        self.result = Validation()
        self.durations: dict[str, float] = {}  # in seconds, by id
        self.spoken_phones = {SILENCE}
        self.unknown: list[UnknownWord] = []  # the commonest first

    def notice(self, message: object) -> None:
        self.result.notices.append(str(message))

    def finish(self) -> Validation:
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
        """Check that each utterance has words, and readable audio of at least this `rate`."""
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
                    if header.rate < rate:
                        cause = f"is sampled at {header.rate:g} Hz, below the {rate:g} Hz of "
                        raise InputError(
                            cause + self.rate_setting(header.rate),
                            utterance.audio,
                            kind=Kind.LOW_RATE,
                        )
        self.result.hours = sum(self.durations.values()) / 3600
        empty = [utterance.audio for utterance, _ in readable if not self.durations[utterance.id]]
        for paths, remark in (untranscribed, "no transcript"), (empty, "no samples, to be skipped"):
            if paths:
                self.notice(f"recordings with {remark} ({len(paths)}): {some_of(paths, 3)}")
        self._check_quality(readable, wideband)

    def rate_setting(self, found: float) -> str:
        """Name what sets the rate, with any remedy for audio at the lower rate that was `found`."""
        return "sample_rate"

    def _check_quality(self, readable: list[tuple[Utterance, float]], wideband: bool) -> None:
        sampled = random.Random(0).sample(readable, min(N_SAMPLED, len(readable)))
        clipped, narrow = [], []
        for utterance, rate in sampled:
            if (spare := self.durations[utterance.id] - SECONDS_SAMPLED) > 0:
                start = (utterance.span[0] if utterance.span else 0) + spare / 2
                utterance = replace(utterance, span=(start, start + SECONDS_SAMPLED))
            with self.faults.collecting():
                samples = utterance.samples(rate)
                if quality.is_clipped(samples):
                    clipped.append(utterance.id)
                if wideband and quality.lacks_upper_band(samples, rate):
                    narrow.append(utterance.id)
        among = f"{len(sampled)} {'sampled ' * (len(sampled) < len(readable))}recordings"
        for ids, damage in (clipped, _CLIPPED), (narrow, _NARROW):
            if ids and len(ids) >= MIN_DAMAGED_SHARE * len(sampled):
                self.notice(f"{len(ids)} of {among} ({some_of(sorted(ids), 3)}) {damage}")

    def check_phones(self, phones: Collection[str], path: Path) -> None:
        if SILENCE not in phones:
            hint = next((f", not {phone}" for phone in phones if phone.upper() == SILENCE), "")
            self.faults.add(InputError(f"silence must be listed as {SILENCE}{hint}", path))

    def check_lexicon(self, lexicon: Lexicon, fillers: Container[str], filler_path: Path) -> None:
        """Check that no word is defined twice, and that `fillers` has <s> and </s>."""
        self.faults.add(*lexicon.conflicts)
        if lines := [f"{marker} {SILENCE}" for marker in (START, END) if marker not in fillers]:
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
        """Check the pronunciations that the text needs. Return each utterance's words."""
        texts, unknown, uses = [], [], Counter[str]()
        for utterance in utterances:
            words = Words((), ())
            with self.faults.collecting():
                words = tokenise(utterance.text, lexicon, strict)
            texts.append(words)
            unknown += [(utterance, token) for token in words.unknown]
            is_skipped = bool(fatal_words(words.unknown, len(words.spelt), allows_garbage))
            self.result.n_skipped += is_skipped
            if strict or not is_skipped:
                uses.update(words.spelt)
        self.unknown = tally(unknown, lexicon)
        self.result.unknown_words = {word.word: word.count for word in self.unknown}
        self._count_phones(uses, lexicon, phones)
        self._check_encoding(lexicon, () if strict else uses)
        return texts

    def _count_phones(self, uses: Counter[str], lexicon: Lexicon, phones: Iterable[str]) -> None:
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
            e.word for e in lexicon.entries.values() if not self.spoken_phones.issuperset(e.phones)
        ]
        if lexicon.unusable and not self.faults.has(Kind.UNKNOWN_PHONE):
            self.notice(f"left out of the dictionary: {summarise(list(lexicon.unusable.values()))}")

    def _check_encoding(self, lexicon: Lexicon, needed: Container[str]) -> None:
        """Refuse `needed` words that PocketSphinx could not return to Python, and note others."""
        listed = [entry for entry in lexicon.entries.values() if not is_utf8(entry.word)]
        if spoken := [entry for entry in listed if entry.word in needed]:
            self.faults.add(*_encoding_faults(spoken))
            return
        unlisted = [word for word in self.unknown if not is_utf8(word.word)]
        self.result.notices += map(str, [*_encoding_faults(listed), *_encoding_faults(unlisted)])

    def report_unknown(self, max_skip_fraction: float, refusal: str, listing: str) -> None:
        """Give a notice of unknown words or, if too many utterances have one, an error."""
        n_skipped, n_utterance = self.result.n_skipped, self.result.n_utterance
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
    if not path.exists() and path.is_symlink():
        cause = f"links to {path.readlink()}, which is gone; run pstrain setup --audio again"
        raise InputError(cause, path, kind=Kind.BROKEN_LINK)
    return audio_file.info(path)


def _encoding_faults(words: Sequence[Entry | UnknownWord]) -> list[InputError]:
    """Return one error for all of these words, which are not UTF-8, if there are any."""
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
