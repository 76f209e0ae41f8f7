"""Recognise speech with PocketSphinx, in worker processes."""

import contextlib
import multiprocessing
import re
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from numpy.typing import ArrayLike

from pstrain import files, parallel
from pstrain.arrays import Samples
from pstrain.calls import public
from pstrain.corpus.samples import from_array
from pstrain.corpus.utterance import Utterance
from pstrain.decoding import worker
from pstrain.decoding.keywords import keyword_list
from pstrain.errors import InputError
from pstrain.files import Place
from pstrain.formats import dictionary as dictionary_file
from pstrain.formats import mfc
from pstrain.formats.audio import as_int16
from pstrain.formats.dictionary import base_word
from pstrain.model import AcousticModel, as_model
from pstrain.text.dictionaries import BUILT_IN, Dictionaries
from pstrain.text.lexicon import Lexicon
from pstrain.text.spelling import is_utf8

FilesOf = Callable[[Utterance], Mapping[str, Path]]  # by the names of PocketSphinx's settings

LANGUAGE_MODEL = "training.lm"  # in a packaged model's folder
# Workers import nothing from the working folder, and put no Python traceback in the log.
_WORKER_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONFAULTHANDLER": ""}


@dataclass(frozen=True)
class HeardWord:
    word: str
    start_ms: int
    end_ms: int
    confidence: float  # from 0 to 1


