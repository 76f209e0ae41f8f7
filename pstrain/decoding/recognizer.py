"""Recognise speech with PocketSphinx, in worker processes."""

import contextlib
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pstrain import parallel
from pstrain.arrays import Float32, Samples
from pstrain.calls import public
from pstrain.corpus.samples import from_array
from pstrain.corpus.utterance import Utterance
from pstrain.decoding import confidence, shortening
from pstrain.decoding import options as decoder_options
from pstrain.decoding.confidence import Verifier
from pstrain.decoding.grammars import GrammarSearch
from pstrain.decoding.keywords import HeardKeyword, KeywordSearch
from pstrain.decoding.lm_search import LanguageModelSearch
from pstrain.decoding.pool import Call, DecoderError, Pool
from pstrain.decoding.search import Search
from pstrain.errors import InputError
from pstrain.formats.audio.audio_file import as_int16
from pstrain.formats.features import mfc
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.encoder import DECODER_PARAMS, EncoderFrontEnd
from pstrain.hmm import untrained
from pstrain.model import AcousticModel, as_model
from pstrain.storage.files import Place
from pstrain.text.dictionaries import BUILT_IN, Dictionaries
from pstrain.text.lexicon import Lexicon
from pstrain.text.spelling import is_utf8
from pstrain.timings.timed_text import HeardWord, Stretch

# Gives the files that one utterance is decoded with, by PocketSphinx's setting: "mllr" or "lm".
FilesOf = Callable[[Utterance], Mapping[str, Path]]

LANGUAGE_MODEL = "training.lm"  # in a packaged model's folder
_THREADS_PER_WORKER = 2  # one reads the next audio while the other waits for the decoder
# An encoder mishears a word that is cut closely. So a short clip is encoded between two pauses.
_SHORT_CLIP_SECONDS = 1.5
_PAUSE_SECONDS = 0.5
_PAUSE_LEVEL = 0.005  # of their noise, as a share of the clip's peak; zeros help less


