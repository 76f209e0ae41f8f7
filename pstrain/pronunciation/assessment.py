"""Score how well each phone of a corpus was pronounced."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain import files, ownership, parallel
from pstrain import model as models
from pstrain.alignment import forced_alignment, speech, time_files
from pstrain.alignment.forced_alignment import Aligned
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.dictionary import Entry
from pstrain.formats.mdef import ModelDef
from pstrain.frontend import vtln
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import Skip
from pstrain.model import Place
from pstrain.pronunciation import listed_phones, page, posteriors
from pstrain.pronunciation.goodness import THRESHOLD, PhoneScorer, ScoredUtterance, ScoredWord

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PronunciationScores:
    utterances: list[ScoredUtterance]
    skipped: list[Skip]


def gop(
    model: Place,
    *,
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

    `phones` lists the expected phones of some or all utterances, in place of the dictionary's.
    `output` gets JSON Lines, and `html` a page on which to see and hear the phones.
    `evidence` scales the likelihoods, as docs/aligning.md explains.
    """
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must be a probability, from 0 to 1, not {threshold}")
    recordings = speech.read_recordings(audio, transcription)
    folder, n_threads = models.as_model(model), jobs or parallel.usable_cores()
    inputs = [transcription, dictionary, phones, folder.dictionary, *folder.path.iterdir()]
    inputs += {path for each in recordings for path in (each.audio, each.source)}
    for target, other in (output, html), (html, output):
        if target:
            ownership.check_output(Path(target), [other, *inputs])
    scorer, mdef = Scorer(folder.scorer().model, Scoring()), folder.scorer().model.mdef
    listed, refused = _listed(Path(phones), recordings, mdef) if phones else ({}, {})
    usable = [each for each in recordings if each.id not in refused]
    entries = [entry for own in listed.values() for entry in own]
    if len(listed) < len(usable):
        entries += folder.entries(dictionary)
    spellings = {name: [entry.word for entry in own] for name, own in listed.items()}

    def assess(aligned: Sequence[Aligned]) -> list[ScoredUtterance]:
        each_own = posteriors.log_posteriors(aligned, scorer, evidence)
        return [
            _scored(each, PhoneScorer(own, mdef.phones, each.boundaries_ms, threshold), mdef)
            for each, own in zip(aligned, each_own, strict=True)
        ]

    lexicon, voices = folder.lexicon(entries), vtln.alternatives(folder.front_end)
    with speech.prepared(folder, usable, lexicon, n_threads, spellings, voices) as ready:
        ready.skipped += map(Skip._make, refused.items())
        result = PronunciationScores(*forced_alignment.align_each(ready, scorer, assess, n_threads))
    if html:  # first, since it reads the audio again and so is the likelier to fail
        with ownership.beside(Path(html)).writing():
            rate = folder.front_end.samprate
            page.write(Path(html), result.utterances, result.skipped, recordings, rate, threshold)
    if output:
        with ownership.beside(Path(output)).writing():
            files.write_text(Path(output), time_files.json_lines(result.utterances))
    return result


def _listed(
    path: Path, recordings: Sequence[Utterance], mdef: ModelDef
) -> tuple[dict[str, list[Entry]], dict[str, str]]:
    """Return, by utterance, the entries that can be used, and why others cannot."""
    words = listed_phones.read(path)
    listed, refused, unlisted = {}, {}, []
    for each in recordings:
        if each.id not in words:
            unlisted.append(each.id)
            continue
        try:
            listed[each.id] = listed_phones.entries(words[each.id], each, mdef.phones)
        except InputError as error:
            refused[each.id] = str(error)
    if len(unlisted) == len(recordings):
        cause = f"lists {some_of(list(words), 2)}, but the corpus has {some_of(unlisted, 2)}"
        raise InputError(cause, path)
    if unlisted:
        log.warning("%s does not list %s, so the dictionary is used", path, some_of(unlisted, 3))
    return listed, refused


def _scored(aligned: Aligned, judge: PhoneScorer, mdef: ModelDef) -> ScoredUtterance:
    words = []
    for name, segments in aligned.words:
        sounds = [each for each in segments if not mdef.is_filler[mdef.phone_index[each.phone]]]
        if sounds:
            words.append(ScoredWord(listed_phones.word_of(name), [judge.score(*s) for s in sounds]))
    return ScoredUtterance(aligned.id, words)
