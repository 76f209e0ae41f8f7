"""Flags that say where cepstra are, and how they become features."""

from pstrain import parallel
from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import folder, index, path, text
from pstrain.formats import parameters
from pstrain.frontend import feature_types
from pstrain.frontend.feature_store import CepstrumFiles
from pstrain.frontend.features import FeatureTransform, VectorConfig
from pstrain.frontend.normalisation import CMN_SYNONYMS, Normalisation
from pstrain.programs.shared.front_end import flag

FLAGS = (
    flag(
        "feat",
        f"Feature type: {', '.join(feature_types.NAMES)}, or WIDTHS:REACH to splice frames.",
    ),
    flag("ceplen", "Coefficients in a frame of cepstra."),
    flag(
        "cmn",
        "Subtract the mean of earlier utterances (live, prior) or of this one (batch, current).",
        default="live",
    ),
    flag("cmninit", "The mean that -cmn live starts from."),
    flag("varnorm", "Scale each utterance's cepstra to unit variance."),
    flag("agc", "Gain control for c0."),
    flag("agcthresh", "How far above the least c0 -agc noise still sees noise."),
    Flag("-lda", path, None, "Transform to apply to the features."),
    Flag("-ldadim", index, "0", "Rows of the transform to use; 0 for all."),
    flag("svspec", "Split the features into streams, as in 0-12/13-25/26-38."),
)
FILE_FLAGS = (
    Flag("-cepdir", folder, None, "Folder of the cepstrum files."),
    Flag("-cepext", text, "mfc", "Their extension, without the dot."),
)


def canonical(value: str) -> str:
    return CMN_SYNONYMS.get(value, value)


def feature_settings(args: Arguments) -> VectorConfig:
    return VectorConfig(
        args.feat,
        args.ceplen,
        Normalisation(canonical(args.cmn), args.cmninit, args.varnorm, args.agc, args.agcthresh),
        args.lda and FeatureTransform.of(parameters.read_transform(args.lda), args.ldadim),
        args.svspec or None,
    )


def cepstrum_files(args: Arguments) -> CepstrumFiles:
    suffix = f".{args.cepext.removeprefix('.')}" if args.cepext else ""
    return CepstrumFiles(args.cepdir and parallel.for_workers(args.cepdir), suffix)
