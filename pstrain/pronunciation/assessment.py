"""Score how well each phone of a corpus was pronounced."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pstrain import files, ownership, parallel, progress_bar
from pstrain.alignment import speech, texts, time_files
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError, UsageError, some_of
from pstrain.files import Place
from pstrain.formats.dictionary import Entry
from pstrain.hmm.search import Skip
from pstrain.model import AcousticModel, as_model
from pstrain.pronunciation import listed_phones, page, posteriors
from pstrain.pronunciation.assessor import Assessor
from pstrain.pronunciation.goodness import THRESHOLD, ScoredUtterance
from pstrain.text import phrases
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.text.guessing import GUESS
from pstrain.text.lexicon import Lexicon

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
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    unknown_words: str = GUESS,
    phones: Place | None = None,
    output: Place | None = None,
    html: Place | None = None,
    threshold: float = THRESHOLD,
    evidence: float = posteriors.EVIDENCE,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> PronunciationScores:
    """Return the goodness of pronunciation of every phone.

    Give a `corpus`, or its `audio` and `transcription`.
    `phones` lists the expected phones of some or all utterances, in place of the dictionary's.
    `output` gets JSON Lines, and `html` a page on which to see and hear the phones.
    `evidence` scales the likelihoods, as docs/pronunciation.md explains.
    """
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must be a probability, from 0 to 1, not {threshold}")
    if not 0 < evidence < math.inf:
        raise UsageError(f"the evidence must be a positive number of frames, not {evidence}")
    corpus = speech.read_corpus(corpus, audio, transcription)
    corpus.report_untranscribed()
    model = as_model(model)
    inputs = [transcription, *names_of(dictionary), phones, model.dictionary, *model.path.glob("*")]
    inputs += {path for utterance in corpus for path in (utterance.audio, utterance.source)}
    for target, other in (output, html), (html, output):
        if target:
            ownership.check_output(Path(target), [other, *inputs])
    listed, refused = _listed(Path(phones), corpus, model.phones) if phones else ({}, {})
    usable = [utterance for utterance in corpus if utterance.id not in refused]
    unlisted = [utterance for utterance in usable if utterance.id not in listed]
    lexicon = Lexicon((), model.fillers, model.phones)
    if unlisted:
        lexicon = model.lexicon(dictionary, language)
    read = texts.read(unlisted, lexicon, unknown_words)
    lexicon.add(entry for entries in listed.values() for entry in entries)
    for name, entries in listed.items():
        read[name] = phrases.of_words([entry.word for entry in entries])
    assessor = Assessor(model, lexicon, threshold, evidence, jobs or parallel.usable_cores())
    with progress_bar.shown(progress) as advance:
        outcomes = [*map(Skip._make, refused.items()), *assessor.score(usable, read, advance)]
    skipped = sorted(each for each in outcomes if isinstance(each, Skip))
    result = PronunciationScores([x for x in outcomes if not isinstance(x, Skip)], skipped)
    speech.report(skipped, len(result.utterances))
    if html:  # first, since it reads the audio again and so is the likelier to fail
        with ownership.beside(Path(html)).writing():
            rate = model.front_end.samprate
            page.write(Path(html), result.utterances, result.skipped, corpus, rate, threshold)
    if output:
        with ownership.beside(Path(output)).writing():
            files.write_text(Path(output), time_files.json_lines(result.utterances))
    guesses, listing = texts.heard_guesses(result.utterances, lexicon), None
    if named := output or html:
        listing = texts.guesses_beside(Path(named), names_of(dictionary))
        texts.write_guesses(guesses, listing)
    texts.report_guesses(guesses, listing)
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
