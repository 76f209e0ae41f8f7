"""Compute mel-frequency cepstra from recordings.

Convert one file (-i, -o), or each name in a control file (-c), from DI/NAME.EI to
DO/NAME.EO. Recordings may be WAV, NIST SPHERE, FLAC, Ogg, MP3, AAC, WebM or video, at any
sample width, or raw 16-bit samples. With no format flag, a file is raw only if neither its
first bytes nor its extension name a format.

If some files cannot be used, the others are still converted. An error then reports the failures.

Example:
  sphinx_fe -c etc/an4_train.fileids -di wav -ei wav -do feat -eo mfc -mswav yes \\
      -nfilt 25 -lowerf 130 -upperf 6800 -transform dct -lifter 22
"""

import logging
from pathlib import Path

from pstrain import parallel
from pstrain.cli import NO_EFFECT, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, choice, count, folder, index, output, path, real, text
from pstrain.errors import Kind, UsageError
from pstrain.formats.config import arg_file
from pstrain.formats.text import control
from pstrain.frontend import batch, config
from pstrain.frontend.augmentation import Degradation
from pstrain.frontend.batch import ConversionJob
from pstrain.frontend.conversion import Conversion, Reading
from pstrain.frontend.index import FeatureSummary
from pstrain.programs.shared import front_end, parts
from pstrain.reporting.faults import UnusableAudioError
from pstrain.storage import files, same_files

log = logging.getLogger(__name__)

# The advice that is added to the error message for each kind of unusable audio.
_REMEDIES = {
    Kind.LOW_RATE: "-resample any converts lower rates",
    Kind.HIGH_RATE: "-resample down converts higher rates",
    Kind.CHANNELS: "give -mixdown yes, or pick one with -whichchan",
    Kind.AUDIO_FORMAT: "-sox yes, in place of -mswav or -nist, reads any format that has a header",
}
_ENDIAN = choice("little", "big")
FLAGS = (
    Flag("-i", path, None, "One file to convert."),
    Flag("-o", path, None, "File to write for -i."),
    Flag("-c", path, None, "Control file of names to convert. Frame ranges in it are ignored."),
    Flag("-di", folder, None, "Folder of the inputs named in -c."),
    Flag("-ei", text, None, "Extension of the inputs, without the dot."),
    Flag(
        "-do", folder, None, "Folder for the outputs. A name in -c may not lead out of this folder."
    ),
    Flag("-eo", text, None, "Extension of the outputs, without the dot."),
    Flag("-build_outdirs", boolean, "yes", "Make the folders that the outputs need."),
    *parts.flags(nskip="0", runlen="-1", part="0"),
    parts.THREADS,
    Flag(
        "-argfile", path, None, "File of flags, such as feat.params. It overrides the command line."
    ),
    Flag(
        "-index",
        output,
        None,
        "File in which to record the conversions. A recording is then converted only if its "
        "audio, output or settings have changed since the last run. If a conversion fails, its "
        "old output is removed.",
    ),
    Flag("-mswav", boolean, "no", "The inputs must be WAV files."),
    Flag("-nist", boolean, "no", "The inputs must be NIST SPHERE files."),
    Flag("-sph2pipe", boolean, "no", "The same as -nist; no other program is started."),
    Flag("-raw", boolean, "no", "The inputs are 16-bit samples with no header."),
    Flag(
        "-sox",
        boolean,
        "no",
        "The inputs may be in any format that has a header; no other program is started. This "
        "changes the defaults to -mixdown yes and -resample down.",
    ),
    Flag("-input_endian", _ENDIAN, "little", "Byte order of raw samples."),
    Flag("-nchans", count, "1", "Number of channels in the inputs."),
    Flag("-whichchan", index, "0", "Channel to use, from 1; 0 for the mean of -nchans channels."),
    Flag("-mixdown", boolean, "no", "Take the mean of the channels, however many there are."),
    Flag(
        "-resample",
        choice("no", "down", "any"),
        "no",
        "Convert other sample rates to -samprate: down converts only higher rates, and any also "
        "converts lower rates.",
    ),
    Flag(
        "-speed",
        real(0.5, 2),
        "1",
        "Speed perturbation: play the audio this many times as fast, by resampling.",
    ),
    Flag(
        "-degrade",
        index,
        "0",
        "If not 0, add reverberation, noise and clipping, with this number as the random seed.",
    ),
    Flag(
        "-noisedir", folder, None, "Recordings of noise for -degrade, in place of synthetic ones."
    ),
    Flag(
        "-roomdir", folder, None, "Room impulse responses for -degrade, in place of synthetic ones."
    ),
    Flag(
        "-zeros",
        choice("keep", "skip", "trim"),
        "keep",
        "How to treat runs of samples that are exactly zero. With skip, their frames are written, "
        "but do not affect other frames. trim does the same, and also drops such frames at the "
        "start and the end. With -dither yes, there are no such runs.",
    ),
    *front_end.FLAGS,
    Flag("-spec2cep", boolean, "no", "Turn files of log energies into cepstra, with no lifter."),
    Flag("-cep2spec", boolean, "no", "Turn files of dct cepstra with no lifter into log energies."),
    Flag("-ofmt", choice("sphinx", "text", "htk"), "sphinx", "Format of the outputs."),
    Flag("-verbose", boolean, "no", "List the inputs and outputs, and every file that fails."),
    Flag("-mach_endian", _ENDIAN, "little", "Byte order of this machine.", NO_EFFECT),
    Flag("-blocksize", count, "2048", "Samples to read at a time.", NO_EFFECT),
)


