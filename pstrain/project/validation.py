"""Check a whole project, and report each kind of problem once."""

import contextlib
import math
import random
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pstrain import files
from pstrain.corpus import causes, feasibility, quality
from pstrain.corpus import utterance as recordings
from pstrain.corpus.feasibility import ModelSize
from pstrain.corpus.layouts.collector import once
from pstrain.corpus.unknown_words import UnknownWords
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, describe, some_of
from pstrain.formats import audio, dictionary, transcript
from pstrain.formats.mdef import SILENCE
from pstrain.formats.transcript import END, START
from pstrain.project import cepstra, layout, targets
from pstrain.project.data import ProjectData
from pstrain.project.lists import DataFolder
from pstrain.steps.checking import YAML_REMEDIES
from pstrain.text import lexicon as lexicons
from pstrain.trees import counting, inventory
from pstrain.trees.counting import Readings

N_RAREST = 5
FRAME_RATE = 100
# Sound is judged on the middle of some of the recordings, so that a large corpus takes no longer.
N_HEARD, SECONDS_HEARD = 200, 10
LEAST_DAMAGED_SHARE = 0.1  # a smaller share does a model little harm

_EMPTY = "recordings with no samples, to be skipped"
_CLIPPED = "are heavily clipped; use copies from before they were amplified, or a lower gain"
_NARROW = (
    "have nothing above 4 kHz, like upsampled telephone speech; train with --config telephone, "
    "unless the model is to hear wideband speech and you can get the originals"
)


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


def validate(material: ProjectData, *, triphones: bool = True) -> Validation:
    """Check a project. Without `triphones`, leave out `triphone_faults`."""
    checker = _Checker(material)
    checker.check()
    found = checker.result()
    if triphones and not found.errors:
        found.errors += map(str, triphone_faults(material))
    return found


def triphone_faults(material: ProjectData) -> list[InputError]:
    """Return the faults that stop every cd target, but no ci target."""
    settings, phones = material.settings, material.phones
    size, remedies = _size(material, settings.training.senones or 0), YAML_REMEDIES
    faults = feasibility.decoder_faults(size, len(phones), f"lower {remedies.senones}")
    if feasibility.may_have_too_many_triphones(len(phones), size.n_state):  # the lexicon is slow
        path, remedy = material.dictionaries.main_dict, remedies.without_triphones
        faults += feasibility.triphone_faults(material.lexicon, phones, size.n_state, path, remedy)
    return faults


def check_target(material: ProjectData, lists: DataFolder, target: str, *, decoded: bool) -> None:
    """Refuse a target that cannot be built or, if it is to be `decoded`, cannot be loaded."""
    faults = triphone_faults(material) if targets.has_triphones(target) else []
    if decoded and target == targets.UNTIED:
        chosen, phones = material.settings.training, material.phones
        readings = Readings(chosen.multipron, chosen.optional_silence, chosen.decoder_contexts)
        texts = (line.words for line in transcript.read(lists.unscreened.transcription))
        words = lexicons.load(lists.training.dictionary, lists.training.fillers)
        known = inventory.from_list(phones, lists.training.phones)
        n_seen = len(counting.count(texts, words, known, readings).keys)
        size = _size(material, n_seen * chosen.states)
        faults += feasibility.decoder_faults(
            size, len(phones), "choose a tied target, such as cd-1g"
        )
    Validation([str(fault) for fault in faults]).raise_errors()


def _size(material: ProjectData, n_senone: int) -> ModelSize:
    chosen = material.settings.training
    return ModelSize(
        chosen.states, n_senone, chosen.n_density, chosen.continuous, chosen.skip_states
    )


