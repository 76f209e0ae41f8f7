"""Check a project's settings, audio, dictionaries and text, as `pstrain validate` does.

This adds the checks that need a project's settings to those of corpus/validation.py. It also writes
the lists of faults, unknown words and guessed pronunciations in shared/.
"""

import math
import os
import re
from pathlib import Path

from pstrain.corpus import quality, unknown_words
from pstrain.corpus.utterance import Utterance
from pstrain.corpus.validation import Validation, Validator
from pstrain.errors import InputError, Kind, some_of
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

FRAME_RATE = 100  # frames per second
_LENGTHS = layout.FEATURES / ".lengths.json"  # a cache of the durations of compressed recordings
_HOW_TO_CUT = (
    "pstrain train and pstrain setup cut the long recordings that you give with --audio and "
    "--transcription, but they need a model to do so. Name one with --segment-with; for English, "
    "give --dictionary en-us; for another language, give a dictionary in IPA or letters; "
    "or add some minutes of short utterances, from which a first model is "
    "trained. If the text is exact and the recordings are only a little too long, you can instead "
    "raise the setting corpus.max_seconds"
)


def validate(data: ProjectData, *, triphones: bool = True) -> Validation:
    """Check a project, and return its errors, notices and statistics.

    If `triphones` is false, faults that matter only to context-dependent models are left out.
    """
    validation = _ProjectValidator(data).check()
    if triphones and not validation.errors:
        validation.errors += map(str, _triphone_faults(data))
    if triphones:  # In a training run, setup has already printed these warnings.
        validation.notices += ProjectRecord(data.root).cuts.warnings()
    return validation


def check_target(data: ProjectData, lists: DataFolder, target: str, *, decoded: bool) -> None:
    """Raise InputError if the model `target` cannot be built with the project's settings.

    With `decoded`, also raise it if the model would be too large for PocketSphinx to load.
    """
    faults = _triphone_faults(data) if targets.has_triphones(target) else []
    if decoded and target == targets.UNTIED:
        training = data.settings.training
        phones = data.phones
        readings = Readings(
            training.multipron, training.optional_silence, training.decoder_contexts
        )
        texts = (line.words for line in transcript.read(lists.unscreened.transcription))
        lexicon = lexicons.load(lists.training.dictionary, lists.training.fillers)
        known = inventory.from_list(phones, lists.training.phones)
        n_seen = len(counting.count(texts, lexicon, known, readings).triphones)
        size = _size(data, n_seen * training.states)
        remedy = "choose a tied target, such as cd-1g"
        faults += model_size.decoder_faults(size, len(phones), remedy)
    Validation([str(fault) for fault in faults]).raise_errors()


def _triphone_faults(data: ProjectData) -> list[InputError]:
    """Return an error for each limit on senones or triphones that the model would exceed."""
    size = _size(data, data.settings.training.senones or 0)
    phones = data.phones
    advice = Advice()
    faults = model_size.decoder_faults(size, len(phones), f"lower {advice.senones}")
    # Loading the lexicon is slow, so first check whether the limit can be reached at all.
    if model_size.may_have_too_many_triphones(len(phones), size.n_state):
        path = data.dictionaries.main_dict
        faults += model_size.triphone_faults(data.lexicon, phones, size.n_state, path, advice)
    return faults


def _size(data: ProjectData, n_senone: int = 0) -> ModelSize:
    training = data.settings.training
    return ModelSize(
        training.states, n_senone, training.n_density, training.continuous, training.skip_states
    )


