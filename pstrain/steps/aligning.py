"""Steps that force-align the training corpus.

Alignment chooses the pronunciation of each word and the places of pauses. It also chooses the
frequency warp of each utterance for vocal tract length normalisation (VTLN).
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import CorpusFiles, ListedUtterance
from pstrain.errors import InputError
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary, transcript
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.hmm.model import ModelPaths
from pstrain.runner import Flags, Run, Step, digest_of
from pstrain.steps.options import FeatureSet, TrainingData, TrainingOptions
from pstrain.steps.training import bw_flags


@dataclass(frozen=True)
class AlignmentOptions:
    """The options of forced alignment."""

    beam: float = 1e-60
    max_skipped: float = 0.25  # the largest fraction of utterances that may fail to align
    dictionary: Path | None = None  # if given, replaces the corpus's dictionary
    fillers: Path | None = None  # if given, replaces the corpus's filler dictionary


def align(
    run: Run,
    data: TrainingData,
    alignment: AlignmentOptions,
    model: ModelPaths,
    aligned: CorpusFiles,
    *,
    segments: Mapping[str, Path] | None = None,
) -> None:
    """Force-align the corpus, and write transcripts with the chosen pronunciations and pauses.

    `aligned` has the paths of the file list and the transcription to write. Utterances that fail to
    align are left out of both. There is one exception: if `aligned` has the path of the corpus's
    own file list, that list is not rewritten, and a failed utterance keeps its old transcript.

    `segments` maps output flags of sphinx3_align, such as "phsegdir", to the folders that receive
    the segmentations.
    """
    folders = segments or {}
    keep_failures = aligned.fileids == data.corpus.fileids
    fileids = None if keep_failures else aligned.fileids

    def work(step: Step) -> None:
        aligner = _Aligner(step, data, alignment, model)
        results = aligner.align(data.features, folders)
        realigned = [utterance for utterance, _ in results.values()]
        _check_losses(len(aligner.utterances), len(realigned), alignment)
        if keep_failures:
            by_entry = {utterance.entry: utterance for utterance in realigned}
            realigned = [
                by_entry.get(utterance.entry, utterance) for utterance in aligner.utterances
            ]
        step.write_lists(fileids, aligned.transcription, realigned)

    lists = [aligned.transcription, fileids] if fileids else [aligned.transcription]
    makes = [*lists, *folders.values()]
    run.step("align", work, uses=(data, alignment, model, keep_failures), makes=makes)


def choose_warps(
    run: Run,
    data: TrainingData,
    alignment: AlignmentOptions,
    model: ModelPaths,
    warped: Sequence[FeatureSet],
    aligned: CorpusFiles,
) -> TrainingData:
    """Choose for each utterance the VTLN warp factor that gives it the highest likelihood.

    `warped` has one set of features for each warp factor. Each set is stored in a subfolder of the
    unwarped features. A new file list and transcription are written to the paths in `aligned`. That
    list names each utterance's file in the subfolder of its best warp factor. Return the training
    data that uses the new list.
    """

    def work(step: Step) -> None:
        aligner = _Aligner(step, data, alignment, model)
        best: dict[int, tuple[float, ListedUtterance]] = {}
        for features in warped:
            for index, (realigned, score) in aligner.align(features, {}).items():
                if index not in best or score > best[index][0]:
                    entry = realigned.entry._replace(
                        name=f"{features.folder.name}/{realigned.entry.name}"
                    )
                    best[index] = (score, realigned._replace(entry=entry))
            run.progress.tick(f"aligned at warp {features.folder.name}")
        _check_losses(len(aligner.utterances), len(best), alignment)
        step.write_lists(
            aligned.fileids, aligned.transcription, [best[index][1] for index in sorted(best)]
        )

    makes = [aligned.transcription, aligned.fileids]
    run.step("choose warps", work, uses=(data, alignment, model, warped), makes=makes)
    digest = digest_of([features.digest for features in warped])
    return replace(data, corpus=aligned, features=replace(data.features, digest=digest))


def single_pronunciations(run: Run, aligned: CorpusFiles, single: CorpusFiles) -> None:
    """Write a dictionary that keeps only the most frequent pronunciation of each word.

    The frequencies are counted in the force-aligned transcripts of the corpus `aligned`. `single`
    has the paths of the two files to write: the new dictionary, and a copy of the transcripts
    without variant numbers such as "(2)".
    """

    def work(step: Step) -> None:
        lines = transcript.read(aligned.transcription)
        uses = Counter(word for line in lines for word in line.words)
        chosen: dict[str, Entry] = {}
        for entry in dictionary.read(aligned.dictionary):
            word = base_word(entry.word)
            if word not in chosen or uses[entry.word] > uses[chosen[word].word]:
                chosen[word] = entry
        step.mkdir(single.dictionary.parent, single.transcription.parent)
        entries = (entry._replace(word=word) for word, entry in chosen.items())
        step.write_entries(single.dictionary, entries)
        bare = (line._replace(words=tuple(map(base_word, line.words))) for line in lines)
        step.write_lines(single.transcription, bare)

    makes = [single.dictionary, single.transcription]
    run.step("keep one pronunciation", work, uses=aligned, makes=makes)


def _check_losses(n_utterance: int, n_aligned: int, alignment: AlignmentOptions) -> None:
    """Raise InputError if too many utterances failed to align."""
    if n_utterance - n_aligned > alignment.max_skipped * n_utterance:
        raise InputError(f"only {n_aligned} of {n_utterance} utterances could be aligned")


class _Aligner:
    """Prepares the input files of sphinx3_align, and runs that program on the corpus.

    The aligner may insert a filler between any two words. Only silence should be inserted, so noise
    fillers are moved to the main dictionary, and are aligned only where they are written.
    """

    def __init__(
        self, step: Step, data: TrainingData, alignment: AlignmentOptions, model: ModelPaths
    ) -> None:
        corpus = data.corpus
        scratch = step.scratch
        self._step = step
        self.utterances = file_lists.read(corpus.fileids, corpus.transcription)
        fillers = dictionary.read(corpus.fillers)
        pauses = {entry.word: entry for entry in fillers if entry.phones == (SILENCE,)}
        main_dictionary = alignment.dictionary or corpus.dictionary
        step.mkdir(scratch)
        step.write_entries(scratch / "pauses", pauses.values())
        noises = [entry for entry in fillers if entry.word not in pauses]
        if noises and not alignment.dictionary:
            main_dictionary = scratch / "words"
            step.write_entries(main_dictionary, [*dictionary.read(corpus.dictionary), *noises])
        lines = []
        for utterance in self.utterances:
            spoken = tuple(base_word(word) for word in utterance.words if word not in pauses)
            lines.append(transcript.Line(spoken or (transcript.PAUSE,), utterance.entry.id))
        step.write_lines(scratch / "text", lines)
        self._flags: Flags = {
            "mdef": model.mdef,
            **dict(zip(("mean", "var", "mixw", "tmat"), model.parameters, strict=True)),
            "senmgau": data.topology.kind,
            "dict": main_dictionary,
            "fdict": alignment.fillers or scratch / "pauses",
            "ctl": corpus.fileids,
            "insent": scratch / "text",
            "outsent": scratch / "realigned",
            "mixwfloor": 1e-8,
            "beam": alignment.beam,
        }

    def align(
        self, features: FeatureSet, outputs: Flags
    ) -> dict[int, tuple[ListedUtterance, float]]:
        """Force-align the corpus, and return a dict of the utterances that could be aligned.

        Each key is an utterance's index in the file list. Each value is a pair: the utterance with
        its aligned words, and its log likelihood. `outputs` has further flags for sphinx3_align,
        which name output folders.
        """
        summary = self._step.call(
            "sphinx3_align", features.flags(), self._flags, outputs, cepext=f".{features.extension}"
        )
        realigned = transcript.read(self._step.scratch / "realigned")
        return {
            index: (self.utterances[index]._replace(words=line.words), result.log_likelihood)
            for index, (line, result) in enumerate(zip(realigned, summary.results, strict=True))
            if result.problem is None
        }


def segment_phones(
    run: Run,
    data: TrainingData,
    options: TrainingOptions,
    model: ModelPaths,
    folder: Path,
    *,
    by_path: bool = False,
) -> None:
    """Write the phone segmentation of each utterance in `folder`, by running the program bw.

    bw is the Baum-Welch program, which can also align. With `by_path`, a segmentation file is put
    in the same subfolders as its utterance has in the file list.
    """

    def work(step: Step) -> None:
        step.mkdir(folder)
        step.call(
            "bw", bw_flags(data, options, model), outphsegdir=folder, outputfullpath=by_path or None
        )

    run.step("segment into phones", work, uses=(data, options, model), makes=[folder])
