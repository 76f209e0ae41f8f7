"""Compute mel-frequency cepstra from recordings.

Convert one file (-i, -o), or each name in a control file (-c), from DI/NAME.EI to
DO/NAME.EO. Recordings may be WAV, NIST SPHERE, FLAC, Ogg, MP3, AAC, WebM or video, at any
sample width, or raw 16-bit samples. With no format flag, a file is raw only if neither its
first bytes nor its extension name a format.

Files that cannot be used are counted in an error, after the rest have been converted.

Example:
  sphinx_fe -c etc/an4_train.fileids -di wav -ei wav -do feat -eo mfc -mswav yes \\
      -nfilt 25 -lowerf 130 -upperf 6800 -transform dct -lifter 22
"""

import logging
from pathlib import Path

from pstrain import files, parallel
from pstrain.cli import NO_EFFECT, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, choice, count, folder, index, output, path, real, text
from pstrain.errors import UsageError
from pstrain.formats import arg_file, control
from pstrain.formats.audio import Fault
from pstrain.frontend import batch
from pstrain.frontend.batch import ConversionJob
from pstrain.frontend.conversion import Conversion, Reading
from pstrain.frontend.degrading import Degradation
from pstrain.frontend.failures import UnusableAudioError
from pstrain.frontend.index import FeatureSummary
from pstrain.programs.shared import front_end, parts

log = logging.getLogger(__name__)

_REMEDIES = {
    Fault.LOW_RATE: "-resample any converts lower rates",
    Fault.HIGH_RATE: "-resample down converts higher rates",
    Fault.CHANNELS: "give -mixdown yes, or pick one with -whichchan",
    Fault.FORMAT: "-sox yes, in place of -mswav or -nist, reads any format that has a header",
}
_ENDIAN = choice("little", "big")
FLAGS = (
    Flag("-i", path, None, "One file to convert."),
    Flag("-o", path, None, "File to write for -i."),
    Flag("-c", path, None, "Control file of names to convert. Frame ranges in it are ignored."),
    Flag("-di", folder, None, "Folder of the inputs named in -c."),
    Flag("-ei", text, None, "Extension of the inputs, without the dot."),
    Flag("-do", folder, None, "Folder for the outputs; no name may lead out of it."),
    Flag("-eo", text, None, "Extension of the outputs, without the dot."),
    Flag("-build_outdirs", boolean, "yes", "Make the folders that the outputs need."),
    *parts.flags(nskip="0", runlen="-1", part="0"),
    parts.THREADS,
    Flag("-argfile", path, None, "File of flags, such as feat.params; it overrides these."),
    Flag(
        "-index",
        output,
        None,
        "Keep a record of the work here, and convert only files whose audio, output or settings "
        "have changed since. A file that fails then loses its old output.",
    ),
    Flag("-mswav", boolean, "no", "The inputs must be WAV files."),
    Flag("-nist", boolean, "no", "The inputs must be NIST SPHERE files."),
    Flag("-sph2pipe", boolean, "no", "The same as -nist; no other program is started."),
    Flag("-raw", boolean, "no", "The inputs are 16-bit samples with no header."),
    Flag(
        "-sox",
        boolean,
        "no",
        "The inputs have a header of any kind; no other program is started. "
        "Unless they are given, it implies -mixdown yes and -resample down.",
    ),
    Flag("-input_endian", _ENDIAN, "little", "Byte order of raw samples."),
    Flag("-nchans", count, "1", "Number of channels in the inputs."),
    Flag("-whichchan", index, "0", "Channel to use, from 1; 0 for the mean of -nchans channels."),
    Flag("-mixdown", boolean, "no", "Take the mean of the channels, however many there are."),
    Flag(
        "-resample",
        choice("no", "down", "any"),
        "no",
        "Convert other rates to -samprate: only higher ones, or lower ones too.",
    ),
    Flag("-speed", real(0.5, 2), "1", "Play the audio this many times as fast, by resampling."),
    Flag("-degrade", index, "0", "If not 0, the seed by which to add rooms, noise and clipping."),
    Flag(
        "-noisedir", folder, None, "Recordings of noise for -degrade, in place of synthetic ones."
    ),
    Flag("-roomdir", folder, None, "Impulse responses for -degrade, in place of synthetic ones."),
    Flag(
        "-zeros",
        choice("keep", "skip", "trim"),
        "keep",
        "What becomes of stretches of exact zeros. With skip, they keep their frames but affect no "
        "others; trim also leaves out their frames at the ends. With -dither yes there are none.",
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
    if args.argfile:
        args = args.overridden(arg_file.read(args.argfile))
    if args.spec2cep and args.cep2spec:
        raise UsageError("-spec2cep and -cep2spec are opposites; give one")
    source = "spectra" if args.spec2cep else "cepstra" if args.cep2spec else "audio"
    settings = front_end.front_end(args)
    if (args.noisedir or args.roomdir) and not args.degrade:
        raise UsageError("-noisedir and -roomdir need -degrade")
    if args.degrade and source != "audio":
        raise UsageError("-degrade needs audio")
    degradation = (
        Degradation.of(args.degrade, args.noisedir, args.roomdir) if args.degrade else None
    )
    conversion = Conversion(settings, _reading(args), source, args.ofmt, args.zeros, degradation)
    jobs = _listed_jobs(args) if args.c else _single_job(args)
    if jobs and Path(jobs[0].source).resolve() == Path(jobs[0].target).resolve():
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
        for failure in error.failures if args.verbose else ():
            log.info("%s", failure.message)
        raise error.advising(_REMEDIES) from None


def _reading(args: Arguments) -> Reading:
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
    entries = control.read(args.c)
    selection = parts.selection(args)
    if args.npart:  # here, unlike in bw, parts come before -nskip and -runlen
        selection = selection._replace(n_skip=0, run_length=-1)
    names = [entries[number].name for number in selection.of(len(entries))]
    for name in names:
        if ".." in name and args.do:
            files.inside(args.do, name)
    source_start, target_start = (
        f"{parallel.for_workers(each)}/" if each else "" for each in (args.di, args.do)
    )
    source_end, target_end = (f".{each}" if each else "" for each in (args.ei, args.eo))
    return [
        ConversionJob(name, source_start + name + source_end, target_start + name + target_end)
        for name in names
    ]


main = Program("sphinx_fe", __doc__, FLAGS, run)