class _ProjectValidator(Validator):
    """Runs the checks of one project, and collects the faults."""

    def __init__(self, data: ProjectData) -> None:
        super().__init__()
        self.data = data
        self.settings = data.settings

    def check(self) -> Validation:
        with self.faults.collecting():
            cepstra.config(self.settings)
        missing = self.data.missing()
        if missing:
            self.result.errors += map(str, missing)
        else:
            has_corpus = has_dictionary = False
            with self.faults.collecting():
                self._check_corpus()
                has_corpus = True
            with self.faults.collecting():
                self._check_dictionary()
                has_dictionary = True
            if has_corpus and has_dictionary:
                self._check_text()
        self._write_faults()
        return self.finish()

    def _check_corpus(self) -> None:
        corpus = self.data.corpus
        rate = self.settings.audio.sample_rate
        for utterance in corpus:
            if utterance.audio:
                with self.faults.collecting():
                    self._check_name(utterance, utterance.audio)
        wideband = self.settings.top_hz > quality.TELEPHONE_HZ
        with lengths.kept_in(self.data.root / _LENGTHS):
            self.check_audio(corpus, corpus.untranscribed, rate, wideband=wideband)
        limit = self.settings.corpus.max_seconds
        long = [name for name, seconds in self.durations.items() if seconds > limit]
        if long:
            cause = (
                f"recordings of over {limit:g} s must be cut before training: {some_of(long, 3)}"
            )
            self.faults.add(InputError(f"{cause}. {_HOW_TO_CUT}", kind=Kind.TOO_LONG))

    def rate_setting(self, found: float) -> str:
        """Name the setting that the user should lower, when audio has too low a sample rate.

        `found` is the audio's sample rate. The result becomes part of the error message.
        """
        if found >= 8000:
            return "audio.sample_rate; --config telephone suits 8000 Hz"
        return "audio.sample_rate"

    def _check_name(self, utterance: Utterance, path: Path) -> None:
        """Raise InputError unless the recording `path` can be listed in a .fileids file.

        The utterance must be a whole file in the project's audio folder, with the project's audio
        format and with no space in its name.
        """
        extension = self.settings.audio.format
        if utterance.span or not path.is_relative_to(self.data.folder):
            raise InputError("must first be brought into the project by pstrain setup", path)
        if path.suffix != f".{extension}":
            raise InputError(f"is no .{extension} file; see the setting audio.format", path)
        name = self.data.name_of(path)
        if name.split() != [name]:
            raise InputError("has a space in its name; let pstrain setup link it instead", path)

    def _check_dictionary(self) -> None:
        lexicon = self.data.lexicon
        phones = self.data.phones
        paths = self.data.dictionaries
        self.check_phones(phones, paths.phoneset)
        for fault in model_size.decoder_faults(_size(self.data), len(phones), "use fewer"):
            self.faults.add(InputError(fault.cause, paths.phoneset))
        self.check_lexicon(lexicon, lexicon.fillers, paths.filler_dict)
        unusable = filter(None, map(lexicon.unusable.get, lexicon.fillers))
        self.faults.add(*unusable)

    def _check_text(self) -> None:
        corpus = self.data.corpus
        lexicon = self.data.lexicon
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
        path = self.data.root / layout.UNKNOWN_WORDS
        self._write_unknown(path)
        limit = self.settings.training.max_skip_fraction
        refusal = f"training.max_skip_fraction allows only {limit:.0%}"
        words = [word.word for word in self.unknown if not word.hint]
        advice = oov.advice(words, lexicon) if words else ""
        self.report_unknown(limit, refusal, f"{advice}. {path} lists them for you to fill in")

    def _write_guesses(self, guesses: list[Entry]) -> None:
        path = self.data.root / layout.GUESSES
        guess_files.write(guesses, path)
        words = [entry.word for entry in guesses if entry.word == base_word(entry.word)]
        self.result.guessed_words = words
        if words:
            advice = f"To correct any, copy its line from {path} to {layout.PATCH}"
            self.notice(f"pronunciations were guessed ({len(words)}): {some_of(words)}. {advice}")

    def _write_unknown(self, path: Path) -> None:
        """List the out-of-vocabulary words in `path`, for the user to add pronunciations.

        The file is left alone if the user has typed pronunciations there that the dictionary still
        lacks.
        """
        typed = dictionary.read(path, skip_unfilled=True) if path.exists() else []
        if any(entry.word not in self.data.lexicon.entries for entry in typed):
            self.notice(f"{path} has pronunciations; save it as {layout.PATCH}")
        elif self.unknown:
            path.parent.mkdir(exist_ok=True)
            files.write_text(path, unknown_words.listing(self.unknown, self._from_root))
        else:
            path.unlink(missing_ok=True)

    def _write_faults(self) -> None:
        """Write all the faults to shared/faults.txt, if the printed summary leaves some out."""
        path = self.data.root / layout.FAULTS
        cases = list(self.faults)
        if len(cases) == len(self.faults.summary()):
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(exist_ok=True)
        files.write_text(path, "".join(f"{self._from_root(str(fault))}\n" for fault in cases))
        self.notice(f"{path} lists every case of the faults below")

    def _from_root(self, message: str) -> str:
        """Return `message` with paths relative to the project's folder, for storing in a file."""
        root = self.data.root
        # An utterance id may also start with the project's name. So the prefix is removed only if
        # the next name is a file or folder of the project.
        pattern = rf"(?<!\S){re.escape(f'{root}{os.sep}')}([^\s:/\\]+)"
        return re.sub(pattern, lambda m: m[1] if os.path.lexists(root / m[1]) else m[0], message)
