"""Align recordings with their transcripts.

A Viterbi search finds which pronunciation of each word was spoken, where silences and noises lie
between the words, and when each word, phone and state begins. The sentence markers <s> and </s>
are added where a transcript lacks them.

The scores in the segmentation files are relative. In each frame, the score of the best senone is
subtracted, where the best is taken over the base phones and the active states. So a word that
fits the audio well scores near 0, whatever its length.

An utterance that cannot be aligned gets no segmentation files, and -outsent repeats its
transcript unchanged. If no utterance can be aligned, the exit status is not zero.

Example:
    sphinx3_align -hmm model -dict etc/an4.dic -ctl etc/an4_train.fileids \\
        -insent etc/an4_train.transcription -cepdir feat -outsent aligned.txt -wdsegdir words
"""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from pstrain import parallel
from pstrain.adaptation import mllr
from pstrain.cli import NO_EFFECT, REFUSED, REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import (
    boolean,
    choice,
    count,
    folder,
    index,
    non_negative,
    output,
    path,
    probability,
    real,
    text,
)
from pstrain.cli.output import echo
from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError, UsageError
from pstrain.formats.features import segments
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import Entry
from pstrain.frontend.audio_source import AudioFiles
from pstrain.frontend.feature_store import CepstrumFiles, CepstrumSource
from pstrain.hmm import model as models
from pstrain.hmm import model_kinds
from pstrain.hmm.batches import Batch, batches
from pstrain.hmm.graph_compiler import GraphOptions
from pstrain.hmm.model import Hmm, ModelPaths
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import ALIGNMENT, SearchSummary
from pstrain.hmm.viterbi import AlignedUtterance, Aligner, Alignment
from pstrain.programs.shared import features, front_end, model_folder, parts, search, segment_files
from pstrain.programs.shared.argument_file import expand
from pstrain.storage import files
from pstrain.text import lexicon
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)

