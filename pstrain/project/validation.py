"""Check a whole project, and report each kind of problem once."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pstrain import files, limits
from pstrain.corpus import recording as recordings
from pstrain.corpus.layouts.collector import once
from pstrain.corpus.recording import Recording
from pstrain.corpus.unknown_words import UnknownWords
from pstrain.errors import InputError, describe, some_of
from pstrain.formats import audio, dictionary
from pstrain.formats.mdef import SILENCE
from pstrain.formats.transcript import END, START
from pstrain.project import cepstra, layout
from pstrain.project.material import Material

N_RAREST = 5


@dataclass
class Validation:
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    n_utterance: int = 0
    n_speaker: int = 0  # 0 if they are not known
    hours: float = 0
    n_skipped: int = 0  # utterances with unknown words
    unknown_words: dict[str, int] = field(default_factory=dict)  # with their counts
    phone_counts: dict[str, int] = field(default_factory=dict)  # the rarest first
    untrained_words: list[str] = field(default_factory=list)  # with a phone that is never spoken

    def summary(self) -> list[str]:
        speakers = f" by {self.n_speaker} speakers" if self.n_speaker > 1 else ""
        rarest = [f"{phone} ({count})" for phone, count in self.phone_counts.items()][:N_RAREST]
        lines = [
            f"{self.n_utterance} utterances{speakers}, {self.hours:.2f} hours of speech",
            f"Rarest phones: {', '.join(rarest)}",
        ]
        if self.untrained_words:
            lines.append(f"Words with a phone never spoken: {some_of(self.untrained_words)}")
        return lines

    def raise_errors(self) -> None:
        if self.errors:
            raise InputError("\n  ".join(["the project has faults:", *self.errors]))


def validate(material: Material) -> Validation:
    checker = _Checker(material)
    checker.check()
    return checker.result()


class _Checker:
    def __init__(self, material: Material) -> None:
        self.material, self.settings = material, material.settings
        self.found = Validation()
        self.faults: dict[str, list[InputError]] = defaultdict(list)  # by kind
        self.remarks: dict[str, list[str]] = defaultdict(list)  # what is said, and of whom

    def result(self) -> Validation:
        self.found.errors += [str(once(faults)) for faults in self.faults.values() if faults]
        self.found.notices += [
            f"{remark} ({len(names)}): {some_of(names, 3)}"
            for remark, names in self.remarks.items()
            if names
        ]
        self.list_faults()
        return self.found

    def list_faults(self) -> None:
        """Keep every case of the faults of which only the first is shown."""
        if all(len(faults) < 2 for faults in self.faults.values()):
            layout.FAULTS.unlink(missing_ok=True)
            return
        layout.FAULTS.parent.mkdir(exist_ok=True)
        cases = (fault for faults in self.faults.values() for fault in faults)
        files.write_text(layout.FAULTS, "".join(f"{fault}\n" for fault in cases))
        self.found.notices.append(f"{layout.FAULTS} lists every case of the faults below")

    @contextlib.contextmanager
    def collecting(self, kind: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.faults[kind].append(InputError(describe(error)))

    def check(self) -> None:
        with self.collecting("settings"):
            cepstra.features(self.settings)
        if missing := self.material.missing():
            self.found.errors += map(str, missing)
            return
        with self.collecting("corpus"):
            self.check_corpus()
        with self.collecting("dictionary"):
            self.check_dictionary()
        if not (self.faults["corpus"] or self.faults["dictionary"]):
            self.check_words()

    def check_corpus(self) -> None:
        corpus = self.material.corpus
        self.faults |= corpus.faults()
        self.found.n_utterance = len(corpus.recordings)
        self.found.n_speaker = len({each.speaker for each in corpus.recordings} - {None})
        self.remarks["recordings with no transcript"] = list(map(str, corpus.untranscribed))
        for each in corpus.recordings:
            if each.audio:
                with self.collecting("unusable name"):
                    self.check_name(each, each.audio)
                with self.collecting("unreadable audio"):
                    self.check_audio(each.audio)

    def check_name(self, recording: Recording, path: Path) -> None:
        extension = self.settings.audio.format
        if recording.seconds or not path.is_relative_to(self.material.folder):
            raise InputError("must first be brought into the project by pstrain setup", path)
        if path.suffix != f".{extension}":
            raise InputError(f"is no .{extension} file; see the setting audio.format", path)
        if (name := self.material.name_of(path)).split() != [name]:
            raise InputError("has a space in its name; let pstrain setup link it instead", path)

    def check_audio(self, path: Path) -> None:
        if not path.exists():
            cause = f"links to {path.readlink()}, which is gone; run pstrain setup --audio again"
            raise InputError(cause, path)
        header, rate = audio.info(path), self.settings.audio.sample_rate
        self.found.hours += header.seconds / 3600
        if header.rate < rate:
            cause = f"is sampled at {header.rate:g} Hz, below the {rate} Hz of audio.sample_rate"
            hint = "; --config telephone suits 8000 Hz" if header.rate >= 8000 else ""
            self.faults["rate"].append(InputError(cause + hint, path))
        if not header.n_sample:
            self.remarks["recordings with no samples, to be skipped"].append(str(path))

    def check_dictionary(self) -> None:
        lexicon, phones, paths = (
            self.material.lexicon,
            self.material.phones,
            self.settings.dictionary,
        )
        self.faults["conflict"] += lexicon.conflicts
        if SILENCE not in phones:
            self.found.errors.append(f"{paths.phoneset}: silence must be listed as {SILENCE}")
        if len(phones) > limits.DECODER_PHONES:
            cause = f"has {len(phones)} phones; PocketSphinx loads at most {limits.DECODER_PHONES}"
            self.found.errors.append(f"{paths.phoneset}: {cause}")
        for marker in START, END:
            if marker not in lexicon.fillers:
                self.found.errors.append(f"{paths.filler_dict}: needs the line {marker} {SILENCE}")
        self.faults["filler"] += [
            lexicon.unusable[w] for w in lexicon.fillers if w in lexicon.unusable
        ]

    def check_words(self) -> None:
        lexicon = self.material.lexicon
        unknown, uses = UnknownWords(lexicon), Counter[str]()
        for each in self.material.corpus.recordings:
            with self.collecting("no base entry"):
                words = recordings.words(each, lexicon)
                unknown.add(each, words.unknown)
                self.found.n_skipped += bool(words.unknown)
                uses.update(() if words.unknown else words.spelt)
        counts = Counter(dict.fromkeys(self.material.phones, 0))
        spoken = {SILENCE}
        for word, n_use in uses.items():
            with self.collecting("unknown phone"):
                entries = lexicon.pronunciations(word, every=True)
                spoken.update(*(entry.phones for entry in entries))
                for phone in entries[0].phones:
                    counts[phone] += n_use
        self.found.untrained_words = [
            word for word, entry in lexicon.entries.items() if not spoken.issuperset(entry.phones)
        ]
        del counts[SILENCE]
        self.found.phone_counts = dict(sorted(counts.items(), key=lambda pair: pair[1]))
        if lexicon.unusable and not (self.faults["unknown phone"] or self.faults["filler"]):
            unusable = once(list(lexicon.unusable.values()))
            self.found.notices.append(f"left out of the dictionary: {unusable}")
        self.report_unknown(unknown)

    def report_unknown(self, unknown: UnknownWords) -> None:
        found, listed = self.found, unknown.commonest_first()
        found.unknown_words = {each.word: each.count for each in listed}
        self.write_unknown(unknown)
        if not listed:
            return
        examples = some_of([f"{x.word} ({x.source}:{x.line})" for x in listed], 3)
        message = (
            f"{found.n_skipped} of {found.n_utterance} utterances have words that are not in the "
            f"dictionary: {examples}. {layout.UNKNOWN_WORDS} lists them for you to fill in"
        )
        limit = self.settings.training.max_skip_fraction
        if found.n_skipped > limit * found.n_utterance:
            found.errors.append(f"{message}. training.max_skip_fraction allows only {limit:.0%}")
        else:
            found.notices.append(f"{message}; until then training skips those utterances")

    def write_unknown(self, unknown: UnknownWords) -> None:
        """Never replace pronunciations that the user has typed and not yet saved elsewhere."""
        path, known = layout.UNKNOWN_WORDS, self.material.lexicon.entries
        typed = dictionary.read(path, skip_unfilled=True) if path.exists() else []
        if any(entry.word not in known for entry in typed):
            self.found.notices.append(f"{path} has pronunciations; save it as {layout.PATCH}")
        elif self.found.unknown_words:
            path.parent.mkdir(exist_ok=True)
            unknown.write(path)
        else:
            path.unlink(missing_ok=True)
