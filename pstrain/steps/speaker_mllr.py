"""The steps that adapt a model to each test speaker by unsupervised MLLR."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.errors import InputError
from pstrain.formats.text import transcript
from pstrain.hmm.model import ModelPaths
from pstrain.runner import Run, Step
from pstrain.steps.decoding import DecodingTask, speaker_of
from pstrain.steps.options import TrainingData, TrainingOptions
from pstrain.steps.training import bw_flags

log = logging.getLogger(__name__)

# The weight, in frames, of a prior that keeps an MLLR transform near the identity. It protects
# speakers who have little speech.
MLLR_PRIOR = 1000


def list_hypotheses(run: Run, data: DecodingTask, match: Path, corpus: CorpusFiles) -> None:
    """Write the decoder's hypotheses as transcripts, for unsupervised adaptation.

    `match` is the file of hypotheses to read. `corpus` has the paths of the file list and the
    transcription to write. Adaptation trains on these, and never sees the reference transcripts.
    """
    lists = corpus.fileids, corpus.transcription

    def work(step: Step) -> None:
        hypotheses = [
            utterance._replace(words=(transcript.START, *line.words, transcript.END))
            for utterance, line in zip(data.recorded(), transcript.read(match), strict=True)
        ]
        step.write_lists(*lists, hypotheses)

    run.step("list hypotheses", work, uses=(data, match), makes=lists)


def adapt_speakers(
    run: Run, data: TrainingData, options: TrainingOptions, model: ModelPaths, folder: Path
) -> None:
    """Estimate an MLLR transform for each speaker in `data`, and write it to folder/SPEAKER.mllr.

    A speaker whose speech cannot be aligned gets a warning and no transform.
    """

    def work(step: Step) -> None:
        speakers = defaultdict(list)
        for utterance in file_lists.read(data.corpus.fileids, data.corpus.transcription):
            speakers[speaker_of(utterance.entry)].append(utterance)
        lists = step.scratch / "fileids", step.scratch / "transcription"
        speaker_data = data.with_corpus(
            replace(data.corpus, fileids=lists[0], transcription=lists[1])
        )
        step.mkdir(folder)
        for speaker, utterances in speakers.items():
            transform = folder / f"{speaker}.mllr"
            step.remove(transform)
            step.write_lists(*lists, utterances)
            flags = {**bw_flags(speaker_data, options, model), "2passvar": False, "maxskip": 1}
            try:
                step.call("bw", flags, accumdir=step.scratch)
            except InputError as error:
                log.warning("the speaker %s is not adapted: %s", speaker, error)
                continue
            step.call(
                "mllr_solve",
                meanfn=model.means,
                varfn=model.variances,
                accumdir=step.scratch,
                prior=MLLR_PRIOR,
                outmllrfn=transform,
            )

    run.step("adapt to each speaker", work, uses=(data, options, model), makes=[folder])
