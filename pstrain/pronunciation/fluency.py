"""Measure how much of a text was read, how fast, and with which pauses."""

from collections.abc import Sequence

from pstrain.pronunciation.evidence import AlignedSpeech
from pstrain.pronunciation.goodness import ScoredUtterance, ScoredWord
from pstrain.timings.timed_text import Stretch

MIN_PAUSE_MS = 250  # a shorter silence may be only the closure of a stop


def completeness(words: Sequence[ScoredWord]) -> float:
    """Return the share of the words that were spoken."""
    return round(len(_spoken(words)) / max(1, len(words)), 3)


def words_per_minute(words: Sequence[ScoredWord]) -> float | None:
    """Return the speaking rate from the first spoken word to the last, with the pauses."""
    spoken = _spoken(words)
    duration_ms = spoken[-1].end_ms - spoken[0].start_ms if spoken else 0
    return round(60_000 * len(spoken) / duration_ms, 1) if duration_ms else None


def pauses(words: Sequence[ScoredWord], speech: AlignedSpeech) -> list[Stretch]:
    """Return the silences between the spoken words. Speech that is not scored is no pause."""
    spoken = _spoken(words)
    if not spoken:
        return []
    sounds = [*spoken, *speech.untranscribed]
    for sentence in speech.sentences:
        # An embedder ends its words too early, so the acoustic model's phones count as well.
        phones = [Stretch(*times) for times in sentence.evidence.times.tolist()]
        offset_ms = sentence.stretch.start_ms
        sounds += [sound.shifted(offset_ms) for sound in (*phones, *sentence.unknown)]
    found = []
    end_ms = spoken[0].end_ms
    for sound in sorted(sounds, key=lambda sound: sound.start_ms):
        if end_ms + MIN_PAUSE_MS <= sound.start_ms <= spoken[-1].start_ms:
            found.append(Stretch(end_ms, sound.start_ms))
        end_ms = max(end_ms, sound.end_ms)
    return found


def summary(utterance: ScoredUtterance) -> str:
    """Return a line about the completeness, the speaking rate and the pauses of an utterance."""
    n_pause = len(utterance.pauses)
    seconds = sum(pause.duration_ms for pause in utterance.pauses) / 1000
    of_pauses = f"{n_pause} {'pause' if n_pause == 1 else 'pauses'} ({seconds:.1f} s)"
    return (
        f"{utterance.completeness:.0%} of the words spoken, "
        f"{utterance.speaking_rate or 0:.0f} words a minute, {of_pauses if n_pause else 'no pause'}"
    )


def _spoken(words: Sequence[ScoredWord]) -> list[Stretch]:
    spoken = (word.phones for word in words if word.phones)
    return [Stretch(phones[0].start_ms, phones[-1].end_ms) for phones in spoken]
