"""Find wrong texts one utterance at a time, where a corpus is too small to screen as a whole."""

from collections.abc import Sequence
from functools import partial

from pstrain.alignment import speech
from pstrain.alignment.text_aligner import Placement, TextAligner
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.frontend.recording import Recording
from pstrain.model import AcousticModel
from pstrain.reporting.faults import Skip
from pstrain.text.lexicon import Lexicon

# A right text may lack so many words, and this share of its words besides.
_MISSING_WORDS = 2
_MISSING_SHARE = 0.2


def find(
    model: AcousticModel,
    utterances: Sequence[Utterance],
    texts: Texts,
    lexicon: Lexicon,
    n_threads: int,
) -> dict[str, float]:
    """Return the fit of each utterance whose text is not its speech, by id and the worst first."""
    aligner = TextAligner(model.scorer(), model.config, lexicon, refines=False)
    sound_of = partial(Recording.of_utterance, rate=model.front_end.samprate, upsamples=True)
    fits = {}
    for each, found in speech.each_recording(utterances, texts, sound_of, aligner.place, n_threads):
        if not isinstance(found, Skip) and _is_wrong(found):
            fits[each.id] = found.fit
    return dict(sorted(fits.items(), key=lambda item: item[1]))


def _is_wrong(placement: Placement) -> bool:
    n_word = len(placement.words)
    n_missing = sum(not word.phones for word in placement.words)
    return n_missing == n_word > 0 or n_missing > _MISSING_WORDS + _MISSING_SHARE * n_word
