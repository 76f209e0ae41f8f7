"""Score how well each phone of a corpus was pronounced."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain import files, ownership
from pstrain.alignment import speech, time_files
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError, UsageError, some_of
from pstrain.files import Place
from pstrain.formats.dictionary import Entry, base_word
from pstrain.formats.mdef import SILENCE, ModelDef
from pstrain.frontend import vtln
from pstrain.hmm.alignment import AlignedUtterance
from pstrain.hmm.search import Skip
from pstrain.hmm.timing import boundaries_ms
from pstrain.model import AcousticModel, as_model
from pstrain.pronunciation import listed_phones, page, posteriors
from pstrain.pronunciation.goodness import THRESHOLD, PhoneScorer, ScoredUtterance, ScoredWord

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PronunciationScores:
    """The scores of the utterances that were aligned, and why the others were not."""

    utterances: list[ScoredUtterance]
    skipped: list[Skip]


@public
def gop(
    model: AcousticModel | Place,
    *,
    corpus: Corpus | None = None,
    audio: Place | None = None,
    transcription: Place | None = None,
    dictionary: Place | None = None,
    phones: Place | None = None,
    output: Place | None = None,
    html: Place | None = None,
    threshold: float = THRESHOLD,
    evidence: float = posteriors.EVIDENCE,
    jobs: int | None = None,
) -> PronunciationScores:
    """Return the goodness of pronunciation of every phone.

    Give a `corpus`, or its `audio` and `transcription`.
    `phones` lists the expected phones of some or all utterances, in place of the dictionary's.
    `output` gets JSON Lines, and `html` a page on which to see and hear the phones.
    `evidence` scales the likelihoods, as docs/aligning.md explains.
    """
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must be a probability, from 0 to 1, not {threshold}")
    if not 0 < evidence < math.inf:
        raise UsageError(f"the evidence must be a positive number of frames, not {evidence}")
    corpus = speech.read_corpus(corpus, audio, transcription)
    corpus.report_untranscribed()
    model = as_model(model)
    inputs = [transcription, dictionary, phones, model.dictionary, *model.path.glob("*")]
    inputs += {path for utterance in corpus for path in (utterance.audio, utterance.source)}
    for target, other in (output, html), (html, output):
        if target:
            ownership.check_output(Path(target), [other, *inputs])
    listed, refused = _listed(Path(phones), corpus, model.phones) if phones else ({}, {})
    usable = [utterance for utterance in corpus if utterance.id not in refused]
    entries = [entry for words in listed.values() for entry in words]
    if len(listed) < len(usable):
        entries += model.entries(dictionary)
    spellings = {name: [entry.word for entry in words] for name, words in listed.items()}
    scorer, front_end, lexicon = model.scorer(), model.front_end, model.lexicon(entries)
    warps = vtln.alternatives(front_end)
    with speech.prepared(model, usable, lexicon, jobs, spellings, warps) as ready:

        def scores(batch: Sequence[AlignedUtterance]) -> list[ScoredUtterance]:
            scored, tables = [], posteriors.log_posteriors(batch, scorer, evidence)
            for aligned, table in zip(batch, tables, strict=True):
                times = boundaries_ms(front_end, len(table), ready.seconds[aligned.result.id])
                phone_scorer = PhoneScorer(table, model.phones, times, threshold)
                scored.append(_scored(aligned, phone_scorer, model.mdef))
            return scored

        ready.skipped.extend(map(Skip._make, refused.items()))
        result = PronunciationScores(*speech.align_each(ready, scorer, scores))
    if html:  # first, since it reads the audio again and so is the likelier to fail
        with ownership.beside(Path(html)).writing():
            rate = front_end.samprate
            page.write(Path(html), result.utterances, result.skipped, corpus, rate, threshold)
    if output:
        with ownership.beside(Path(output)).writing():
            files.write_text(Path(output), time_files.json_lines(result.utterances))
    return result


def _listed(
    path: Path, corpus: Corpus, phones: Sequence[str]
) -> tuple[dict[str, list[Entry]], dict[str, str]]:
    """Return, by utterance, the entries that can be used, and why others cannot."""
    words = listed_phones.read(path)
    listed, refused, unlisted = {}, {}, []
    for utterance in corpus:
        if utterance.id not in words:
            unlisted.append(utterance.id)
            continue
        try:
            listed[utterance.id] = listed_phones.entries(words[utterance.id], utterance, phones)
        except InputError as error:
            refused[utterance.id] = str(error)
    if len(unlisted) == len(corpus):
        cause = f"lists {some_of(list(words), 2)}, but the corpus has {some_of(unlisted, 2)}"
        raise InputError(cause, path)
    if unlisted:
        log.warning("%s does not list %s, so the dictionary is used", path, some_of(unlisted, 3))
    return listed, refused


def _scored(aligned: AlignedUtterance, scorer: PhoneScorer, mdef: ModelDef) -> ScoredUtterance:
    """Score an utterance's phones, apart from silences and noises."""
    assert aligned.alignment
    words = []
    for word in aligned.alignment.words:
        phones = [
            scorer.score(span.name, span.first, span.end)
            for span in word.phones
            if span.name != SILENCE and not mdef.is_filler[mdef.phone_index[span.name]]
        ]
        if phones:
            words.append(ScoredWord(listed_phones.word_of(base_word(word.name)), phones))
    return ScoredUtterance(aligned.result.id, words)
