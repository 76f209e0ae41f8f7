"""A model folder as users name it, with the front end and the dictionary that go with it."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.cli import Arguments
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats import arg_file, dictionary
from pstrain.formats.dictionary import Entry
from pstrain.formats.mdef import SILENCE
from pstrain.formats.transcript import MARKERS
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.settings import FrontEnd
from pstrain.hmm import model as models
from pstrain.hmm.model import Hmm, ModelFiles
from pstrain.programs.shared import features, front_end, model_folder
from pstrain.text.dictionaries import BUILT_IN, dictionary_entries, dictionary_path
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)

Place = str | os.PathLike[str]

DICTIONARY = "dictionary.dict"
_RECIPE_FEAT_PARAMS = {
    "-lowerf": "130",
    "-upperf": "6800",
    "-nfilt": "25",
    "-transform": "dct",
    "-lifter": "22",
    "-cmn": "batch",
}


@dataclass(frozen=True, eq=False)
class AcousticModel:
    path: Path
    model: Hmm
    feat_params: dict[str, str]
    front_end: FrontEnd
    features: VectorConfig
    fillers: list[Entry]
    dictionary: Path | None

    def words(self, spec: Place | None) -> list[Entry]:
        """Read the dictionary that `spec` names, by default the model's own."""
        if not (spec := spec or self.dictionary):
            raise UsageError(f"has no {DICTIONARY}; give --dictionary", self.path)
        return dictionary_entries(os.fspath(spec), self.model.mdef.phones)

    def lexicon(self, words: Iterable[Entry]) -> Lexicon:
        lexicon = Lexicon(words, self.fillers, self.model.mdef.phones)
        if lexicon.conflicts:
            log.warning("the first pronunciation is used: %s", some_of(lexicon.conflicts, 1))
        return lexicon


def load(spec: Place) -> AcousticModel:
    """Read a model folder of any type, or `en-us`, unless a model here has that name."""
    path = Path(spec)
    words = _if_present(path / DICTIONARY)
    if str(spec) == BUILT_IN and not (path / "mdef").exists():
        import pocketsphinx

        path, words = Path(pocketsphinx.get_model_path("en-us/en-us")), dictionary_path(BUILT_IN)
    if not (path / "mdef").is_file():
        raise InputError(f"is neither {BUILT_IN} nor a model folder, which has an mdef", path)
    codebook_map = _if_present(path / "senmgau")
    model = models.read(ModelFiles.in_folder(path), str(codebook_map) if codebook_map else None)
    pairs = _feat_params(path / "feat.params")
    return AcousticModel(
        path,
        model,
        pairs,
        front_end.from_feat_params(pairs, path / "feat.params"),
        _feature_settings(pairs, path, model),
        _fillers(path / "noisedict"),
        words,
    )


def _if_present(path: Path) -> Path | None:
    return path if path.is_file() else None


def _feat_params(path: Path) -> dict[str, str]:
    if path.exists():
        return arg_file.read(path)
    guess = " ".join(arg_file.as_text(_RECIPE_FEAT_PARAMS).split())
    log.warning("%s is missing, so the recipe's usual front end is assumed: %s", path, guess)
    return dict(_RECIPE_FEAT_PARAMS)


def _feature_settings(pairs: dict[str, str], folder: Path, model: Hmm) -> VectorConfig:
    own = {name: value for name, value in pairs.items() if name != "-lda"}
    if transform := _if_present(folder / "feature_transform"):
        own["-lda"] = str(transform)
    try:
        settings = features.feature_settings(Arguments(features.FLAGS, {}).overridden(own))
        model_folder.check_streams(model, settings)
    except InputError as error:
        raise InputError(error.cause, error.path or folder / "feat.params") from None
    if settings.normalisation.cmn != "live":
        return settings
    # A live mean only estimates the recording's own, and would tie each result to those before it.
    return replace(settings, normalisation=replace(settings.normalisation, cmn="batch"))


def _fillers(path: Path) -> list[Entry]:
    listed = dictionary.read(path) if path.exists() else []
    names = {entry.word for entry in listed}
    return listed + [Entry(name, (SILENCE,), path, 1) for name in MARKERS if name not in names]
