"""Flags of the front end, which turns audio samples into cepstra."""

from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import as_text, path, text
from pstrain.errors import UsageError
from pstrain.frontend import config
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.settings import USUAL_FFT_SIZE, AnyFrontEnd, FrontEnd


def flag(name: str, help: str, default: object = None) -> Flag:
    """Define the command-line flag for the front-end setting `name`, such as "samprate".

    The flag's default is `default`, or the setting's usual default if that is None.
    """
    value = config.default_of(name) if default is None else default
    # SphinxTrain's help shows a default as 2.0, which as_text would shorten to 2.
    text = repr(value) if isinstance(value, float) else as_text(value)
    return Flag(f"-{name}", config.KINDS[name], None if value is None else text, help)


_CEPSTRUM_FLAGS = (
    flag("samprate", "Samples per second."),
    flag("frate", "Frames per second."),
    flag("wlen", "Length of a frame's Hamming window, in seconds."),
    flag("alpha", "Pre-emphasis coefficient."),
    flag(
        "nfft",
        "Size of the FFT, a power of two; 0 for the smallest that holds a frame. If this flag is "
        "not given, the default size is increased when a frame is longer.",
        default=USUAL_FFT_SIZE,
    ),
    flag("remove_dc", "Subtract each frame's mean."),
    flag("dither", "Add faint noise, so that no frame is exactly zero."),
    flag("seed", "Seed of the dither. Every value gives repeatable output."),
    flag("nfilt", "Number of mel filters."),
    flag("lowerf", "Lower edge of the first filter, in hertz."),
    flag("upperf", "Upper edge of the last filter, in hertz."),
    flag("doublebw", "Make each filter twice as wide."),
    flag("round_filters", "Move the filters' corners to the nearest FFT bins."),
    flag("unit_area", "Give the filters equal areas instead of equal heights."),
    flag("warp_type", "Shape of the frequency warp."),
    flag(
        "warp_params",
        "Parameters of the frequency warp: A for f/A (inverse_linear); 'A B' for A*f+B (affine); "
        "'A F' for A*f up to F hertz (piecewise_linear).",
    ),
    flag("remove_noise", "Estimate steady noise, and subtract it from the filter energies."),
    flag("transform", "Cosine transform that gives the cepstra."),
    flag("ncep", "Number of cepstral coefficients, c0 included."),
    flag("lifter", "Length of the sine lifter; 0 for none."),
    flag("logspec", "Give the filters' log energies instead of cepstra."),
    flag("smoothspec", "Give log energies rebuilt from -ncep cepstra."),
    flag("remove_silence", "Leave out the frames of long pauses."),
    flag("vad_threshold", "Log ratio of power to noise that counts as speech."),
    flag("vad_startspeech", "Number of consecutive speech frames that end a pause."),
    flag("vad_prespeech", "Number of frames to keep before speech starts."),
    flag("vad_postspeech", "Number of consecutive non-speech frames that start a pause."),
)
FLAGS = (
    *_CEPSTRUM_FLAGS,
    Flag("-encoder", path, None, "ONNX file of an encoder, whose frames replace the cepstra."),
    Flag("-encoder_checksum", text, None, "Checksum that -encoder must have, as in feat.params."),
)


def front_end(args: Arguments) -> AnyFrontEnd:
    """Return the front-end settings that the flags give."""
    values = {flag.name[1:]: args[flag.name[1:]] for flag in _CEPSTRUM_FLAGS}
    if args.encoder:
        encoder = EncoderFrontEnd.read(args.encoder, args.encoder_checksum)
        for name, value in values.items():
            if args.given(name) and value != getattr(encoder, name, None):
                raise UsageError(f"-{name} {as_text(value)} does not apply to {args.encoder}")
        return encoder
    if not args.given("nfft"):
        del values["nfft"]  # FrontEnd then chooses a size that holds a frame
    return FrontEnd(**values)
