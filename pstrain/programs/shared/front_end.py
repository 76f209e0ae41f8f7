"""The flags that decide how samples become cepstra."""

from collections.abc import Mapping
from pathlib import Path

from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import boolean, choice, count, index, integer, non_negative, number, text
from pstrain.cli.kinds import probability as fraction
from pstrain.errors import InputError
from pstrain.frontend.mel import WARP_TYPES
from pstrain.frontend.settings import TRANSFORMS, FrontEnd

FLAGS = (
    Flag("-samprate", non_negative, "16000", "Samples per second."),
    Flag("-frate", count, "100", "Frames per second."),
    Flag("-wlen", non_negative, "0.025625", "Length of a frame's Hamming window, in seconds."),
    Flag("-alpha", fraction, "0.97", "Pre-emphasis coefficient."),
    Flag(
        "-nfft",
        index,
        "512",
        "Size of the FFT, a power of two; 0 for the least that holds a frame. "
        "If it is not given, it grows to hold a longer frame.",
    ),
    Flag("-remove_dc", boolean, "no", "Subtract each frame's mean."),
    Flag("-dither", boolean, "no", "Add faint noise, which cures digital silence."),
    Flag("-seed", integer, "-1", "Seed of the dither. Every value gives repeatable output."),
    Flag("-nfilt", count, "40", "Number of mel filters."),
    Flag("-lowerf", non_negative, "133.33334", "Lower edge of the first filter, in hertz."),
    Flag("-upperf", non_negative, "6855.4976", "Upper edge of the last filter, in hertz."),
    Flag("-doublebw", boolean, "no", "Make each filter twice as wide."),
    Flag("-round_filters", boolean, "yes", "Move the filters' corners to the nearest FFT bins."),
    Flag("-unit_area", boolean, "yes", "Give the filters equal areas instead of equal heights."),
    Flag("-warp_type", choice(*WARP_TYPES), "inverse_linear", "Shape of the frequency warp."),
    Flag(
        "-warp_params",
        text,
        None,
        "The warp's numbers: A for f/A (inverse_linear); 'A B' for A*f+B (affine); "
        "'A F' for A*f up to F hertz (piecewise_linear).",
    ),
    Flag("-remove_noise", boolean, "yes", "Track steady noise and subtract it from the filters."),
    Flag("-transform", choice(*TRANSFORMS), "legacy", "Cosine transform that gives the cepstra."),
    Flag("-ncep", count, "13", "Number of cepstral coefficients, c0 included."),
    Flag("-lifter", index, "0", "Length of the sine lifter; 0 for none."),
    Flag("-logspec", boolean, "no", "Give the filters' log energies instead of cepstra."),
    Flag("-smoothspec", boolean, "no", "Give log energies rebuilt from -ncep cepstra."),
    Flag("-remove_silence", boolean, "no", "Leave out the frames of long pauses."),
    Flag("-vad_threshold", number, "3.0", "Log ratio of power to noise that counts as speech."),
    Flag("-vad_startspeech", index, "10", "Frames of speech in a row that end a pause."),
    Flag("-vad_prespeech", index, "20", "Frames kept from before the end of a pause."),
    Flag("-vad_postspeech", index, "50", "Frames without speech in a row that start a pause."),
)
_DECODER_DEFAULTS = {"-nfft": "0", "-remove_noise": "no"}  # where they are not sphinx_fe's


def front_end(args: Arguments) -> FrontEnd:
    values = {flag.name[1:]: args[flag.name[1:]] for flag in FLAGS}
    if not args.given("nfft"):
        del values["nfft"]
    return FrontEnd(**values)


def from_feat_params(pairs: Mapping[str, str], path: Path | None = None) -> FrontEnd:
    """Return the front end that PocketSphinx uses with these pairs, which came from `path`."""
    try:
        args = Arguments(FLAGS, _DECODER_DEFAULTS).overridden({**pairs, "-remove_silence": "no"})
        return front_end(args)
    except InputError as error:
        raise InputError(error.cause, path) from None
