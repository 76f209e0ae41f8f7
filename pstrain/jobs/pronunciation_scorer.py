"""`PronunciationScorer`, which loads a model once and then scores any number of recordings."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pstrain import limits
from pstrain.alignment import texts
from pstrain.calls import public
from pstrain.corpus.cleaning import MAX_NOISE_SUBTRACTION
from pstrain.corpus.samples import from_array
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, UsageError
from pstrain.formats.audio import audio_file
from pstrain.formats.audio.audio_file import Audio
from pstrain.model import AcousticModel, as_model
from pstrain.neural import embedder as embedders
from pstrain.neural.embedder import Embedder
from pstrain.pronunciation import calibration as calibrations
from pstrain.pronunciation import listed_phones, phone_scores, posteriors, reference_phones
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.evidence import SentenceAligner
from pstrain.pronunciation.goodness import THRESHOLD, ScoredUtterance
from pstrain.pronunciation.phone_scores import PhoneMeasurer
from pstrain.pronunciation.utterance_audio import Cleaning, UtteranceAudio
from pstrain.storage.files import Place
from pstrain.text import alternatives, oov
from pstrain.text.alternatives import SearchText
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.text.lexicon import Lexicon

_UNKNOWN_WORD = "Zorblatt"  # guessing its phones loads the G2P model

_reading_text = threading.Lock()  # eSpeak, which some dictionaries use, is not safe for threads


class PronunciationScorer:
    """Scores the pronunciation of one recording after another, as a web back end needs to.

    Any number of threads may call `score` at once. No call changes the result of another.

    Attributes:
        model: The acoustic model.
        calibration: What turns the measurements of a phone into its score.
    """

    @public
    def __init__(
        self,
        model: AcousticModel | Place,
        embedder: Place | None = None,
        *,
        dictionary: Dictionaries | None = None,
        language: str | None = None,
        unknown_words: str = oov.GUESS,
        calibration: Place | None = None,
        trim: bool = False,
        noise_subtraction: float = 0,
        threshold: float = THRESHOLD,
        evidence: float = posteriors.EVIDENCE,
        preload: bool = True,
    ) -> None:
        """Load a model, and any embedder. The arguments mean the same as in `pstrain.gop`.

        `preload` also loads the calibration, the dictionary and the model that guesses the phones
        of unknown words. Without it, each of them is loaded by the first call that needs it.
        """
        _check_numbers(threshold, evidence, noise_subtraction)
        if unknown_words not in oov.CHOICES:
            raise UsageError(f"unknown_words takes {' or '.join(oov.CHOICES)}")
        self.model = as_model(model)
        self.measurer = PhoneMeasurer(self.model, threshold, _embedder(embedder, self.model))
        self.aligner = SentenceAligner(
            self.model,
            reference_phones.empty_lexicon(self.model),
            evidence,
            n_threads=1,
            cleaning=Cleaning(trim, noise_subtraction),
        )
        self._dictionaries = names_of(dictionary)
        self._language = language
        self._unknown_words = unknown_words
        self._calibration_file = calibration
        if preload:
            self._preload()

    @public
    def score(
        self,
        audio: NDArray[Any] | bytes,
        sample_rate: float | str | None = None,
        text: str | None = None,
        *,
        phones: Sequence[str] | None = None,
        id: str = "",
    ) -> ScoredUtterance:
        """Return the scores of one recording, in which the speaker was asked to read `text`.

        Call it as `score(samples, sample_rate, text)`, or as `score(data, text)`. `samples` has any
        form that `AcousticModel.features` accepts. `data` is the bytes of an audio file, such as
        WebM, Ogg, MP4 or WAV, which states its own rate.

        `phones` replaces the dictionary's pronunciations. It has a string such as "G UH D" for each
        word of the text. `id` is copied to the result.

        Silence, or the wrong sentence, gives a result that has a `problem`. Audio or text that
        cannot be used raises InputError.
        """
        if isinstance(sample_rate, str) and text is None:
            sample_rate, text = None, sample_rate
        if text is None:
            raise UsageError("give the text that the speaker was asked to read")
        utterance = Utterance(id, None, text)
        expected = self._expected(utterance, phones)
        sound = UtteranceAudio(utterance, self.aligner.cleaning, _mono(audio, sample_rate))
        speech = self.aligner.one(sound, expected)
        speech.check_scorable()
        measured = [self.measurer.measure(sentence) for sentence in speech.sentences]
        return phone_scores.scored(speech, measured, self.calibration)

    def lexicon(self) -> Lexicon:
        """Return a copy of the lexicon, to which a caller may add words."""
        return self._lexicon.copy()

    @property
    def fingerprints(self) -> tuple[str, str | None]:
        """The hashes of the model and the embedder, for which a calibration must be fitted."""
        embedder = self.measurer.embedder
        return phone_scores.fingerprint(self.model), embedder.fingerprint if embedder else None

    @cached_property
    def calibration(self) -> Calibration:
        """The user's calibration, or else the one that comes with the embedder or with pstrain."""
        if self._calibration_file:
            return calibrations.load_for(Path(self._calibration_file), *self.fingerprints)
        embedder = self.measurer.embedder
        own = embedder.folder / calibrations.FILE if embedder else None
        return calibrations.choose(*self.fingerprints, own or calibrations.SHIPPED / "en-us.json")

    @cached_property
    def _lexicon(self) -> Lexicon:
        return self.model.cached_lexicon(self._dictionaries, self._language)

    def _preload(self) -> None:
        """Do now what would delay the first request, or make it fail."""
        _ = self.calibration, self.measurer.substitutes, self.model.scorer().kernel
        if self._dictionaries or self.model.dictionary:
            guess = self._unknown_words == oov.GUESS
            with _reading_text:
                oov.complete(self.lexicon(), [_UNKNOWN_WORD], guess=guess)

    def _expected(self, utterance: Utterance, phones: Sequence[str] | None) -> SearchText:
        """Return the words of an utterance's text, with the phones that each may have."""
        if len(utterance.text) > limits.REQUEST_CHARACTERS:
            cause = f"the text is longer than the limit of {limits.REQUEST_CHARACTERS:,} characters"
            raise InputError(cause, kind=Kind.TOO_LONG)
        if phones is not None:
            entries = listed_phones.of_text(utterance.text, phones, self.model.phones)
            return alternatives.of_entries(entries)
        guess = self._unknown_words == oov.GUESS
        with _reading_text:
            lexicon = self.lexicon()
            oov.complete(lexicon, [utterance.text], guess=guess)
            return texts.checked_text(utterance, lexicon, allows_garbage=guess)


