"""Validate a YAML project: its corpus, with its settings and the files that only it has."""

import math
import os
import re
from pathlib import Path

from pstrain.corpus import quality, unknown_words
from pstrain.corpus.utterance import Utterance
from pstrain.corpus.validation import Validation, Validator
from pstrain.errors import InputError, some_of
from pstrain.formats.audio import lengths
from pstrain.formats.text import dictionary, transcript
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.project import cepstra, layout, targets
from pstrain.project.data import ProjectData
from pstrain.project.data_folder import DataFolder
from pstrain.project.setup.record import ProjectRecord
from pstrain.steps import model_size
from pstrain.steps.model_size import Advice, ModelSize
from pstrain.storage import files
from pstrain.text import guess_files, oov
from pstrain.text import lexicon as lexicons
from pstrain.trees import counting, inventory
from pstrain.trees.counting import Readings

FRAME_RATE = 100
_LENGTHS = layout.FEATURES / ".lengths.json"  # of compressed recordings
_HOW_TO_CUT = (
    "pstrain train and setup cut those that --audio and --transcription name, if they have a model "
    "to do it with. Name one with --segment-with; for English, give --dictionary en-us; or add "
    "some minutes of short utterances, from which a first model is trained. If the text is exact "
    "and they are not much longer, you can instead raise the setting corpus.max_seconds"
)


def validate(data: ProjectData, *, triphones: bool = True) -> Validation:
    """Check a project. Without `triphones`, leave out the faults that stop only cd targets."""
    validation = _ProjectValidator(data).check()
    if triphones and not validation.errors:
        validation.errors += map(str, _triphone_faults(data))
    if triphones:  # in a training run, setup has already said this
        validation.notices += ProjectRecord(data.root).cuts.warnings()
    return validation


def check_target(data: ProjectData, lists: DataFolder, target: str, *, decoded: bool) -> None:
    """Refuse a target that cannot be built or, if it is to be `decoded`, cannot be loaded."""
    faults = _triphone_faults(data) if targets.has_triphones(target) else []
    if decoded and target == targets.UNTIED:
        training, phones = data.settings.training, data.phones
        readings = Readings(
            training.multipron, training.optional_silence, training.decoder_contexts
        )
        texts = (line.words for line in transcript.read(lists.unscreened.transcription))
        lexicon = lexicons.load(lists.training.dictionary, lists.training.fillers)
        known = inventory.from_list(phones, lists.training.phones)
        n_seen = len(counting.count(texts, lexicon, known, readings).triphones)
        size, remedy = _size(data, n_seen * training.states), "choose a tied target, such as cd-1g"
        faults += model_size.decoder_faults(size, len(phones), remedy)
    Validation([str(fault) for fault in faults]).raise_errors()


def _triphone_faults(data: ProjectData) -> list[InputError]:
    size, phones, advice = _size(data, data.settings.training.senones or 0), data.phones, Advice()
    faults = model_size.decoder_faults(size, len(phones), f"lower {advice.senones}")
    if model_size.may_have_too_many_triphones(len(phones), size.n_state):  # the lexicon is slow
        path = data.dictionaries.main_dict
        faults += model_size.triphone_faults(data.lexicon, phones, size.n_state, path, advice)
    return faults


def _size(data: ProjectData, n_senone: int = 0) -> ModelSize:
    training = data.settings.training
    return ModelSize(
        training.states, n_senone, training.n_density, training.continuous, training.skip_states
    )