def run(args: Arguments) -> FeatureSummary:
    """Compute and write the features of the input files, and return a summary of the work."""
    if args.argfile:
        args = args.overridden(config.as_flags(arg_file.read(args.argfile), args.argfile))
    if args.spec2cep and args.cep2spec:
        raise UsageError("-spec2cep and -cep2spec are opposites; give one")
    if args.spec2cep:
        source = "spectra"
    elif args.cep2spec:
        source = "cepstra"
    else:
        source = "audio"
    if args.encoder and source != "audio":
        raise UsageError("-encoder needs audio")
    settings = front_end.front_end(args)
    if (args.noisedir or args.roomdir) and not args.degrade:
        raise UsageError("-noisedir and -roomdir need -degrade")
    if args.degrade and source != "audio":
        raise UsageError("-degrade needs audio")
    degradation = None
    if args.degrade:
        degradation = Degradation.of(args.degrade, args.noisedir, args.roomdir)
    conversion = Conversion(settings, _reading(args), source, args.ofmt, args.zeros, degradation)
    jobs = _listed_jobs(args) if args.c else _single_job(args)
    if jobs and same_files.is_same(Path(jobs[0].source), Path(jobs[0].target)):
        raise UsageError(f"the output would replace the input, {jobs[0].source}")
    if args.build_outdirs:
        for parent in {job.target[: job.target.rfind("/") + 1] for job in jobs}:
            Path(parent).mkdir(parents=True, exist_ok=True)
    if args.verbose:
        for job in jobs:
            log.info("Converting %s to %s", job.source, job.target)
    try:
        return batch.convert(jobs, conversion, parts.n_threads(args, args.npart), args.index)
    except UnusableAudioError as error:
        if args.verbose:
            for fault in error.faults:
                log.info("%s", fault)
        raise error.advising(_REMEDIES) from None


def _reading(args: Arguments) -> Reading:
    """Return the settings for reading audio: its format, channels, resampling and speed."""
    asked = {"WAV": args.mswav, "NIST": args.nist or args.sph2pipe, "RAW": args.raw}
    formats = [name for name, is_asked in asked.items() if is_asked]
    if len(formats) > 1:
        raise UsageError("give only one of -mswav, -nist and -raw")
    if args.sox:
        formats = formats or ["ANY"]
        args = args.completed({"-mixdown": "yes", "-resample": "down"})
    return Reading(
        formats[0] if formats else None,
        args.input_endian,
        args.nchans,
        args.whichchan,
        args.mixdown,
        args.resample,
        args.speed,
    )


def _single_job(args: Arguments) -> list[ConversionJob]:
    args.require("i", "o", purpose="unless -c is")
    return [ConversionJob(str(args.i), str(args.i), str(args.o))]


def _listed_jobs(args: Arguments) -> list[ConversionJob]:
    """Return the input and output paths of the files to convert, from the control file -c.

    The flags -part, -npart, -nskip and -runlen may select only some of its lines.
    """
    entries = control.read(args.c)
    selection = parts.selection(args)
    if args.npart:  # unlike bw, sphinx_fe ignores -nskip and -runlen when -npart is given
        selection = selection._replace(n_skip=0, run_length=-1)
    names = [entries[number].name for number in selection.of(len(entries))]
    for name in names:
        if ".." in name and args.do:
            files.inside(args.do, name)  # raises an error if the name leads out of the folder
    # Paths are joined as strings, because Path is slow for a large corpus.
    source_start = f"{parallel.for_workers(args.di)}/" if args.di else ""
    target_start = f"{parallel.for_workers(args.do)}/" if args.do else ""
    source_end = f".{args.ei}" if args.ei else ""
    target_end = f".{args.eo}" if args.eo else ""
    return [
        ConversionJob(name, source_start + name + source_end, target_start + name + target_end)
        for name in names
    ]


main = Program("sphinx_fe", __doc__, FLAGS, run)
