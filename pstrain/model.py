"""An acoustic model as Python callers use it: parameters, features, fillers and dictionary."""

import copy
import logging
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pstrain.alignment.checked_texts import checked_text
from pstrain.alignment.text_aligner import TextAligner
from pstrain.arrays import Float32, Floats, Streams
from pstrain.calls import public
from pstrain.corpus.samples import from_array
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.config import arg_file
from pstrain.formats.model import parameters, sendump
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry
from pstrain.formats.text.transcript import MARKERS
from pstrain.frontend.config import FeatureConfig, read_feat_params
from pstrain.frontend.recording import Recording
from pstrain.hmm import model as models
from pstrain.hmm import probabilities
from pstrain.hmm.model import Hmm, ModelPaths
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.storage import changes, drafts, files, ownership
from pstrain.storage.files import Place
from pstrain.text import oov
from pstrain.text.dictionaries import (
    BUILT_IN,
    Dictionaries,
    all_entries,
    dictionary_path,
    language_of,
    names_of,
    rules_of,
)
from pstrain.text.lexicon import Lexicon
from pstrain.timings.timed_text import TimedUtterance

log = logging.getLogger(__name__)

DICTIONARY, LANGUAGE = "dictionary.dict", "language.txt"
RECORD = ".saved.json"  # the ledger of a folder that `save` wrote
_SENDUMP_FLOOR = 1e-5  # mk_s2sendump's


