"""`AcousticModel`, the class through which Python code loads, inspects, uses and saves a model."""

import copy
import logging
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pstrain.alignment.text_aligner import TextAligner
from pstrain.alignment.texts import checked_text, report_untrained
from pstrain.arrays import Float32
from pstrain.calls import public
from pstrain.corpus.samples import from_array
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.model import parameters
from pstrain.formats.text.dictionary import Entry
from pstrain.frontend import remembered
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.recording import Recording
from pstrain.hmm import garbage, untrained
from pstrain.hmm import model as models
from pstrain.hmm.model import Hmm
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.tempering import Tempering
from pstrain.model_folder import DICTIONARY, ModelFolder
from pstrain.storage import changes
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
from pstrain.text.phones import mapping
from pstrain.timings.timed_text import TimedUtterance

log = logging.getLogger(__name__)

_TEMPERED = ("variances", "mixture_weights")  # the arrays that tempering changes


class AcousticModel:
    """A continuous, PTM or semi-continuous model. Get one with `AcousticModel.load`.

    The four arrays of parameters can be changed in place, or replaced by others of the same
    shape. Every later call uses the new values, and only `save` writes them.

    Attributes:
        means: (codebook, density, dimension), with the streams side by side as in `features`.
        variances: The same shape, or (codebook, density, dimension, dimension) if they are full.
        mixture_weights: (senone, stream, density). Model files hold counts, so a row need not sum
            to 1: it is normalised when it is used.
        transition_matrices: (matrix, state, state + 1), where the last column is the exit from
            the phone. These are counts too.
        config: The settings that turn samples into feature vectors.
        front_end: The part of `config` that turns samples into cepstra, or an encoder's frames.
        decoder_settings: The settings with which PocketSphinx decodes an encoder's frames, such as
            {"lw": "16"}. It is empty for an ordinary model.
        mdef: The model definition, which gives the senones of each triphone.
        path: The folder that the model was read from.
        dictionary: The path of the model's pronunciation dictionary, or None.
        language: The language in which numbers were converted to words in training, or None.
        is_mapped: Whether its phones began as copies of the phones of another language.
        fillers: The entries of the model's dictionary of silences and noises.
    """

    def __init__(
        self, path: Path, own_dictionary: Path | None, assumed: Mapping[str, str] | None = None
    ) -> None:
        """Read the model in the folder `path`. Most callers should use `load` instead.

        `own_dictionary` is the model's default dictionary. `assumed` gives feature settings to use
        where the model's feat.params does not state them.
        """
        self.path = path.absolute()
        self.dictionary = own_dictionary and own_dictionary.absolute()
        self.is_mapped = (path / mapping.FILE).is_file()
        folder = ModelFolder.read(path, assumed or {})
        # Errors in reading name the folder as the caller did. Later, the caller may be elsewhere.
        self._folder = replace(folder, path=self.path)
        self.language = folder.read_language()
        loaded, how = folder.read_hmm()
        self._loaded = loaded
        self.mdef = loaded.mdef
        self.fillers = folder.read_fillers()
        self.config = folder.read_feature_config(loaded)
        self.front_end = self.config.front_end
        self.decoder_settings = folder.read_decoder_settings(self.config)
        self._take(loaded, how)
        self._loaded_checksums = self._checksums()
        self._scorer: tuple[list[int], Scorer] | None = None
        self._stored_scorer: tuple[list[int], Scorer] | None = None
        self._last_lexicon: tuple[object, Lexicon] | None = None

    @classmethod
    @public
    def load(cls, folder: Place) -> "AcousticModel":
        """Read the model in `folder`.

        The name "en-us" means PocketSphinx's US English model, unless the current folder has a
        model with that name.
        """
        path = Path(folder)
        if str(folder) == BUILT_IN and not (path / models.MDEF).exists():
            return cls(built_in_folder(), dictionary_path(BUILT_IN))
        if not (path / models.MDEF).is_file():
            cause = f"is neither {BUILT_IN} nor a model folder, which has an mdef"
            inside = sorted(mdef.parent for mdef in path.glob(f"*/{models.MDEF}"))
            if inside:  # for example, the user named a project
                cause += f"; there is a model in {some_of(inside)}"
            raise InputError(cause, path)
        return cls(path, path / DICTIONARY if (path / DICTIONARY).is_file() else None)

    def __repr__(self) -> str:
        hmm = self._loaded
        streams = "+".join(map(str, self.stream_lengths))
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
    def encoder(self) -> EncoderFrontEnd | None:
        """The model's front end if that is a pretrained encoder, or None for an ordinary model."""
        return self.front_end if isinstance(self.front_end, EncoderFrontEnd) else None

    @property
    def phones(self) -> tuple[str, ...]:
        """The names of the base phones, fillers included."""
        return self.mdef.phones

    @property
    def untrained_phones(self) -> frozenset[str]:
        """The phones that the training speech lacked. The model cannot recognise them."""
        return untrained.phones(self.mdef, self._parameter("transition_matrices"))

    @property
    def stream_lengths(self) -> tuple[int, ...]:
        """The number of dimensions in each feature stream."""
        return self._loaded.lengths

    def suits(self, entries: Sequence[Entry], share: float = 0.99) -> bool:
        """Return whether the model's phone set fits a dictionary, given as a list of entries.

        It fits if at least the fraction `share` of the entries use only phones that the model has.
        """
        phones = frozenset(self.phones)
        n_usable = sum(phones.issuperset(entry.phones) for entry in entries)
        return n_usable >= share * len(entries) > 0

    @public
    def entries(self, dictionary: Dictionaries | None = None) -> list[Entry]:
        """Return the entries of one or more dictionaries, by default the model's own.

        Each dictionary is a file, or "en-us" for PocketSphinx's US English dictionary.
        """
        names = names_of(dictionary) or names_of(self.dictionary)
        if not names:
            raise UsageError(f"has no {DICTIONARY}; give --dictionary", self.path)
        return all_entries(names, self.phones)

    @public
    def lexicon(
        self, dictionary: Dictionaries | None = None, language: str | None = None
    ) -> Lexicon:
        """Return a Lexicon of the words in `dictionary`, together with the model's fillers.

        The default dictionary is the model's own. `language` is the language in which numbers in a
        text are converted to words. Its default is the language that was named when the model was
        trained.
        """
        names = names_of(dictionary)
        language = language_of(language or self.language, names)
        lexicon = Lexicon(self.entries(names), self.fillers, self.phones, language, rules_of(names))
        lexicon.untrained_phones = self.untrained_phones
        if lexicon.conflicts:
            log.warning("the first pronunciation is used: %s", some_of(lexicon.conflicts, 1))
        return lexicon

    def cached_lexicon(
        self, dictionary: Dictionaries | None = None, language: str | None = None
    ) -> Lexicon:
        """Return the same as `lexicon`, but read the files only if they differ from last time.

        Each call gives a new copy, so that words which are guessed for one text affect no other.
        """
        names = names_of(dictionary) or names_of(self.dictionary)
        signatures = [changes.signature(dictionary_path(name)) for name in names]
        key = names, signatures, language or self.language, self.phones, self.untrained_phones
        last = self._last_lexicon
        if not last or last[0] != key:
            last = self._last_lexicon = key, self.lexicon(dictionary, language)
        return last[1].copy()

    def features(self, samples: ArrayLike, sample_rate: float) -> Float32:
        """Return the feature vectors of one utterance, as an array of shape (frame, dimension).

        `samples` has the shape (n,) or (n, channel). It holds 16-bit or 32-bit integers, or floats
        in the range of -1 to 1, or floats in the range of 16-bit integers. Channels are averaged.
        Audio with a higher sample rate than the model's is resampled. Cepstral mean normalisation
        uses the mean of this utterance, even if the model's settings ask for a running estimate
        ("live" CMN).
        """
        return self.config.compute(from_array(samples, sample_rate, self.front_end.samprate))

    def log_likelihoods(self, frames: ArrayLike) -> Float32:
        """Return the natural log likelihood of each frame under each senone: (frame, senone).

        `frames` has the shape (frame, dimension), as the method `features` returns. All the
        Gaussians of a mixture are used, and not only the best few. As in PocketSphinx, variances
        are floored at 1e-4 and mixture weights at 1e-7.
        """
        values = _floats(frames, "frames", (None, sum(self.stream_lengths)))
        if not np.isfinite(values).all():
            raise InputError("frames holds NaN or an infinite value")
        # The kernel evaluates a codebook once for neighbouring senones that share it.
        order = np.argsort(self._loaded.codebooks, kind="stable").astype(np.int32)
        checksums = self._checksums()
        if not self._stored_scorer or self._stored_scorer[0] != checksums:
            self._stored_scorer = checksums, Scorer(self._stored_hmm(), Scoring())
        return self._stored_scorer[1].log_likelihoods(values, order).take(np.argsort(order), axis=1)

    def align(
        self,
        samples: ArrayLike,
        sample_rate: float,
        text: str,
        dictionary: Dictionaries | Lexicon | None = None,
    ) -> TimedUtterance:
        """Return the times of the words and phones of one utterance, as `pstrain.align` would.

        `samples` is the audio, in any form that the method `features` accepts. `text` is the
        transcript, as ordinary text. A word that is not found in the audio has no times.

        The default `dictionary` is the model's own. The model keeps the last dictionary that it
        read. To change between several, call the method `lexicon` once for each, and pass its
        result as `dictionary`. That object also remembers the pronunciations that were guessed.
        """
        if not isinstance(text, str):
            raise InputError(f"text must be a string, not {type(text).__name__}")
        lexicon = dictionary if isinstance(dictionary, Lexicon) else self.cached_lexicon(dictionary)
        rate = self.front_end.samprate
        aligner = self.text_aligner(lexicon)
        sound = Recording.of_samples(from_array(samples, sample_rate, rate), rate)
        oov.complete(lexicon, [text])
        searched = checked_text(Utterance("", None, text), lexicon, allows_garbage=True)
        report_untrained([searched], lexicon)
        placement = aligner.place(sound, searched)
        aligner.refine([placement])
        return placement.timed("")

    def text_aligner(self, lexicon: Lexicon) -> TextAligner:
        """Return the aligner that `align` uses, with the current parameters."""
        is_mapped = self.is_mapped
        return TextAligner(
            self.scorer(), self.config, lexicon, is_mapped=is_mapped, trusts_short_texts=is_mapped
        )

    def hmm(self) -> Hmm:
        """Check the model's parameters, and return a copy of them as an `Hmm` object.

        An `Hmm` is the form that pstrain's algorithms use. It has separate means and variances for
        each feature stream. If the model is tempered for the decoder, that is undone.
        """
        return self._stored_hmm().untempered(self._tempering())

    @property
    def decoder_scale(self) -> float:
        """How many times larger the decoder's log likelihoods are than those of `scorer`."""
        how = self._tempering()
        return self.scorer().scoring.temperature / (how.temperature if how else 1)

    def _tempering(self) -> Tempering | None:
        """Return how the arrays are tempered. A caller's own values are used as they are."""
        how, checksums = self._taken_tempering
        return how if how and self._checksums(_TEMPERED) == checksums else None

    def _stored_hmm(self) -> Hmm:
        """Check the model's arrays, and return a copy of them as the decoder would get them."""
        means, variances, mixw, tmat = map(self._parameter, models.PARAMETERS)
        if np.tril(tmat, -1).any():
            raise InputError("transition_matrices has a transition that leads backward")
        lengths = self.stream_lengths
        return Hmm(
            self.mdef,
            parameters.split_streams(means, lengths),
            parameters.split_streams(variances, lengths),
            mixw,
            tmat,
            self._loaded.codebooks,
        )

    def with_hmm(self, hmm: Hmm) -> "AcousticModel":
        """Return a copy of this model that has the parameters of `hmm`.

        Those parameters must have the same shapes as this model's, unless `hmm` has a model
        definition of its own, with other phones. The copy then has no dictionary and no language.
        """
        model = copy.copy(self)
        how = self._tempering()
        model._take(hmm.tempered(how), how)
        if hmm.mdef is not self.mdef:
            model._loaded = hmm
            model.mdef = hmm.mdef
            model.is_mapped = True
            model.dictionary = model.language = None
            model._folder = self._folder.for_other_phones()
        return model

    def remembering_frames(self) -> "AcousticModel":
        """Return a copy of this model whose encoder runs only once on the same samples.

        The frames stay in a temporary file while the copy exists. An ordinary model returns itself.
        """
        if not self.encoder:
            return self
        model = copy.copy(self)
        model.front_end = remembered.remembering(self.encoder)
        model.config = replace(self.config, front_end=model.front_end)
        return model

    def _take(self, hmm: Hmm, how: Tempering | None) -> None:
        """Copy the parameters of `hmm` into this model. `how` says how they have been tempered."""
        self.means = parameters.joined_streams(hmm.means)
        self.variances = parameters.joined_streams(hmm.variances)
        self.mixture_weights = hmm.mixw.copy()
        self.transition_matrices = hmm.tmat.copy()
        self._shapes = {name: getattr(self, name).shape for name in models.PARAMETERS}
        self._taken_tempering = how, self._checksums(_TEMPERED)

    def scorer(self) -> Scorer:
        """Return a `Scorer`, which computes senone likelihoods with the current parameters.

        With an encoder, they are tempered to the scale of an ordinary model's. The same object is
        returned until the parameters change.
        """
        checksums = self._checksums()
        if not self._scorer or self._scorer[0] != checksums:
            self._scorer = checksums, self._new_scorer(self.hmm())
        return self._scorer[1]

    def _new_scorer(self, hmm: Hmm) -> Scorer:
        return garbage.tempered(hmm) if self.encoder else Scorer(hmm, Scoring())

    @public
    def save(self, folder: Place) -> None:
        """Write the model to a folder that PocketSphinx and `load` can read.

        The dictionary and any other files in the original folder are copied too. Either all the
        files are written, or none is. An existing file is kept as NAME.bak, unless an earlier
        `save` wrote it and it has not been edited.
        """
        self._folder.save(Path(folder), self._write, self.dictionary)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """Yield a folder that holds the current parameters, for PocketSphinx to load.

        This is the model's own folder if nothing has changed since loading, and otherwise a
        temporary one.
        """
        if self._folder.is_intact() and self._checksums() == self._loaded_checksums:
            yield self.path
            return
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            self._write(Path(folder))
            yield Path(folder)

    def _write(self, folder: Path) -> None:
        """Write the files that the decoder needs into `folder`."""
        stored = self._stored_hmm()
        self._folder.write(folder, stored, self._tempering(), self.front_end, self.fillers)

    def _checksums(self, names: Iterable[str] = models.PARAMETERS) -> list[int]:
        """Return a checksum of each parameter array, to detect whether a caller has changed it."""
        arrays = (_floats(getattr(self, name), name, self._shapes[name]) for name in names)
        return [zlib.crc32(array.data) for array in arrays]

    def _parameter(self, name: str) -> Float32:
        """Return a copy of the parameter array `name`, such as "means".

        Raise InputError if it has an impossible value, such as NaN or a negative variance.
        """
        values = _floats(getattr(self, name), name, self._shapes[name]).copy()
        if not np.isfinite(values).all():
            raise InputError(f"{name} holds NaN or an infinite value")
        # In a full covariance matrix, only the diagonal must not be negative.
        unsigned = np.diagonal(values, 0, 2, 3) if values.ndim == 4 else values
        if name != "means" and unsigned.min() < 0:
            raise InputError(f"{name} holds a negative value")
        return values


def built_in_folder() -> Path:
    """Return the folder of the en-us model that comes with PocketSphinx."""
    import pocketsphinx

    return Path(pocketsphinx.get_model_path("en-us/en-us"))


def as_model(model: AcousticModel | Place) -> AcousticModel:
    """Return `model` if it is an AcousticModel, and otherwise load it from the folder it names."""
    return model if isinstance(model, AcousticModel) else AcousticModel.load(model)


def _floats(values: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Float32:
    """Return a caller's array as contiguous float32, or raise InputError about the array `name`.

    The array must have the given `shape`, whose first item may be None to allow any length.
    """
    try:
        array = np.ascontiguousarray(values, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if array.shape[1:] != shape[1:] or shape[0] not in (None, len(array)):
        wanted = ", ".join(str(length or "n") for length in shape)
        raise InputError(f"{name} must have the shape ({wanted}), not {array.shape}")
    return array
