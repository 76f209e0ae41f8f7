"""Steps that align the corpus, to settle its pronunciations, pauses and frequency warps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import CorpusFiles, ListedUtterance
from pstrain.errors import InputError
from pstrain.formats import dictionary, transcript
from pstrain.formats.dictionary import Entry, base_word
from pstrain.formats.mdef_table import SILENCE
from pstrain.hmm.model import ModelPaths
from pstrain.runner import Flags, Run, Step, digest_of
from pstrain.steps.options import FeatureSet, TrainingData, TrainingOptions
from pstrain.steps.training import bw_flags


@dataclass(frozen=True)
class AlignmentOptions:
    beam: float = 1e-60
    max_skipped: float = 0.25
    dictionary: Path | None = None  # in place of the corpus's own
    fillers: Path | None = None


def align(
    run: Run,
    data: TrainingData,
    alignment: AlignmentOptions,
    model: ModelPaths,
    aligned: CorpusFiles,
    *,
    segments: Mapping[str, Path] | None = None,
) -> None:
    """Write the file list and transcripts of `aligned`, with the pronunciations and pauses found.

    If `aligned` has the corpus's own file list, an utterance that fails keeps its old text.
    `segments` holds the aligner's output folders, such as phsegdir.
    """
    folders, keep_failures = segments or {}, aligned.fileids == data.corpus.fileids

    def work(step: Step) -> None:
        aligner = _Aligner(step, data, alignment, model)
        realigned = [each for each, _ in aligner.align(data.features, folders).values()]
        _check_losses(len(aligner.utterances), len(realigned), alignment)
        if keep_failures:
            by_entry = {each.entry: each for each in realigned}
            realigned = [by_entry.get(each.entry, each) for each in aligner.utterances]
        step.write_lists(fileids, aligned.transcription, realigned)

    fileids = None if keep_failures else aligned.fileids
    makes = [aligned.transcription, *filter(None, [fileids]), *folders.values()]
    run.step("align", work, uses=(data, alignment, model, keep_failures), makes=makes)


def choose_warps(
    run: Run,
    data: TrainingData,
    alignment: AlignmentOptions,
    model: ModelPaths,
    warped: Sequence[FeatureSet],
    aligned: CorpusFiles,
) -> TrainingData:
    """Keep for each utterance the best fitting of `warped`, which are in subfolders."""

    def work(step: Step) -> None:
        aligner = _Aligner(step, data, alignment, model)
        best: dict[int, tuple[float, ListedUtterance]] = {}
        for features in warped:
            for place, (realigned, score) in aligner.align(features, {}).items():
                if place not in best or score > best[place][0]:
                    entry = realigned.entry._replace(
                        name=f"{features.folder.name}/{realigned.entry.name}"
                    )
                    best[place] = score, realigned._replace(entry=entry)
            run.progress.tick(f"aligned at warp {features.folder.name}")
        _check_losses(len(aligner.utterances), len(best), alignment)
        step.write_lists(
            aligned.fileids, aligned.transcription, [best[place][1] for place in sorted(best)]
        )

    makes = [aligned.transcription, aligned.fileids]
    run.step("choose warps", work, uses=(data, alignment, model, warped), makes=makes)
    digest = digest_of([features.digest for features in warped])
    return replace(data, corpus=aligned, features=replace(data.features, digest=digest))


def single_pronunciations(run: Run, aligned: CorpusFiles, single: CorpusFiles) -> None:
    """Give each word only its commonest pronunciation, in a new dictionary and transcripts."""

    def work(step: Step) -> None:
        lines = transcript.read(aligned.transcription)
        uses = Counter(word for line in lines for word in line.words)
        chosen: dict[str, Entry] = {}
        for entry in dictionary.read(aligned.dictionary):
            word = base_word(entry.word)
            if word not in chosen or uses[entry.word] > uses[chosen[word].word]:
                chosen[word] = entry
        step.mkdir(single.dictionary.parent, single.transcription.parent)
        step.write_entries(single.dictionary, (e._replace(word=w) for w, e in chosen.items()))
        bare = (line._replace(words=tuple(map(base_word, line.words))) for line in lines)
        step.write_lines(single.transcription, bare)

    makes = [single.dictionary, single.transcription]
    run.step("keep one pronunciation", work, uses=aligned, makes=makes)


def _check_losses(n_utterance: int, n_aligned: int, alignment: AlignmentOptions) -> None:
    if n_utterance - n_aligned > alignment.max_skipped * n_utterance:
        raise InputError(f"only {n_aligned} of {n_utterance} utterances could be aligned")


class _Aligner:
    """Calls sphinx3_align. It may put a pause between any words, but noises count as words."""

    def __init__(
        self, step: Step, data: TrainingData, alignment: AlignmentOptions, model: ModelPaths
    ) -> None:
        corpus, scratch = data.corpus, step.scratch
        self._step = step
        self.utterances = file_lists.read(corpus.fileids, corpus.transcription)
        fillers = dictionary.read(corpus.fillers)
        pauses = {entry.word: entry for entry in fillers if entry.phones == (SILENCE,)}
        words = alignment.dictionary or corpus.dictionary
        step.mkdir(scratch)
        step.write_entries(scratch / "pauses", pauses.values())
        if (noises := [e for e in fillers if e.word not in pauses]) and not alignment.dictionary:
            words = scratch / "words"
            step.write_entries(words, [*dictionary.read(corpus.dictionary), *noises])
        lines = []
        for each in self.utterances:
            spoken = tuple(base_word(word) for word in each.words if word not in pauses)
            lines.append(transcript.Line(spoken or (transcript.PAUSE,), each.entry.id))
        step.write_lines(scratch / "text", lines)
        self._flags: Flags = {
            "mdef": model.mdef,
            **dict(zip(("mean", "var", "mixw", "tmat"), model.parameters, strict=True)),
            "senmgau": data.topology.kind,
            "dict": words,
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
        """Return the aligned words and the score, by place in the list, of all that aligned."""
        summary = self._step.call(
            "sphinx3_align", features.flags(), self._flags, outputs, cepext=f".{features.extension}"
        )
        realigned = transcript.read(self._step.scratch / "realigned")
        return {
            place: (self.utterances[place]._replace(words=line.words), result.log_likelihood)
            for place, (line, result) in enumerate(zip(realigned, summary.results, strict=True))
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
    """Write each utterance's phone segmentation."""

    def work(step: Step) -> None:
        step.mkdir(folder)
        step.call(
            "bw", bw_flags(data, options, model), outphsegdir=folder, outputfullpath=by_path or None
        )

    run.step("segment into phones", work, uses=(data, options, model), makes=[folder])