class _Checker:
    def __init__(self, material: ProjectData) -> None:
        self.material, self.settings = material, material.settings
        self.found = Validation()
        self.faults: dict[str, list[InputError]] = defaultdict(list)  # by kind
        self.remarks: dict[str, list[str]] = defaultdict(list)  # what is said, and of whom
        self.headers: dict[Path, audio.Info] = {}

    def result(self) -> Validation:
        for kind, faults in self.faults.items():
            groups = causes.grouped(faults) if kind == "unreadable audio" else [faults]
            self.found.errors += [str(once(group)) for group in groups if group]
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
            (self.material.root / layout.FAULTS).unlink(missing_ok=True)
            return
        (self.material.root / layout.FAULTS).parent.mkdir(exist_ok=True)
        cases = (fault for faults in self.faults.values() for fault in faults)
        files.write_text(
            self.material.root / layout.FAULTS, "".join(f"{fault}\n" for fault in cases)
        )
        self.found.notices.append(
            f"{self.material.root / layout.FAULTS} lists every case of the faults below"
        )

    @contextlib.contextmanager
    def collecting(self, kind: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.faults[kind].append(InputError(describe(error)))

    def check(self) -> None:
        with self.collecting("settings"):
            cepstra.config(self.settings)
        if missing := self.material.missing():
            self.found.errors += map(str, missing)
            return
        with self.collecting("corpus"):
            self.check_corpus()
        with self.collecting("dictionary"):
            self.check_dictionary()
        if not (self.faults["corpus"] or self.faults["dictionary"]):
            self.check_words()
            self.check_lengths()
        if self.headers:
            self.check_sound()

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

    def check_name(self, recording: Utterance, path: Path) -> None:
        extension = self.settings.audio.format
        if recording.span or not path.is_relative_to(self.material.folder):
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
        self.headers[path] = header
        self.found.hours += header.seconds / 3600
        if header.rate < rate:
            cause = f"is sampled at {header.rate:g} Hz, below the {rate} Hz of audio.sample_rate"
            hint = "; --config telephone suits 8000 Hz" if header.rate >= 8000 else ""
            self.faults["rate"].append(InputError(cause + hint, path))
        if not header.n_sample:
            self.remarks[_EMPTY].append(str(path))

    def check_lengths(self) -> None:
        lexicon, listed = self.material.lexicon, self.material.corpus.recordings
        if any(self.faults.values()):
            return
        spoken = (
            (
                each.id,
                math.ceil(self.headers[each.audio].seconds * FRAME_RATE),
                recordings.words(each, lexicon).spelt,
            )
            for each in listed
            if each.audio
        )
        if faults := feasibility.length_faults(spoken, lexicon, _size(self.material, 0)):
            self.faults["length"] += faults
            self.remarks[_EMPTY].clear()

    def check_sound(self) -> None:
        listed = [each for each in self.material.corpus.recordings if each.audio in self.headers]
        heard = random.Random(0).sample(listed, min(N_HEARD, len(listed)))
        is_wideband = self.settings.features.upper_freq > quality.TELEPHONE_HZ
        clipped, narrow = [], []
        for each in heard:
            assert each.audio
            header = self.headers[each.audio]
            if (spare := header.seconds - SECONDS_HEARD) > 0:
                each = replace(each, span=(spare / 2, spare / 2 + SECONDS_HEARD))
            with self.collecting("unreadable audio"):
                samples = recordings.samples(each, header.rate)
                if quality.is_clipped(samples):
                    clipped.append(each.id)
                if is_wideband and quality.lacks_upper_band(samples, header.rate):
                    narrow.append(each.id)
        among = f"{len(heard)} {'sampled ' * (len(heard) < len(listed))}recordings"
        for names, damage in (clipped, _CLIPPED), (narrow, _NARROW):
            if len(names) >= LEAST_DAMAGED_SHARE * len(heard):
                examples = some_of(sorted(names), 3)
                self.found.notices.append(f"{len(names)} of {among} ({examples}) {damage}")

    def check_dictionary(self) -> None:
        lexicon, phones, paths = (
            self.material.lexicon,
            self.material.phones,
            self.material.dictionaries,
        )
        self.faults["conflict"] += lexicon.conflicts
        if SILENCE not in phones:
            self.found.errors.append(f"{paths.phoneset}: silence must be listed as {SILENCE}")
        for fault in feasibility.decoder_faults(_size(self.material, 0), len(phones)):
            self.found.errors.append(f"{paths.phoneset}: {fault}")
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
        self.check_encoding(uses, unknown)

    def check_encoding(self, spoken: Container[str], unknown: UnknownWords) -> None:
        """Refuse to train on words that the model could never return. Others only get a notice."""
        entries = self.material.lexicon.entries.values()
        listed = [(e.word, e.path, e.line) for e in entries if not feasibility.is_utf8(e.word)]
        if faults := feasibility.encoding_faults(each for each in listed if each[0] in spoken):
            self.faults["encoding"] += faults
            return
        unlisted = [(each.word, each.source, each.line) for each in unknown.commonest_first()]
        for words in listed, unlisted:
            self.found.notices += map(str, feasibility.encoding_faults(words))

    def report_unknown(self, unknown: UnknownWords) -> None:
        found, listed = self.found, unknown.commonest_first()
        found.unknown_words = {each.word: each.count for each in listed}
        self.write_unknown(unknown)
        if not listed:
            return
        examples, listing = some_of(listed, 3), self.material.root / layout.UNKNOWN_WORDS
        message = (
            f"{found.n_skipped} of {found.n_utterance} utterances have words that are not in the "
            f"dictionary: {examples}. {listing} lists them for you to fill in"
        )
        limit = self.settings.training.max_skip_fraction
        if found.n_skipped > limit * found.n_utterance:
            found.errors.append(f"{message}. training.max_skip_fraction allows only {limit:.0%}")
        else:
            found.notices.append(f"{message}; until then training skips those utterances")

    def write_unknown(self, unknown: UnknownWords) -> None:
        """Never replace pronunciations that the user has typed and not yet saved elsewhere."""
        path, known = self.material.root / layout.UNKNOWN_WORDS, self.material.lexicon.entries
        typed = dictionary.read(path, skip_unfilled=True) if path.exists() else []
        if any(entry.word not in known for entry in typed):
            self.found.notices.append(
                f"{path} has pronunciations; save it as {self.material.root / layout.PATCH}"
            )
        elif self.found.unknown_words:
            path.parent.mkdir(exist_ok=True)
            unknown.write(path)
        else:
            path.unlink(missing_ok=True)
