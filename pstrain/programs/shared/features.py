"""Flags that say where the cepstrum files are, and how cepstra become feature vectors."""

from pstrain import parallel
from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import folder, index, path, text
from pstrain.formats.model import parameters
from pstrain.frontend.feature_store import CepstrumFiles
from pstrain.frontend.features import FEATURE_TYPES, FeatureTransform, VectorConfig
from pstrain.frontend.normalisation import CMN_SYNONYMS, Normalisation
from pstrain.programs.shared.front_end import flag

FLAGS = (
    flag(
        "feat",
        f"Feature type: {', '.join(FEATURE_TYPES)}, or WIDTHS:REACH to splice frames.",
    ),
    flag("ceplen", "Coefficients in a frame of cepstra."),
    flag(
        "cmn",
        "Cepstral mean normalisation. Subtract the mean of earlier utterances (live, prior), or "
        "the mean of the current utterance (batch, current).",
        default="live",
    ),
    flag("cmninit", "The mean that -cmn live starts from."),
    flag("varnorm", "Scale each utterance's cepstra to unit variance."),
    flag("agc", "Automatic gain control, applied to c0."),
    flag(
        "agcthresh",
        "With -agc noise, a frame is noise if its c0 is within this distance of the lowest c0.",
    ),
    Flag("-lda", path, None, "Transform to apply to the features."),
    Flag("-ldadim", index, "0", "Number of rows of the -lda transform to use; 0 for all."),
    flag("svspec", "Split the features into streams, as in 0-12/13-25/26-38."),
)
FILE_FLAGS = (
    Flag("-cepdir", folder, None, "Folder of the cepstrum files."),
    Flag("-cepext", text, "mfc", "Extension of the cepstrum files, without the dot."),
)


def canonical(value: str) -> str:
    """Return the standard name of a -cmn value. For example, "current" becomes "batch".

    A value that has no other name is returned unchanged.
    """
    return CMN_SYNONYMS.get(value, value)


def feature_settings(args: Arguments) -> VectorConfig:
    """Return the settings, from the flags, for turning cepstra into feature vectors.

    If -lda names a feature transform, its file is read.
    """
    return VectorConfig(
        args.feat,
        args.ceplen,
        Normalisation(canonical(args.cmn), args.cmninit, args.varnorm, args.agc, args.agcthresh),
        args.lda and FeatureTransform.of(parameters.read_transform(args.lda), args.ldadim),
        args.svspec or None,
    )


def cepstrum_files(args: Arguments) -> CepstrumFiles:
    """Return the location of the cepstrum files, from -cepdir and -cepext."""
    suffix = f".{args.cepext.removeprefix('.')}" if args.cepext else ""
    return CepstrumFiles(args.cepdir and parallel.for_workers(args.cepdir), suffix)