class Hypothesis(NamedTuple):
    """The words that were recognised, PocketSphinx's log score for them, and their times."""

    words: tuple[str, ...]
    score: int
    times: tuple[HeardWord, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def confidence(self) -> float:
        """The lowest confidence of a word, or 0 without words. With a grammar, the sentence's."""
        return min((word.confidence for word in self.times), default=0.0)


@dataclass(frozen=True, kw_only=True)
class StoredCepstra(Utterance):
    """An utterance whose `audio` path names a file of cepstra, and not a sound file."""

    part: slice  # the frames of the file that belong to the utterance


class _Setup(NamedTuple):
    """The language model, grammar or keywords with which to decode some utterances.

    `files` maps PocketSphinx's settings, such as "mllr", to files that replace the default ones.
    """

    search: Search
    files: dict[str, str]


class Recognizer:
    """A speech recogniser. Earlier audio never affects a result.

    The decoder stays loaded until `close`, the end of a `with` block, or garbage collection.
    Threads may share a Recognizer. The failure of one call does not affect the others.

    Args:
        model: An AcousticModel, or its folder or name. If the model's parameters are changed, later
            calls use the new ones.
        dictionary: A pronouncing dictionary, or "en-us". The default is the model's own. Words
            that are out of vocabulary get guessed pronunciations if possible, or else a report.
        lm: An ARPA or binary language model, or "en-us" for the general English one. The default
            is the model's training.lm, or else "en-us" if the dictionary is lower-case English.
        grammar: A file in JSGF or in PocketSphinx's finite-state format, in place of `lm`.
        keywords: A file of phrases to spot, one on each line, in place of `lm`.
        jobs: The number of processes. The default is one, and more as `transcribe_all` needs them.
        options: PocketSphinx's settings, such as {"beam": 1e-80}, in place of its defaults, or of
            those that a model with an encoder has in its decoder.params.
        min_confidence: A sentence of the grammar, or a keyword, is rejected if its confidence is
            lower. The default is 0.5, except for keywords that have a threshold. 0 rejects nothing.
    """

    @public
    def __init__(
        self,
        model: AcousticModel | Place,
        dictionary: Dictionaries | Lexicon | None = None,
        lm: Place | None = None,
        grammar: Place | None = None,
        jobs: int | None = None,
        options: Mapping[str, object] | None = None,
        keywords: Place | None = None,
        min_confidence: float | None = None,
    ) -> None:
        self._options = decoder_options.checked(options)
        if sum(search is not None for search in (lm, grammar, keywords)) > 1:
            raise InputError("give only one of a language model, a grammar and keywords")
        confidence.check_minimum(min_confidence, applies=(grammar, keywords) != (None, None))
        self.model = as_model(model)
        self._model_options = decoder_options.of_model(
            self.model.decoder_settings, self.model.path / DECODER_PARAMS
        )
        self._jobs = jobs
        if not isinstance(dictionary, Lexicon):
            dictionary = self.model.lexicon(dictionary)
        self.lexicon = dictionary
        self.lm: Path | None = None
        self.search = self._make_search(lm, grammar, keywords, min_confidence)
        searched = self.lm or Path(grammar or keywords or "")
        untrained.report(self.search.dictionary_entries, self.model.untrained_phones, searched)
        self._lock = threading.Lock()
        self._pool: Pool | None = None
        self._resources = contextlib.ExitStack()
        weakref.finalize(self, self._resources.close)
        try:
            with self._call(jobs or 1) as call:
                call.decode(b"", False, {})  # so that a file that cannot be loaded is refused now
        except BaseException:
            self.close()
            raise

    @property
    def has_grammar(self) -> bool:
        return isinstance(self.search, GrammarSearch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the worker processes and remove their files, once no running call needs them.

        A later call would start the workers again.
        """
        with self._lock:
            self._pool = None
            self._resources.close()

    def transcribe(self, samples: ArrayLike, sample_rate: float) -> Hypothesis:
        """Recognise one utterance. `samples` is an array like that for `AcousticModel.features`."""
        mono = from_array(samples, sample_rate, self.model.sample_rate)
        with self._call(1) as call:
            return self._recognise(call, mono, _Setup(self.search, {}))

    @public
    def transcribe_all(
        self,
        utterances: Iterable[Utterance],
        files_of: FilesOf = lambda utterance: {},
        progress: Callable[[int], object] = lambda n_done: None,
    ) -> list[Hypothesis]:
        """Recognise utterances on several cores, and return the results in the same order.

        `files_of` may give an utterance its own MLLR transform or language model, as in
        {"mllr": path} or {"lm": path}. `progress` is called with the number of finished utterances.
        """
        listed = list(utterances) if isinstance(utterances, Iterable) else None
        if listed is None or not all(isinstance(item, Utterance) for item in listed):
            raise InputError("transcribe_all takes a Corpus, or a list of utterances")
        own_files = [tuple(files_of(utterance).items()) for utterance in listed]
        n_worker = min(self._jobs or parallel.usable_cores(), len(listed)) or 1
        hypotheses = {}
        # After a failure the call is closed first, so that no thread is left waiting for a decoder.
        with (
            tempfile.TemporaryDirectory(prefix="pstrain-") as folder,
            ThreadPoolExecutor(_THREADS_PER_WORKER * n_worker) as threads,
            self._call(n_worker) as call,
        ):
            setups = {files: self._setup(dict(files), folder) for files in dict.fromkeys(own_files)}

            def recognise(index: int) -> Hypothesis:
                speech = self._speech(listed[index])
                return self._recognise(call, speech, setups[own_files[index]])

            # A change of files reloads the decoder, so utterances with the same files go together.
            order = sorted(range(len(listed)), key=own_files.__getitem__)
            try:
                for index, hypothesis in zip(order, threads.map(recognise, order), strict=True):
                    hypotheses[index] = hypothesis
                    progress(len(hypotheses))
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
        return [hypotheses[index] for index in range(len(listed))]

    def not_in_lm(self, words: Iterable[str]) -> set[str]:
        """Return the words that the language model lacks. With a grammar, there are none."""
        if isinstance(self.search, LanguageModelSearch):
            return self.search.lacks(words)
        return set()

    def _make_search(
        self,
        lm: Place | None,
        grammar: Place | None,
        keywords: Place | None,
        min_confidence: float | None,
    ) -> Search:
        usual_weight = float(decoder_options.default("lw"))
        if grammar is not None:
            options = self._model_options | self._options
            weight = float(options.get("lw", usual_weight))
            top_rule = str(self._options.get("toprule", "")) or None
            return GrammarSearch(Path(grammar), self.lexicon, weight, top_rule, min_confidence)
        if keywords is not None:
            threshold = float(self._options.get("kws_threshold", 0)) or None
            # A model with an encoder has a language weight that suits its sharper likelihoods.
            sharpness = float(self._model_options.get("lw", usual_weight)) / usual_weight
            return KeywordSearch(Path(keywords), self.lexicon, threshold, sharpness, min_confidence)
        self.lm = self._find_lm(lm)
        return LanguageModelSearch(self.lm, self.lexicon, is_general=self.lm == _english_lm())

    def _find_lm(self, lm: Place | None) -> Path:
        """Return the path of the language model `lm`, or of the default one if `lm` is None."""
        path = self.model.path / LANGUAGE_MODEL if lm is None else Path(lm)
        if path.is_file():
            return path
        if str(lm) == BUILT_IN or (lm is None and "the" in self.lexicon.entries):
            return _english_lm()
        raise InputError("there is no such language model; give lm or grammar", path)

    def _setup(self, own_files: dict[str, Path], folder: str) -> _Setup:
        """Prepare to decode utterances that have their own language model or MLLR transform.

        `own_files` maps PocketSphinx's settings, "lm" or "mllr", to those files. Any files that
        must be made for the decoder are written in `folder`.
        """
        search = self.search
        if "lm" in own_files:
            with self._lock:  # the lexicon may gain guesses
                search = LanguageModelSearch(own_files["lm"], self.lexicon)
            own_files |= search.write(Path(tempfile.mkdtemp(dir=folder)))
        return _Setup(search, {name: str(path.absolute()) for name, path in own_files.items()})

    def _speech(self, utterance: Utterance) -> Samples:
        """Return an utterance's samples, or its cepstra if those are what is stored."""
        if isinstance(utterance, StoredCepstra):
            return mfc.read(str(utterance.audio), self.model.front_end.n_out)[utterance.part]
        return utterance.samples(self.model.sample_rate)

    def _recognise(self, call: Call, speech: Samples, setup: _Setup) -> Hypothesis:
        """Decode an array of samples, or of cepstra with the shape (n_frame, n_cepstrum)."""
        gaps = shortening.Gaps.none()
        if speech.ndim == 1:
            speech, gaps = shortening.without_zeros(as_int16(speech), self.model.front_end)
            if self.model.encoder:
                speech = _encoded(speech, self.model.encoder)
        decoded = call.decode(speech.tobytes(), speech.ndim == 2, setup.files)
        verifier = Verifier(self._parameters, self._decoder_scale, lambda: self._features(speech))
        heard = setup.search.heard(decoded.segments, verifier)
        frame_ms = 1000 / self.model.front_end.frate
        times = []
        for name, first, end, probability, threshold in heard:
            if end > 0:
                stretch = gaps.restored(Stretch(round(first * frame_ms), round(end * frame_ms)))
                word = name, stretch.start_ms, stretch.end_ms, round(min(1, probability), 3)
                times.append(HeardKeyword(*word, threshold) if threshold else HeardWord(*word))
        words = tuple(word for segment in heard for word in segment.name.split(" "))
        return Hypothesis(words, decoded.score, tuple(times))

    def _features(self, speech: Samples) -> Float32:
        """Return the feature vectors of an array of samples, or of cepstra."""
        if speech.ndim == 1:
            return self.model.config.compute(speech)
        return self.model.config.vectors.compute(np.asarray(speech, np.float32))

    @contextlib.contextmanager
    def _call(self, n_worker: int) -> Iterator[Call]:
        """Yield a Call with which to decode, on at least `n_worker` worker processes.

        New processes are started if the acoustic model's parameters have changed.
        """
        with contextlib.ExitStack() as stack:
            with self._lock:
                if self._pool is None or self._parameters is not self.model.scorer():
                    self._pool = None
                    self._resources.close()  # calls that are running keep the old pool
                    self._pool = self._new_pool()
                call = stack.enter_context(self._pool.call(n_worker))
            try:
                yield call
            except DecoderError as error:  # name the user's language model, not the decoder's copy
                copy = str(call.pool.folder / "lm")
                raise DecoderError(error.cause.replace(copy, str(self.lm))) from None

    def _new_pool(self) -> Pool:
        """Write the decoder's files, and return a pool of workers that will load them."""
        self._parameters = self.model.scorer()
        self._decoder_scale = self.model.decoder_scale
        pool = Pool()
        self._resources.callback(pool.release)
        model_folder = pool.resources.enter_context(self.model.on_disk())
        if not is_utf8(str(model_folder)):  # PocketSphinx's binding takes only UTF-8 paths
            (pool.folder / "hmm").symlink_to(model_folder)
            model_folder = pool.folder / "hmm"
        paths = {"hmm": model_folder, **self.search.write(pool.folder)}
        names = {setting: str(path.absolute()) for setting, path in paths.items()}
        pool.settings = {**self._model_options, **self.search.defaults, **self._options, **names}
        return pool


def _encoded(samples: Samples, encoder: EncoderFrontEnd) -> Float32:
    """Return an encoder's frames for the samples of one utterance."""
    if not 0 < len(samples) <= _SHORT_CLIP_SECONDS * encoder.samprate:
        return cepstra(samples, encoder)
    n_frame = round(_PAUSE_SECONDS * encoder.frate)
    level = _PAUSE_LEVEL * np.abs(samples.astype(np.float32)).max()
    pause = np.random.default_rng(0).normal(0, level, n_frame * encoder.shift)
    padded = np.concatenate([pause, samples, pause], dtype=np.float32)
    return cepstra(padded, encoder)[n_frame:-n_frame]


def _english_lm() -> Path:
    import pocketsphinx

    return Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
