"""Select the speech on which to adapt a model.

Long recordings are cut into segments. Utterances that cannot be aligned, or whose text is wrong,
are left out.
"""

from pathlib import Path
from typing import NamedTuple, TextIO

from pstrain.adaptation import methods
from pstrain.alignment import cutting
from pstrain.alignment.speech import Speech
from pstrain.alignment.texts import Texts
from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError, Kind
from pstrain.hmm.batches import UtteranceSet
from pstrain.hmm.model import Hmm
from pstrain.model import AcousticModel, as_model
from pstrain.reporting.faults import Skip, report_skips
from pstrain.screening import corpus_screening, utterance_screening
from pstrain.screening.corpus_screening import Misfits
from pstrain.storage.files import Place
from pstrain.text.lexicon import Lexicon


class SelectedSpeech(NamedTuple):
    usable: UtteranceSet
    skipped: list[Skip]  # all of the other utterances, including the misfits
    misfits: Misfits  # the utterances whose text does not fit their speech


def with_long_recordings_cut(
    corpus: Corpus,
    model: AcousticModel,
    segment_with: AcousticModel | Place | None,
    lexicon: Lexicon,
    jobs: int | None,
    progress: TextIO | None,
) -> tuple[Corpus, list[Skip]]:
    """Return the corpus with its long recordings cut into segments, and the skipped recordings.

    A recording is skipped if it cannot be aligned. The recordings are aligned with the model
    `segment_with`, or else with `model`.
    """
    long = [utterance for utterance in corpus if cutting.is_long(utterance)]
    if not long:
        return corpus, []
    if segment_with:
        model = as_model(segment_with)
        lexicon = cutting.lexicon_for(model, lexicon.decodable(), lexicon.language)
    has_others = len(long) < len(corpus)
    cut = cutting.cut_for_training(model, long, lexicon, jobs, progress, has_others=has_others)
    return corpus.with_segments(long, cut.segments), cut.skipped


def alignable(model: Hmm, speech: Speech) -> SelectedSpeech:
    """Select the utterances that Baum-Welch can align with their text, and report the others."""
    summary, _ = methods.search(model, speech.usable)
    skipped = sorted(speech.skipped + summary.skipped)
    report_skips(skipped, summary.n_used)
    pairs = zip(speech.usable.utterances, summary.results, strict=True)
    usable = speech.usable.of(utterance for utterance, result in pairs if not result.problem)
    return SelectedSpeech(usable, skipped, Misfits())


def without_misfits(
    selected: SelectedSpeech, model: AcousticModel, corpus: Corpus, texts: Texts, listing: Path
) -> SelectedSpeech:
    """Leave out the utterances whose text does not fit their speech. Fail if most do not fit.

    A warning about them refers the user to the file `listing`, which is written later.
    """
    usable = selected.usable
    misfits = _find_misfits(model, usable, corpus, texts)
    new_skips = [
        Skip(utterance.entry.id, corpus_screening.reason(fit), Kind.WRONG_TEXT)
        for utterance, fit in misfits.items()
    ]
    if misfits:
        ids = [skip.id for skip in new_skips]
        corpus_screening.warn_of_set_aside(ids, len(usable.utterances), listing)
    kept = usable.of(utterance for utterance in usable.utterances if utterance not in misfits)
    return SelectedSpeech(kept, selected.skipped + new_skips, misfits)


def _find_misfits(
    model: AcousticModel, usable: UtteranceSet, corpus: Corpus, texts: Texts
) -> Misfits:
    """Return the utterances whose text does not fit their speech. Fail if most do not fit.

    The utterances are compared with each other if possible. Otherwise, as in a small corpus, each
    is judged alone.
    """
    verdict = corpus_screening.with_model(usable, model.hmm())
    if verdict:
        misfits = verdict.misfits
        most_are_wrong = verdict.most_are_wrong
    else:
        by_id = {utterance.entry.id: utterance for utterance in usable.utterances}
        utterances = [corpus[name] for name in by_id]
        fits = utterance_screening.find(model, utterances, texts, usable.lexicon, usable.n_threads)
        misfits = {by_id[name]: fit for name, fit in fits.items()}
        most_are_wrong = 2 * len(misfits) > len(by_id)
    if most_are_wrong:
        raise InputError(
            f"{corpus_screening.MOST_ARE_WRONG} Check also that the model suits the speech. "
            "To adapt in any case, give --no-screen"
        )
    return misfits
