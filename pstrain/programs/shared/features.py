"""Flags that say where cepstra are, and how they become features."""

from pstrain import parallel
from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import boolean, choice, folder, index, list_of, number, path, text, whole
from pstrain.formats import parameters
from pstrain.frontend import feature_types
from pstrain.frontend.feature_store import CepstrumFiles
from pstrain.frontend.features import FeatureTransform, VectorConfig
from pstrain.frontend.normalisation import Normalisation

_CMN_SYNONYMS = {"current": "batch", "prior": "live"}

FLAGS = (
    Flag(
        "-feat",
        text,
        "1s_c_d_dd",
        f"Feature type: {', '.join(feature_types.NAMES)}, or WIDTHS:REACH to splice frames.",
    ),
    Flag("-ceplen", whole(1, 4096), "13", "Coefficients in a frame of cepstra."),
    Flag(
        "-cmn",
        choice("live", "batch", "none", *_CMN_SYNONYMS),
        "live",
        "Subtract the mean of earlier utterances (live, prior) or of this one (batch, current).",
    ),
    Flag("-cmninit", list_of(number), "40,3,-1", "The mean that -cmn live starts from."),
    Flag("-varnorm", boolean, "no", "Scale each utterance's cepstra to unit variance."),
    Flag("-agc", choice("none", "max", "emax", "noise"), "none", "Gain control for c0."),
    Flag("-agcthresh", number, "2.0", "How far above the least c0 -agc noise still sees noise."),
    Flag("-lda", path, None, "Transform to apply to the features."),
    Flag("-ldadim", index, "0", "Rows of the transform to use; 0 for all."),
    Flag("-svspec", text, None, "Split the features into streams, as in 0-12/13-25/26-38."),
)
FILE_FLAGS = (
    Flag("-cepdir", folder, None, "Folder of the cepstrum files."),
    Flag("-cepext", text, "mfc", "Their extension, without the dot."),
)


def canonical(value: str) -> str:
    return _CMN_SYNONYMS.get(value, value)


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