# In SphinxTrain, these flags trade the accuracy of Gaussian scoring for speed.
# They are accepted, with SphinxTrain's defaults, and ignored.
_TUNING = {
    "-ci_pbeam": "1e-80",
    "-cond_ds": "no",
    "-dist_ds": "no",
    "-ds": "1",
    "-gs": None,
    "-gs4gs": "yes",
    "-kdmaxbbi": "-1",
    "-kdmaxdepth": "0",
    "-kdtree": None,
    "-log3table": "yes",
    "-maxcdsenpf": "100000",
    "-subvq": None,
    "-subvqbeam": "3.0e-3",
    "-svq4svq": "no",
    "-tighten_factor": "0.5",
    "-topn_beam": "0",
    "-vqeval": "3",
}
FLAGS = (
    Flag(
        "-hmm",
        folder,
        None,
        "Model folder. Flags that are not given are filled in from its model files, noisedict, "
        "feat.params and feature_transform.",
    ),
    Flag(
        "-featparams",
        path,
        None,
        "A feat.params file that fills in the flags that are not given, before -hmm does.",
    ),
    Flag("-mdef", path, None, "Model definition, text or binary."),
    Flag("-mean", path, None, "Means."),
    Flag("-var", path, None, "Variances."),
    Flag("-mixw", path, None, "Mixture weights."),
    Flag("-sendump", path, None, "Quantised weights, in place of -mixw."),
    Flag("-tmat", path, None, "Transition matrices."),
    Flag(
        "-senmgau",
        text,
        ".cont.",
        "Kind of model (.cont., .semi. or .ptm.), or a map from senones to codebooks. If this "
        "flag is not given, the kind is inferred from the sizes of the model files.",
    ),
    Flag("-mixwfloor", probability, "0.0000001", "Floor for mixture weights."),
    Flag("-tmatfloor", probability, "0.0001", "Floor for transition probabilities."),
    Flag("-varfloor", non_negative, "0.0001", "Floor for variances."),
    Flag(
        "-topn",
        count,
        "4",
        "Number of best-scoring densities of a shared codebook to use in a frame.",
    ),
    Flag("-mllr", path, None, "MLLR transform to apply to the means."),
    Flag(
        "-ctl_mllr",
        path,
        None,
        "File that names a transform, and optionally a class map, for each line of -ctl.",
    ),
    Flag("-cb2mllr", text, ".1cls.", "Map from codebooks to a transform's classes."),
    Flag("-dict", path, REQUIRED, "Pronouncing dictionary."),
    Flag("-fdict", path, None, "Dictionary of silence and noise words."),
    Flag("-mdef_fillers", boolean, "no", "Add a filler word ++X++ for each filler phone +X+."),
    Flag("-ctl", path, REQUIRED, "Control file, with one utterance on each line."),
    Flag("-insent", path, REQUIRED, "Transcripts of the utterances in -ctl."),
    Flag("-ctloffset", index, "0", "Skip this many utterances."),
    Flag("-ctlcount", index, "1000000000", "Align at most this many utterances."),
    Flag("-cepdir", folder, ".", "Folder of the cepstrum files, or of the recordings."),
    Flag("-cepext", text, ".mfc", "Extension of the files in -cepdir, with the dot."),
    Flag("-adcin", boolean, "no", "Read recordings instead of cepstra."),
    Flag("-adchdr", index, "0", "Header bytes to skip in a recording of unknown format."),
    Flag(
        "-input_endian",
        choice("little", "big"),
        "little",
        "Byte order of a recording of unknown format.",
    ),
    *front_end.FLAGS,
    *features.FLAGS,
    Flag("-insert_sil", index, "1", "Unless 0, allow one filler word between any two words."),
    Flag("-beam", probability, "1e-64", "Keep states within this factor of the best."),
    *search.FLAGS,
    Flag("-outsent", output, None, "Transcripts to write, with the variants and fillers chosen."),
    Flag("-outctl", output, None, "Control file to write, of the utterances that were aligned."),
    Flag("-hyp", output, None, "The words of each aligned utterance, without fillers."),
    Flag("-hypseg", output, None, "Each aligned utterance's words, start frames and scores."),
    Flag(
        "-wdsegdir",
        text,
        None,
        "Folder for word segmentations. Add ,CTL to this or any other output folder to name the "
        "files by their paths in the control file, instead of by utterance id.",
    ),
    Flag("-phsegdir", text, None, "Folder for phone segmentations."),
    Flag("-phlabdir", text, None, "Folder for phone labels in xlabel's format."),
    Flag("-stsegdir", text, None, "Folder for binary state segmentations."),
    Flag("-s2stsegdir", text, None, "Folder for state segmentations as init_gau reads them."),
    Flag(
        "-s2cdsen",
        boolean,
        "no",
        "In -s2stsegdir, write senones instead of the states of base phones.",
    ),
    Flag("-build_outdirs", boolean, "yes", "Create the folders that the output files need."),
    Flag("-logbase", real(1.000001), "1.0003", "Base of the logarithms in scores."),
    parts.THREADS,
    *(
        Flag(name, text, default, "Tunes the speed of scoring in SphinxTrain.", NO_EFFECT)
        for name, default in _TUNING.items()
    ),
    Flag("-logfn", text, None, "Log file; messages go to standard error.", NO_EFFECT),
    Flag("-verbose", boolean, "no", "More logging by the front end.", NO_EFFECT),
    Flag("-lambda", path, None, "Weights for mixing CD with CI scores.", REFUSED),
    Flag("-lts_mismatch", boolean, "no", "Guess unknown words from their letters.", REFUSED),
)
_Aligned = list[AlignedUtterance]
# The flags that -hmm can fill in, in the order that model_folder.completed expects.
_FOLDER_FLAGS = "-mdef", "-mean", "-var", "-mixw", "-tmat", "-fdict", "-senmgau"


def run(args: Arguments) -> SearchSummary:
    """Align the utterances, write the outputs, and return the results of the utterances."""
    clocks = time.process_time(), time.perf_counter()
    folders = args.wdsegdir, args.phsegdir, args.phlabdir, args.stsegdir, args.s2stsegdir
    if not any((*folders, args.outsent, args.outctl, args.hyp, args.hypseg)):
        raise UsageError("nothing to write: give -outsent, -wdsegdir, -phsegdir or another output")
    if args.featparams:
        args = model_folder.with_feat_params(args, args.featparams.resolve(strict=True))
    args = model_folder.completed(args, args.hmm, _FOLDER_FLAGS)
    model = _read_model(args)
    vectors = features.feature_settings(args)
    model.check_streams(vectors)
    words = _read_lexicon(args, model.mdef)
    span = slice(args.ctloffset, args.ctloffset + args.ctlcount)
    chosen = file_lists.read(args.ctl, args.insent)[span]
    options = GraphOptions(pronunciations=True, pauses=bool(args.insert_sil), aligning=True)
    work = batches(chosen, _source(args), vectors, words, model.mdef.phones, options)
    # SphinxTrain's scripts read these two lines from the log.
    echo(f"-ctlcount\t1000000000\t{args.ctlcount}\n-ctloffset\t0\t{args.ctloffset}")
    summary = SearchSummary()
    aligned: list[list[segments.Segment] | None] = []
    for utterance, (result, alignment, _) in zip(chosen, _align(args, model, work), strict=True):
        summary.add([result])
        aligned.append(segment_files.word_segments(alignment, args.logbase) if alignment else None)
        if alignment:
            _write_segments(args, utterance, alignment, model.mdef)
    search.conclude(summary, args)
    with files.together():
        _write_lists(args, chosen, aligned, words)
    _print_totals(summary.n_frame, args.frate, clocks)
    return summary


