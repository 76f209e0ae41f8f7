"""Find wrong transcripts by aligning each utterance alone, and counting the words not found.

This is for a corpus that has too few utterances to compare with each other.
"""

from collections.abc import Sequence
from functools import partial

from pstrain.alignment import speech
from pstrain.alignment.text_aligner import Placement
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.frontend.recording import Recording
from pstrain.model import AcousticModel
from pstrain.reporting.faults import Skip
from pstrain.text.lexicon import Lexicon

# A text counts as right if the words that were not found are at most this many, plus this share of
# all its words.
_MISSING_WORDS = 2
_MISSING_SHARE = 0.2


def find(
    model: AcousticModel,
    utterances: Sequence[Utterance],
    texts: Texts,
    lexicon: Lexicon,
    n_threads: int,
) -> dict[str, float]:
    """Align each utterance, and return {id: fit} for those whose text seems wrong.

    The fit scores how well the text matches the speech. The lowest fit comes first.
    """
    aligner = model.text_aligner(lexicon).for_checking()
    sound_of = partial(Recording.of_utterance, rate=model.front_end.samprate, upsamples=True)
    fits = {}
    outcomes = speech.each_recording(utterances, texts, sound_of, aligner.place, n_threads)
    for utterance, outcome in outcomes:
        if not isinstance(outcome, Skip) and _is_wrong(outcome):
            fits[utterance.id] = outcome.fit
    return dict(sorted(fits.items(), key=lambda item: item[1]))


def _is_wrong(placement: Placement) -> bool:
    n_word = len(placement.words)
    n_missing = sum(not word.phones for word in placement.words)
    none_was_found = n_word > 0 and n_missing == n_word
    return none_was_found or n_missing > _MISSING_WORDS + _MISSING_SHARE * n_word
