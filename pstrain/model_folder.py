"""The files in the folder of an `AcousticModel`: reading them, and writing them somewhere else."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pstrain.errors import InputError
from pstrain.formats.config import arg_file
from pstrain.formats.model import mdef, sendump
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry
from pstrain.formats.text.transcript import MARKERS
from pstrain.frontend import encoder
from pstrain.frontend.config import FeatureConfig, read_feat_params
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.hmm import model as models
from pstrain.hmm import probabilities
from pstrain.hmm.model import Hmm, ModelPaths
from pstrain.hmm.tempering import Tempering
from pstrain.storage import changes, drafts, files, ownership

# The names of files in a model's folder.
DICTIONARY = "dictionary.dict"
LANGUAGE = "language.txt"  # the code of the language in which numbers are read out
RECORD = ".saved.json"  # lists the files that `save` wrote, so that edits can be detected

_FOR_ONE_PHONE_SET = (models.MDEF, models.CODEBOOK_MAP)
_FIXED = (*_FOR_ONE_PHONE_SET, models.FILLERS, models.FEATURE_TRANSFORM, *encoder.FOLDER_FILES)
_CREDITS = ("README", "LICEN", "NOTICE", "COPYING")  # how the names of such files begin
_SENDUMP_FLOOR = 1e-5  # the floor on mixture weights, which is the default of mk_s2sendump


@dataclass(frozen=True)
class ModelFolder:
    """A model's folder, as it was when the model was loaded."""

    path: Path
    signatures: Mapping[str, changes.Signature]  # of the files that PocketSphinx would load
    # The files that are saved unchanged. They are read early, in case the folder changes later.
    fixed_files: Mapping[str, bytes]
    stated_feat_params: Mapping[str, str]
    feat_params: Mapping[str, str]  # with the assumed values for those that are not stated
    has_other_phones: bool = False  # whether the model now has other phones than the folder's

    @classmethod
    def read(cls, path: Path, assumed: Mapping[str, str]) -> Self:
        """Read the folder `path`. `assumed` has settings for those that its feat.params lacks."""
        present = _signatures(path)
        if encoder.FILE in present and models.FEAT_PARAMS not in present:
            cause = "is missing; a model with an encoder cannot work without it"
            raise InputError(cause, path / models.FEAT_PARAMS)
        fixed_files = {name: (path / name).read_bytes() for name in _FIXED if name in present}
        stated = read_feat_params(path)
        return cls(path, present, fixed_files, stated, {**assumed, **stated})

    def read_hmm(self) -> tuple[Hmm, Tempering | None]:
        """Return the parameters as they are stored, and how they are tempered."""
        has_map = models.CODEBOOK_MAP in self.signatures
        ts2cb = str(self.path / models.CODEBOOK_MAP) if has_map else None
        return models.read_as_stored(ModelPaths.in_folder(self.path), ts2cb)

    def read_language(self) -> str | None:
        path = self.path / LANGUAGE
        return files.read_text(path).strip() if path.is_file() else None

    def read_fillers(self) -> list[Entry]:
        """Read any filler dictionary, and add those of <s>, </s> and <sil> that it lacks."""
        path = self.path / models.FILLERS
        listed = dictionary.read(path) if path.exists() else []
        names = {entry.word for entry in listed}
        return listed + [Entry(name, (SILENCE,), path, 1) for name in MARKERS if name not in names]

    def read_feature_config(self, hmm: Hmm) -> FeatureConfig:
        """Return the feature settings, or raise InputError if their streams do not fit `hmm`."""
        path = self.path / models.FEAT_PARAMS
        config = FeatureConfig.from_feat_params(self.feat_params, path)
        hmm.check_streams(config.vectors, path)
        normalisation = config.vectors.normalisation
        if normalisation.cmn != "live":
            return config
        # Live CMN only estimates a recording's cepstral mean, and would make each result depend on
        # the recordings before it. Use the exact mean instead.
        return config.with_vectors(normalisation=replace(normalisation, cmn="batch"))

    def read_decoder_settings(self, config: FeatureConfig) -> dict[str, str]:
        """Return the decoder's settings for a model with an encoder, from its decoder.params."""
        if not isinstance(config.front_end, EncoderFrontEnd):
            return {}
        path = self.path / encoder.DECODER_PARAMS
        stated = arg_file.read(path) if path.exists() else {}
        if not stated:
            fault = "is empty" if path.exists() else "is missing"
            raise InputError(f"{fault}; a model with an encoder decodes badly without it", path)
        pairs = stated | config.decoder_params()
        return {flag.removeprefix("-"): value for flag, value in pairs.items()}

    def for_other_phones(self) -> Self:
        """Return a copy for a model that has a model definition of its own."""
        fixed = self.fixed_files
        kept = {name: fixed[name] for name in fixed if name not in _FOR_ONE_PHONE_SET}
        return replace(self, fixed_files=kept, has_other_phones=True)

    def is_intact(self) -> bool:
        """Return whether PocketSphinx would still load from the folder what was read from it."""
        present = _signatures(self.path)
        is_complete = models.FEAT_PARAMS in present and self.feat_params == self.stated_feat_params
        return is_complete and present == self.signatures

    def write(
        self,
        target: Path,
        stored: Hmm,
        tempering: Tempering | None,
        front_end: AnyFrontEnd,
        fillers: Sequence[Entry],
    ) -> None:
        """Write the files that the decoder needs into `target`, with the parameters `stored`."""
        paths = ModelPaths.at(target, target / models.MDEF)
        models.write_parameters(paths, stored, tempering)
        if models.SENDUMP in self.signatures:  # the decoder prefers it to mixture_weights
            weights = probabilities.weights(stored.mixw, _SENDUMP_FLOOR)
            sendump.write(target / models.SENDUMP, weights)
        pairs = self.feat_params
        if not isinstance(front_end, EncoderFrontEnd):
            pairs = front_end.without_usual_rate(pairs)
        arg_file.write(target / models.FEAT_PARAMS, pairs)
        dictionary.write(target / models.FILLERS, fillers)
        if self.has_other_phones:
            mdef.write(paths.mdef, stored.mdef)
        for name, data in self.fixed_files.items():
            files.write_bytes(target / name, data)

    def save(
        self, target: Path, write: Callable[[Path], None], own_dictionary: Path | None
    ) -> None:
        """Put a model in the folder `target`, with copies of this folder's other files.

        `write` writes the decoder's files into the folder that it is given.
        """
        if target.exists() and not target.is_dir():
            raise InputError("is a file; name a folder for the model", target)
        with drafts.folder_in(target) as draft, files.blaming(target, draft):
            write(draft)
            if target.resolve() != self.path.resolve():
                for name, path in self._other_files(own_dictionary).items():
                    shutil.copyfile(path, draft / name)
            new = drafts.moving(draft, target)
            # Move away any files of an older model, which the decoder would load with this one.
            stale = [target / name for name in models.DECODER_FILES if target / name not in new]
            ownership.Ledger(target / RECORD).publish(new, stale, force=True)
            ownership.back_up([path for path in stale if path.is_file()])

    def _other_files(self, own_dictionary: Path | None) -> dict[str, Path]:
        """Return the files that `save` copies unchanged, such as the dictionary or a licence.

        The result maps each file's name in the saved folder to its present path.
        """
        beside = (path for path in self.path.glob("[!.]*") if path.suffix != ".bak")
        paths = {p.name: p for p in beside if p.is_file() and p.name not in models.DECODER_FILES}
        if self.has_other_phones:  # the files of words would not fit them
            paths = {name: paths[name] for name in paths if name.upper().startswith(_CREDITS)}
        return paths | ({DICTIONARY: own_dictionary} if own_dictionary else {})


def _signatures(folder: Path) -> dict[str, changes.Signature]:
    """Return the size, times and inode of each model file that PocketSphinx would load."""
    signatures = {name: changes.signature(folder / name) for name in models.DECODER_FILES}
    return {name: signature for name, signature in signatures.items() if signature}