def _print_totals(n_frame: int, frame_rate: float, clocks: tuple[float, float]) -> None:
    """Print the number of frames and the time taken. SphinxTrain's scripts look for TOTAL FRAMES.

    `clocks` holds the processor and wall-clock times at the start, in seconds.
    """
    seconds = max(n_frame, 1) / frame_rate
    echo(f"TOTAL FRAMES:       {n_frame:8d}")
    for name, spent in (
        ("CPU TIME:    ", time.process_time() - clocks[0]),
        ("ELAPSED TIME:", time.perf_counter() - clocks[1]),
    ):
        echo(f"TOTAL {name} {spent:11.2f} sec, {spent / seconds:7.2f} xRT")


def _read_model(args: Arguments) -> Hmm:
    weights = "sendump" if args.sendump else "mixw"
    args.require("mdef", "mean", "var", weights, "tmat", purpose="without -hmm")
    kind = None
    if args.given("senmgau"):
        kind = args.senmgau.replace(".s3cont.", model_kinds.CONTINUOUS)
    paths = ModelPaths(args.mdef, args.mean, args.var, args.sendump or args.mixw, args.tmat)
    return models.read(paths, kind)


def _read_lexicon(args: Arguments, mdef: ModelDef) -> Lexicon:
    """Load the dictionaries. With -mdef_fillers, add a filler word for each noise phone."""
    words = lexicon.load(args.dict, args.fdict, mdef.phones)
    if not args.mdef_fillers:
        return words
    phones = [phone for phone, filler in zip(mdef.phones, mdef.is_filler, strict=True) if filler]
    fillers = [words.entries[name] for name in words.fillers]
    fillers += [Entry(f"+{phone}+", (phone,), args.mdef, 1) for phone in phones if phone != SILENCE]
    return Lexicon(words.entries.values(), fillers, mdef.phones)


def _source(args: Arguments) -> CepstrumSource:
    """Return the source of the cepstra: cepstrum files, or audio files with -adcin."""
    source = CepstrumFiles(args.cepdir, args.cepext)
    if args.adcin:
        return AudioFiles(source, front_end.front_end(args), args.input_endian, args.adchdr)
    return source


def _align(args: Arguments, model: Hmm, work: Sequence[Batch]) -> Iterator[AlignedUtterance]:
    """Yield the result of aligning each utterance in the batches, in order."""
    top_n = args.topn if model.n_codebook < model.mdef.n_senone else None
    scoring = Scoring(args.varfloor, args.mixwfloor, args.tmatfloor, top_n)
    options = replace(ALIGNMENT, beam=args.beam, retry_factors=args.retry)
    writes_scores = any((args.wdsegdir, args.phsegdir, args.stsegdir, args.hypseg))

    def aligning(transform: Path | None, class_map: str) -> Callable[[Batch], _Aligned]:
        """Return a function that aligns a batch of utterances.

        If `transform` names an MLLR file, the model's means are adapted with it first.
        """
        means = mllr.apply_file(model.means, transform, class_map) if transform else model.means
        aligner = Aligner(Scorer(replace(model, means=means), scoring), options)
        if not writes_scores:
            return aligner.align
        return lambda batch: [_relative(result, aligner.scorer) for result in aligner.align(batch)]

    if not args.ctl_mllr:
        align = aligning(args.mllr, args.cb2mllr)
        yield from chain.from_iterable(parallel.ordered_map(align, work, parts.n_threads(args)))
        return
    lines = [line.split() for _, line in files.read_lines(args.ctl_mllr)][args.ctloffset :]
    choices = [(Path(line[0]), line[1] if line[1:] else args.cb2mllr) for line in lines]
    if work and len(choices) < work[-1].chunk.span.stop:
        raise InputError(f"has fewer lines than {args.ctl}", args.ctl_mllr)
    for batch in work:
        # Align the whole batch once with each of its transforms. Each utterance then takes the
        # result of the transform that -ctl_mllr names for it.
        batch_choices = choices[batch.chunk.span]
        results = {pair: aligning(*pair)(batch) for pair in dict.fromkeys(batch_choices)}
        for position, utterance_choice in enumerate(batch_choices):
            yield results[utterance_choice][position]