def _check_numbers(threshold: float, evidence: float, noise_subtraction: float) -> None:
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must be a probability, from 0 to 1, not {threshold}")
    if not 0 < evidence < math.inf:
        raise UsageError(f"the evidence must be a positive number of frames, not {evidence}")
    if not 0 <= noise_subtraction <= MAX_NOISE_SUBTRACTION:
        limit = MAX_NOISE_SUBTRACTION
        raise UsageError(f"noise subtraction must be from 0 to {limit}, not {noise_subtraction}")


def _embedder(name: Place | None, model: AcousticModel) -> Embedder | None:
    """Load the neural phoneme embedder `name`, or return None if no name is given."""
    if not name:
        return None
    folder = embedders.folder_of(name, calibrations.SHIPPED / "embedder")
    PhoneMap(embedders.describe(folder).phones, model.mdef).check()
    return embedders.load(folder)


def _mono(audio: NDArray[Any] | bytes, sample_rate: float | str | None) -> Audio:
    """Return a caller's samples, or those of a file's bytes, in one channel at their own rate."""
    if isinstance(audio, bytes | bytearray | memoryview):
        samples, rate = audio_file.decode(bytes(audio), limits.REQUEST_SECONDS)
        return Audio(audio_file.mixed_down(samples)[:, None], rate)
    if isinstance(audio, str | Path) or hasattr(audio, "read"):
        raise UsageError("give the bytes of the file, as from Path.read_bytes() or file.read()")
    if sample_rate is None:
        raise UsageError("give an array of samples with its sample rate, or the bytes of a file")
    if isinstance(sample_rate, str):
        raise UsageError(f"the sample rate must be a number, not the string {sample_rate!r}")
    samples = from_array(audio, sample_rate, sample_rate)
    if len(samples) > limits.REQUEST_SECONDS * sample_rate:
        cause = f"the audio is longer than the limit of {limits.REQUEST_SECONDS} seconds"
        raise InputError(cause, kind=Kind.TOO_LONG)
    return Audio(samples[:, None], sample_rate)