class Hypothesis(NamedTuple):
    """The words that were recognised, PocketSphinx's log score for them, and their times."""

    words: tuple[str, ...]
    score: int
    times: tuple[HeardWord, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(self.words)


@dataclass(frozen=True, kw_only=True)
class StoredCepstra(Utterance):
    """An utterance whose `audio` is a file of cepstra."""

    part: slice  # of its frames


class Recognizer:
    """A speech recogniser. Each result depends on its own audio alone.

    The decoder stays loaded until `close`, the end of a `with` block, or garbage collection.

    Args:
        model: An AcousticModel, whose present parameters each call uses, or its folder or name.
        dictionary: A pronouncing dictionary, or "en-us". The default is the model's own.
        lm: An ARPA or binary language model, or "en-us" for the general English one. The default
            is the model's training.lm, or else "en-us" if the dictionary is lower-case English.
        grammar: A file in JSGF or in PocketSphinx's finite-state format, in place of `lm`.
        keywords: A file of phrases to spot, one on each line, in place of `lm`.
        jobs: The number of processes. The default is one, and more as `transcribe_all` needs them.
        options: PocketSphinx's settings, such as {"beam": 1e-80}, in place of its defaults.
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
    ) -> None:
        if not isinstance(options or {}, Mapping):
            raise InputError("options must map PocketSphinx's names to values")
        if sum(search is not None for search in (lm, grammar, keywords)) > 1:
            raise InputError("give only one of a language model, a grammar and keywords")
        self.model, self._jobs = as_model(model), jobs
        if not isinstance(dictionary, Lexicon):
            dictionary = self.model.lexicon(dictionary)
        self.lexicon, self._grammar = dictionary, None if grammar is None else Path(grammar)
        self._keywords = None if keywords is None else keyword_list(Path(keywords), dictionary)
        self.lm = None if self._grammar or self._keywords else self._find_lm(lm)
        self._options = {k: str(v) for k, v in (options or {}).items()}
        self._resources, self._n_worker = contextlib.ExitStack(), 0
        weakref.finalize(self, self._resources.close)
        with self._workers(jobs or 1):
            self._loads[0].result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers and remove their files. A later call would start them again."""
        self._n_worker = 0
        self._resources.close()

    def transcribe(self, samples: ArrayLike, sample_rate: float) -> Hypothesis:
        """Recognise one utterance, from an array such as `AcousticModel.features` takes."""
        mono = from_array(samples, sample_rate, self.model.sample_rate)
        with self._workers(1):
            return self._hypothesis(*self._submit(mono).result())

    @public
    def transcribe_all(
        self,
        utterances: Iterable[Utterance],
        files_of: FilesOf = lambda utterance: {},
        progress: Callable[[int], object] = lambda n_done: None,
    ) -> list[Hypothesis]:
        """Recognise utterances on several cores. `files_of` may give each an `mllr` or an `lm`."""
        listed = list(utterances) if isinstance(utterances, Iterable) else [None]
        if not all(isinstance(utterance, Utterance) for utterance in listed):
            raise InputError("transcribe_all takes a Corpus, or a list of utterances")

        own = [tuple((k, str(v.absolute())) for k, v in files_of(x).items()) for x in listed if x]

        def submit(index: int) -> Any:
            utterance: Any = listed[index]
            if isinstance(utterance, StoredCepstra):
                frames = mfc.read(str(utterance.audio), self.model.front_end.n_out)
                return self._submit(frames[utterance.part], own[index])
            return self._submit(utterance.samples(self.model.sample_rate), own[index])

        # A change of files loads the decoder again, so those that share theirs go together.
        order, hypotheses = sorted(range(len(listed)), key=own.__getitem__), {}
        with self._workers(min(self._jobs or parallel.usable_cores(), len(listed)) or 1):
            futures = parallel.ordered_map(submit, order, max(2, self._n_worker))
            for index, future in zip(order, futures, strict=True):
                hypotheses[index] = self._hypothesis(*future.result())
                progress(len(hypotheses))
        return [hypotheses[index] for index in range(len(listed))]

    def _hypothesis(
        self, words: tuple[str, ...], score: int, segments: list[worker.Segment]
    ) -> Hypothesis:
        frame_ms, heard = 1000 / self.model.front_end.frate, list[HeardWord]()
        for name, first, end, posterior in sorted(segments, key=lambda segment: segment[1]):
            word, start = base_word(name.strip()), round(first * frame_ms)
            is_repeat = heard and word == heard[-1].word and start < heard[-1].end_ms  # a keyword
            if (self._keywords or word in words) and not is_repeat:
                heard.append(
                    HeardWord(word, start, round(end * frame_ms), round(min(1, posterior), 3))
                )
        if self._keywords:
            words = tuple(word for each in heard for word in each.word.split())
        return Hypothesis(words, score, tuple(heard))

    def not_in_lm(self, words: Iterable[str]) -> set[str]:
        """Return the words that the language model lacks. With a grammar, there are none."""
        encodable = sorted(filter(is_utf8, words))  # the decoder's binding takes nothing else
        if not (self.lm and encodable):
            return set()
        with self._workers(1):
            lm = dict(self._settings)["lm"]
            return set(self._pool.submit(worker.not_in_lm, lm, encodable, self._folder).result())

    def _find_lm(self, lm: Place | None) -> Path:
        path = self.model.path / LANGUAGE_MODEL if lm is None else Path(lm)
        if path.is_file():
            return path
        if str(lm) == BUILT_IN or (lm is None and "the" in self.lexicon.entries):
            import pocketsphinx

            return Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
        raise InputError("there is no such language model; give lm or grammar", path)

    def _submit(self, speech: Samples, files: worker.DecoderSettings = ()) -> Any:
        """Start to decode samples, or cepstra, which have two axes."""
        settings = (*self._settings, *files)
        data = speech if (is_cepstra := speech.ndim == 2) else as_int16(speech)
        return self._pool.submit(worker.decode, settings, data.tobytes(), is_cepstra)

    @contextlib.contextmanager
    def _workers(self, n_worker: int) -> Iterator[None]:
        """Have this many workers with the present parameters, and report a failure of theirs."""
        try:
            if self._n_worker < n_worker or self._parameters is not self.model.scorer():
                self._start(n_worker)
            yield
        except RuntimeError as error:  # PocketSphinx's refusal, or the death of a worker
            lines = (self._folder / "log").read_text(errors="replace").splitlines()
            if not isinstance(error, BrokenExecutor):
                lines.append(str(error))
            killer = re.search(r"SIG[A-Z]+(?=\(-)", str(error))
            heading = f"the decoder was killed by {killer[0]}" if killer else "the decoder stopped"
            self.close()
            raise InputError("\n  ".join([heading, *list(dict.fromkeys(lines))[-4:]])) from None
        except BaseException:
            self.close()  # or the audio that was sent would still be decoded
            raise

    def _start(self, n_worker: int) -> None:
        import loky

        self.close()
        self._parameters, keep = self.model.scorer(), self._resources.enter_context
        self._folder = Path(keep(tempfile.TemporaryDirectory(prefix="pstrain-")))
        paths = {"hmm": keep(self.model.on_disk()), **self._write_inputs()}
        absolute = {name: str(path.absolute()) for name, path in paths.items()}
        self._settings = tuple((self._options | absolute).items())
        (log := self._folder / "log").touch()
        lifeline, _ = map(keep, multiprocessing.Pipe(duplex=False))
        self._pool = loky.ProcessPoolExecutor(
            n_worker, initializer=worker.start, initargs=(log, lifeline), env=_WORKER_ENVIRONMENT
        )
        self._resources.callback(self._pool.shutdown, kill_workers=True)
        # Python denies children to a pool's workers, for fear of orphans. The lifeline ends ours.
        caller = multiprocessing.current_process()
        is_daemon, caller.daemon = caller.daemon, False
        try:
            self._loads = [self._pool.submit(worker.load, self._settings) for _ in range(n_worker)]
        finally:
            caller.daemon = is_daemon
        self._n_worker = n_worker

    def _write_inputs(self) -> dict[str, Path]:
        """Return PocketSphinx's files."""
        folder = self._folder
        dictionary_file.write(folder / "dict", self.lexicon.decodable())
        paths = {"dict": folder / "dict"}
        if self._keywords:
            files.write_text(folder / "kws", self._keywords)
            return paths | {"kws": folder / "kws"}
        if self._grammar and "FSG_BEGIN" in (text := files.read_text(self._grammar)):
            files.write_text(folder / "fsg", text)  # its reader trips over a byte-order mark
            return paths | {"fsg": folder / "fsg"}
        search = {"lm": self.lm, "jsgf": self._grammar}
        return paths | {name: path for name, path in search.items() if path}