def _relative(aligned: AlignedUtterance, scorer: Scorer) -> AlignedUtterance:
    """Return an alignment whose score in each frame is relative to that frame's best senone.

    This changes the scores of the states, phones and words. It does not change the utterance's
    total log likelihood in `aligned.result`.
    """
    path = aligned.alignment
    if path is None:
        return aligned
    best = np.maximum(path.best_scores, scorer.ci_log_likelihoods(aligned.features).max(axis=1))
    return aligned._replace(alignment=path.relative_to(best))


def _write_segments(
    args: Arguments, utterance: ListedUtterance, alignment: Alignment, mdef: ModelDef
) -> None:
    """Write the word, phone and state segmentations of one utterance that the flags ask for."""

    def place(option: str, extension: str) -> Path:
        name = utterance.entry.name if option.endswith(",CTL") else utterance.entry.id
        target = Path(option.removesuffix(",CTL"))
        return segment_files.place(target, name, extension, make_folders=args.build_outdirs)

    if args.wdsegdir:
        words = segment_files.word_segments(alignment, args.logbase)
        segments.write_words(place(args.wdsegdir, "wdseg"), words)
    if args.phsegdir or args.phlabdir:
        phones = segment_files.phone_segments(alignment, mdef, args.logbase)
        if args.phsegdir:
            segments.write_phones(place(args.phsegdir, "phseg"), phones)
        if args.phlabdir:
            segments.write_labels(place(args.phlabdir, "lab"), phones, args.frate)
    rows = alignment.rows
    states = alignment.states
    if args.stsegdir:
        scores = np.rint(alignment.scores / math.log(args.logbase)).astype(np.int64)
        target = place(args.stsegdir, "stseg")
        segments.write_states(target, mdef.phones, mdef.triphones[rows], states, scores)
    if args.s2stsegdir:
        starts = np.zeros(len(rows), bool)  # marks the first frame of each phone
        if args.s2cdsen:
            labels = mdef.senones[rows, states]
        else:
            labels = mdef.triphones[rows, 0] * mdef.n_state + states
            starts[[phone.first for phone in alignment.phones]] = True
        segments.write_v8(place(args.s2stsegdir, "v8_seg"), labels, starts)


def _write_lists(
    args: Arguments,
    chosen: Sequence[ListedUtterance],
    aligned: Sequence[list[segments.Segment] | None],
    words: Lexicon,
) -> None:
    """Write the output files that list utterances: -outsent, -outctl, -hyp and -hypseg.

    `aligned` holds the word segments of each utterance in `chosen`, or None if its alignment
    failed. Only -outsent has lines for the utterances that failed.
    """
    pairs = list(zip(chosen, aligned, strict=True))
    done = [(utterance.entry, spans) for utterance, spans in pairs if spans]
    if args.outsent:
        files.write_text(args.outsent, "".join(_sentence(*pair) for pair in pairs))
    if args.outctl:
        files.write_text(args.outctl, "".join(f"{entry}\n" for entry, _ in done))
    if args.hyp:
        fillers = {*words.fillers, "<s>", "</s>", "<sil>"}
        lines = []
        for entry, spans in done:
            spoken = "".join(f"{span.name} " for span in spans if span.name not in fillers)
            lines.append(f"{spoken}({entry.id})\n")
        files.write_text(args.hyp, "".join(lines))
    if args.hypseg:
        lines = [segments.hypseg_line(entry.id, spans) for entry, spans in done]
        files.write_text(args.hypseg, "".join(lines))


def _sentence(utterance: ListedUtterance, spans: list[segments.Segment] | None) -> str:
    """Return an utterance's line for the output transcript, -outsent.

    The line has the aligned words in `spans`, or the input transcript if the alignment failed.
    """
    if spans:
        return f"{' '.join(span.name for span in spans)}  ({utterance.entry.id})\n"
    # SphinxTrain's scripts look for this message.
    log.info("Wrote -outsent fallback (reference text) for %s", utterance.entry.id)
    return f"{' '.join(utterance.words)} ({utterance.entry.id})\n"


main = Program("sphinx3_align", __doc__, FLAGS, run, expand)