class AcousticModel:
    """A continuous, PTM or semi-continuous model. Get one with `AcousticModel.load`.

    The four arrays of parameters can be changed in place, or replaced by others of the same
    shape. Every later call uses the new values, and only `save` writes them.

    Attributes:
        means: (codebook, density, dimension), with the streams side by side as in `features`.
        variances: The same shape, or (codebook, density, dimension, dimension) if they are full.
        mixture_weights: (senone, stream, density). Model files hold counts, so a row need not sum
            to 1: it is normalised when it is used.
        transition_matrices: (matrix, state, state + 1), with the exit last. They are counts too.
        config: How samples become feature vectors. `front_end` is its first half, to cepstra.
        mdef: The model definition, which gives the senones of each triphone.
        path: The folder that the model was read from.
        dictionary: The path of its own pronouncing dictionary, or None.
        language: The language in which its training read numbers out, if one was named.
        fillers: The entries of its dictionary of silences and noises.
    """

    def __init__(
        self, path: Path, own_dictionary: Path | None, assumed: Mapping[str, str] | None = None
    ) -> None:
        """Read a folder. `assumed` has pairs for what its feat.params does not say."""
        self.path = path.absolute()
        self._signatures = present = self._file_signatures()
        self.dictionary = own_dictionary and own_dictionary.absolute()
        self.language = None
        if (path / LANGUAGE).is_file():
            self.language = files.read_text(path / LANGUAGE).strip()
        # No call changes these files. They are held in case the folder changes before a save.
        names = models.MDEF, models.FILLERS, models.FEATURE_TRANSFORM, models.CODEBOOK_MAP
        self._fixed_files = {n: (path / n).read_bytes() for n in names if n in present}
        ts2cb = str(path / models.CODEBOOK_MAP) if models.CODEBOOK_MAP in present else None
        self._loaded = loaded = models.read(ModelPaths.in_folder(path), ts2cb)
        self.mdef, self.fillers = loaded.mdef, _read_fillers(path / models.FILLERS)
        self._stated = read_feat_params(path)
        self._feat_params = {**(assumed or {}), **self._stated}
        self.config = _feature_config(self._feat_params, path / models.FEAT_PARAMS, loaded)
        self.front_end = self.config.front_end
        self._take(loaded)
        self._shapes = {name: getattr(self, name).shape for name in models.PARAMETERS}
        self._loaded_checksums = self._checksums()
        self._scorer = self._loaded_checksums, Scorer(loaded, Scoring())

    @classmethod
    @public
    def load(cls, folder: Place) -> "AcousticModel":
        """Read a model folder. "en-us" is PocketSphinx's model, unless one here has that name."""
        path = Path(folder)
        if str(folder) == BUILT_IN and not (path / models.MDEF).exists():
            return cls(built_in_folder(), dictionary_path(BUILT_IN))
        if not (path / models.MDEF).is_file():
            raise InputError(f"is neither {BUILT_IN} nor a model folder, which has an mdef", path)
        return cls(path, path / DICTIONARY if (path / DICTIONARY).is_file() else None)

    def __repr__(self) -> str:
        hmm, streams = self._loaded, "+".join(map(str, self.stream_lengths))
        return (
            f"<AcousticModel {self.path}: {len(self.phones)} phones, {self.mdef.n_senone} senones, "
            f"{hmm.n_codebook} codebooks of {hmm.n_density} Gaussians in {streams} dimensions, "
            f"{self.sample_rate} Hz>"
        )

    @property
    def sample_rate(self) -> int:
        """The rate in hertz to which audio is resampled for this model."""
        return round(self.front_end.samprate)

    @property
    def phones(self) -> tuple[str, ...]:
        """The names of the base phones, fillers included."""
        return self.mdef.phones

    @property
    def stream_lengths(self) -> tuple[int, ...]:
        """The number of dimensions in each feature stream."""
        return self._loaded.lengths

    def suits(self, entries: Sequence[Entry], share: float = 0.99) -> bool:
        """Return whether a dictionary has this model's phones, but for a few slips or noises."""
        n_usable = sum(map(frozenset(self.phones).issuperset, (entry.phones for entry in entries)))
        return n_usable >= share * len(entries) > 0

    @public
    def entries(self, dictionary: Dictionaries | None = None) -> list[Entry]:
        """Read pronouncing dictionaries, or "en-us". The default is the model's own."""
        if not (names := names_of(dictionary) or names_of(self.dictionary)):
            raise UsageError(f"has no {DICTIONARY}; give --dictionary", self.path)
        return all_entries(names, self.phones)

    @public
    def lexicon(
        self, dictionary: Dictionaries | None = None, language: str | None = None
    ) -> Lexicon:
        """Return the dictionaries' words with the model's fillers. The default is the model's own.

        `language` says how numbers are read, if not as in the model's training.
        """
        names = names_of(dictionary)
        language = language_of(language or self.language, names)
        lexicon = Lexicon(self.entries(names), self.fillers, self.phones, language, rules_of(names))
        if lexicon.conflicts:
            log.warning("the first pronunciation is used: %s", some_of(lexicon.conflicts, 1))
        return lexicon

    def features(self, samples: ArrayLike, sample_rate: float) -> Float32:
        """Return the feature vectors of one utterance: (frame, dimension).

        `samples` is (n,) or (n, channel): 16-bit or 32-bit integers, or floats on the unit or the
        16-bit scale. Channels are averaged, and a rate above the model's is resampled. Cepstral
        mean normalisation uses this utterance's mean, even if the model asks for a live one.
        """
        return self.config.compute(from_array(samples, sample_rate, self.front_end.samprate))

    def log_likelihoods(self, frames: ArrayLike) -> Float32:
        """Return each senone's natural log likelihood of each frame: (frame, senone).

        `frames` is (frame, dimension), as `features` gives. Every Gaussian counts. As in
        PocketSphinx, variances are floored at 1e-4 and mixture weights at 1e-7.
        """
        values = _floats(frames, "frames", (None, sum(self.stream_lengths)))
        if not np.isfinite(values).all():
            raise InputError("frames holds NaN or an infinite value")
        # The kernel evaluates a codebook once for neighbouring senones that share it.
        order = np.argsort(self._loaded.codebooks, kind="stable").astype(np.int32)
        return self.scorer().log_likelihoods(values, order).take(np.argsort(order), axis=1)

    def align(
        self,
        samples: ArrayLike,
        sample_rate: float,
        text: str,
        dictionary: Dictionaries | Lexicon | None = None,
    ) -> TimedUtterance:
        """Return the times of the words and phones of one utterance, as `pstrain.align` would.

        `samples` is as for `features`, and `text` is ordinary text. To read a `dictionary`
        other than the model's only once, pass its `lexicon`, which then keeps the guesses for
        unknown words. A word that is not found has no times.
        """
        if not isinstance(text, str):
            raise InputError(f"text must be a string, not {type(text).__name__}")
        if not isinstance(lexicon := dictionary, Lexicon):
            lexicon = self._own_lexicon if lexicon is None else self.lexicon(lexicon)
        rate, aligner = self.front_end.samprate, TextAligner(self.scorer(), self.config, lexicon)
        sound = Recording.of_samples(from_array(samples, sample_rate, rate), rate)
        oov.complete(lexicon, [text])
        searched = checked_text(Utterance("", None, text), lexicon, allows_garbage=True)
        aligner.refine([placement := aligner.place(sound, searched)])
        return placement.timed("")

    @cached_property
    def _own_lexicon(self) -> Lexicon:
        return self.lexicon()

    def hmm(self) -> Hmm:
        """Return a copy of the present parameters by stream, after checking their values."""
        means, variances, mixw, tmat = map(self._parameter, models.PARAMETERS)
        if np.tril(tmat, -1).any():
            raise InputError("transition_matrices has a transition that leads backward")
        gaussians = _split(means, self.stream_lengths), _split(variances, self.stream_lengths)
        return Hmm(self.mdef, *gaussians, mixw, tmat, self._loaded.codebooks)

    def with_hmm(self, hmm: Hmm) -> "AcousticModel":
        """Return a model like this one, with other parameters of the same shapes."""
        model = copy.copy(self)
        model._take(hmm)
        return model

    def _take(self, hmm: Hmm) -> None:
        self.means, self.variances = _joined(hmm.means), _joined(hmm.variances)
        self.mixture_weights, self.transition_matrices = hmm.mixw.copy(), hmm.tmat.copy()

    def scorer(self) -> Scorer:
        """Return the present parameters as the search takes them. It is kept until they change."""
        if (checksums := self._checksums()) != self._scorer[0]:
            self._scorer = checksums, Scorer(self.hmm(), Scoring())
        return self._scorer[1]

    @public
    def save(self, folder: Place) -> None:
        """Write a folder that PocketSphinx and `load` can read.

        The dictionary, and the other files that lay beside the model, are copied too. All of the
        files are written, or none. One that is in the way is kept as NAME.bak, unless it is just
        as an earlier `save` left it.
        """
        target = Path(folder)
        if target.exists() and not target.is_dir():
            raise InputError("is a file; name a folder for the model", target)
        with drafts.folder_in(target) as draft, files.blaming(target, draft):
            self._write(draft)
            if target.resolve() != self.path.resolve():
                for name, path in self._other_files().items():
                    shutil.copyfile(path, draft / name)
            new = drafts.moving(draft, target)
            # The decoder would take these for parts of this model.
            stale = [target / name for name in models.DECODER_FILES if target / name not in new]
            ownership.Ledger(target / RECORD).publish(new, stale, force=True)
            ownership.back_up([path for path in stale if path.is_file()])

    def _other_files(self) -> dict[str, Path]:
        """Return by name what a copy needs besides the parameters, such as a licence."""
        beside = (path for path in self.path.glob("[!.]*") if path.suffix != ".bak")
        paths = {p.name: p for p in beside if p.is_file() and p.name not in models.DECODER_FILES}
        return paths | ({DICTIONARY: self.dictionary} if self.dictionary else {})

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """Yield a folder with the present parameters, for PocketSphinx to load.

        It is the model's own folder, unless the parameters or its files have changed.
        """
        present = self._file_signatures()
        is_intact = present == self._signatures and models.FEAT_PARAMS in present
        is_intact &= self._feat_params == self._stated
        if is_intact and self._checksums() == self._loaded_checksums:
            yield self.path
            return
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            self._write(Path(folder))
            yield Path(folder)

    def _write(self, folder: Path) -> None:
        hmm, paths = self.hmm(), ModelPaths.at(folder, folder / models.MDEF)
        parameters.write_gaussians(paths.means, hmm.means)
        parameters.write_gaussians(paths.variances, hmm.variances)
        parameters.write_mixw(paths.mixture_weights, hmm.mixw)
        parameters.write_tmat(paths.transition_matrices, hmm.tmat)
        if models.SENDUMP in self._signatures:  # the decoder prefers it to mixture_weights
            sendump.write(folder / models.SENDUMP, probabilities.weights(hmm.mixw, _SENDUMP_FLOOR))
        pairs = self.front_end.without_usual_rate(self._feat_params)
        arg_file.write(folder / models.FEAT_PARAMS, pairs)
        dictionary.write(folder / models.FILLERS, self.fillers)
        for name, data in self._fixed_files.items():
            files.write_bytes(folder / name, data)

    def _file_signatures(self) -> dict[str, changes.Signature]:
        """Return what shows a change in each file that the decoder would load from the folder."""
        signatures = {name: changes.signature(self.path / name) for name in models.DECODER_FILES}
        return {name: signature for name, signature in signatures.items() if signature}

    def _checksums(self) -> list[int]:
        shapes = self._shapes.items()
        return [
            zlib.crc32(_floats(getattr(self, name), name, shape).data) for name, shape in shapes
        ]

    def _parameter(self, name: str) -> Float32:
        """Return a copy of one array of parameters, if its values are possible."""
        values = _floats(getattr(self, name), name, self._shapes[name]).copy()
        if not np.isfinite(values).all():
            raise InputError(f"{name} holds NaN or an infinite value")
        unsigned = np.diagonal(values, 0, 2, 3) if values.ndim == 4 else values
        if name != "means" and unsigned.min() < 0:
            raise InputError(f"{name} holds a negative value")
        return values