class _ProjectValidator(Validator):
    def __init__(self, data: ProjectData) -> None:
        super().__init__()
        self.data, self.settings = data, data.settings

    def check(self) -> Validation:
        with self.faults.collecting("settings"):
            cepstra.config(self.settings)
        if missing := self.data.missing():
            self.result.errors += map(str, missing)
        else:
            with self.faults.collecting("corpus"):
                self._check_corpus()
            with self.faults.collecting("dictionary"):
                self._check_dictionary()
            if not self.faults.has("corpus", "dictionary"):
                self._check_text()
        self._write_faults()
        return self.finish()

    def _check_corpus(self) -> None:
        corpus, rate = self.data.corpus, self.settings.audio.sample_rate
        for utterance in corpus:
            if utterance.audio:
                with self.faults.collecting("unusable name"):
                    self._check_name(utterance, utterance.audio)
        wideband = self.settings.top_hz > quality.TELEPHONE_HZ
        with lengths.kept_in(self.data.root / _LENGTHS):
            self.check_audio(corpus, corpus.untranscribed, rate, wideband=wideband)
        limit = self.settings.corpus.max_seconds
        if long := [name for name, seconds in self.durations.items() if seconds > limit]:
            cause = (
                f"recordings of over {limit:g} s must be cut before training: {some_of(long, 3)}"
            )
            self.faults.add(InputError(f"{cause}. {_HOW_TO_CUT}"), kind="too long")

    def rate_setting(self, found: float) -> str:
        return "audio.sample_rate" + "; --config telephone suits 8000 Hz" * (found >= 8000)

    def _check_name(self, utterance: Utterance, path: Path) -> None:
        extension = self.settings.audio.format
        if utterance.span or not path.is_relative_to(self.data.folder):
            raise InputError("must first be brought into the project by pstrain setup", path)
        if path.suffix != f".{extension}":
            raise InputError(f"is no .{extension} file; see the setting audio.format", path)
        if (name := self.data.name_of(path)).split() != [name]:
            raise InputError("has a space in its name; let pstrain setup link it instead", path)

    def _check_dictionary(self) -> None:
        lexicon, phones, paths = self.data.lexicon, self.data.phones, self.data.dictionaries
        self.check_phones(phones, paths.phoneset)
        for fault in model_size.decoder_faults(_size(self.data), len(phones), "use fewer"):
            self.faults.add(InputError(fault.cause, paths.phoneset))
        self.check_lexicon(lexicon, lexicon.fillers, paths.filler_dict)
        unusable = filter(None, map(lexicon.unusable.get, lexicon.fillers))
        self.faults.add(*unusable, kind="unknown phone")

    def _check_text(self) -> None:
        corpus, lexicon = self.data.corpus, self.data.lexicon
        self._write_guesses(self.data.guessed)
        spelt = self.check_words(
            corpus, lexicon, self.data.phones, allows_garbage=self.data.guesses
        )
        if not self.faults:
            spoken = (
                (utterance.id, math.ceil(self.durations[utterance.id] * FRAME_RATE), words.spelt)
                for utterance, words in zip(corpus, spelt, strict=True)
            )
            self.faults.add(*model_size.length_faults(spoken, lexicon, _size(self.data)))
        self._write_unknown(path := self.data.root / layout.UNKNOWN_WORDS)
        limit = self.settings.training.max_skip_fraction
        refusal = f"training.max_skip_fraction allows only {limit:.0%}"
        words = [word.word for word in self.unknown if not word.hint]
        advice = oov.advice(words, lexicon) if words else ""
        self.report_unknown(limit, refusal, f"{advice}. {path} lists them for you to fill in")

    def _write_guesses(self, guesses: list[Entry]) -> None:
        path = self.data.root / layout.GUESSES
        guess_files.write(guesses, path)
        self.result.guessed_words = words = [e.word for e in guesses if e.word == base_word(e.word)]
        if words:
            advice = f"To correct any, copy its line from {path} to {layout.PATCH}"
            self.notice(f"pronunciations were guessed ({len(words)}): {some_of(words)}. {advice}")

    def _write_unknown(self, path: Path) -> None:
        """List the unknown words, but never over pronunciations that the user has typed there."""
        typed = dictionary.read(path, skip_unfilled=True) if path.exists() else []
        if any(entry.word not in self.data.lexicon.entries for entry in typed):
            self.notice(f"{path} has pronunciations; save it as {layout.PATCH}")
        elif self.unknown:
            path.parent.mkdir(exist_ok=True)
            files.write_text(path, unknown_words.listing(self.unknown, self._from_root))
        else:
            path.unlink(missing_ok=True)

    def _write_faults(self) -> None:
        """List every case in a file, if the summary shows only some."""
        path, cases = self.data.root / layout.FAULTS, list(self.faults)
        if len(cases) == len(self.faults.summary()):
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(exist_ok=True)
        files.write_text(path, "".join(f"{self._from_root(str(fault))}\n" for fault in cases))
        self.notice(f"{path} lists every case of the faults below")

    def _from_root(self, message: str) -> str:
        """Make the project's paths in a message relative, so that they hold from any folder."""
        root = self.data.root
        # An id may start with the project's name too, so the rest must be in the project.
        pattern = rf"(?<!\S){re.escape(f'{root}{os.sep}')}([^\s:/\\]+)"
        return re.sub(pattern, lambda m: m[1] if os.path.lexists(root / m[1]) else m[0], message)