def built_in_folder() -> Path:
    import pocketsphinx

    return Path(pocketsphinx.get_model_path("en-us/en-us"))


def as_model(model: AcousticModel | Place) -> AcousticModel:
    """Return a model as it is, or load the one that is named."""
    return model if isinstance(model, AcousticModel) else AcousticModel.load(model)


def _floats(values: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Float32:
    """Return a caller's array as the kernels take it. None in `shape` allows any length."""
    try:
        array = np.ascontiguousarray(values, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if array.shape[1:] != shape[1:] or shape[0] not in (None, len(array)):
        wanted = ", ".join(str(length or "n") for length in shape)
        raise InputError(f"{name} must have the shape ({wanted}), not {array.shape}")
    return array


def _blocks(lengths: Iterable[int], n_axis: int) -> Iterator[tuple[slice, ...]]:
    """Yield the index of each stream in an array of Gaussians that has `n_axis` axes."""
    first = 0
    for length in lengths:
        yield (slice(None),) * 2 + (slice(first, first + length),) * (n_axis - 2)
        first += length


def _joined(streams: Streams) -> Floats:
    """Lay streams side by side. Full covariances become blocks on the diagonal."""
    lengths, n_axis = parameters.stream_lengths(streams), streams[0].ndim
    joined = np.zeros(streams[0].shape[:2] + (sum(lengths),) * (n_axis - 2), np.float32)
    for block, stream in zip(_blocks(lengths, n_axis), streams, strict=True):
        joined[block] = stream
    return joined


def _split(joined: Floats, lengths: Iterable[int]) -> Streams:
    return [joined[block] for block in _blocks(lengths, joined.ndim)]


def _feature_config(pairs: dict[str, str], path: Path, hmm: Hmm) -> FeatureConfig:
    config = FeatureConfig.from_feat_params(pairs, path)
    hmm.check_streams(config.vectors, path)
    if (normalisation := config.vectors.normalisation).cmn != "live":
        return config
    # A live mean only estimates the recording's own, and would tie each result to those before it.
    return config.with_vectors(normalisation=replace(normalisation, cmn="batch"))


def _read_fillers(path: Path) -> list[Entry]:
    listed = dictionary.read(path) if path.exists() else []
    names = {entry.word for entry in listed}
    return listed + [Entry(name, (SILENCE,), path, 1) for name in MARKERS if name not in names]
