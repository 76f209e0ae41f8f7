"""Find the tiers of a TextGrid or an ELAN file that give the times of single words or phones."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

from pstrain.corpus.layouts import tier_kinds
from pstrain.corpus.layouts.tier_kinds import TierKind
from pstrain.corpus.marks import Marks, plain_label
from pstrain.formats.annotations.intervals import Interval, Tier
from pstrain.formats.annotations.textgrid import SHORTEST_GAP_SECONDS
from pstrain.formats.text.table import folded

# "MAU" is the tier of phones that the aligner MAUS writes.
_PHONE_NAME = re.compile(r"phones?|phonemes?|phon|phn|seg|segments?|mau")
_WORD_NAME = re.compile(r"words?|wrd|wd")
_LONGEST_PHONE_SECONDS = 0.25  # a tier whose median interval is longer does not hold phones
_LONGEST_PHONE_LETTERS = 3  # nor does one whose labels have more letters, on average


def find(tiers: Sequence[Tier], path: Path, texts: Sequence[str] = ()) -> dict[str, Marks]:
    """Return the marked times in the `tiers` of the file `path`, for each speaker.

    The keys are as `speaker_key` gives them, and "" stands for a speaker with no name. A tier of
    single words whose name does not say so counts only if its words are in the file's `texts`,
    which are the transcripts of its utterances. It might otherwise hold glosses.
    """
    spoken = {plain_label(word) for text in texts for word in text.split()}
    word_tiers = []
    phone_tiers = []
    for whole in tiers:
        tier = _with_labels_only(whole)
        if not tier.intervals or tier.has_points or not tier.has_own_times:
            continue
        if _holds_phones(tier):
            phone_tiers.append(tier)
        elif _holds_words(tier, spoken):
            word_tiers.append(tier)
    words = _best_by_speaker(word_tiers)
    phones = _best_by_speaker(phone_tiers)
    if len(words) == len(phones) == 1:  # they belong together, whatever their names are
        speaker = next(iter(words)) or next(iter(phones))
        return {speaker: Marks(path, *words.values(), *phones.values())}
    return {
        speaker: Marks(path, words.get(speaker, ()), phones.get(speaker, ()))
        for speaker in words | phones
    }


def speaker_key(name: str) -> str:
    """Return what is left of a speaker's or a tier's name without "words", "phones" and so on."""
    parts = re.findall(r"[^\W_]+", folded(name))
    return " ".join(
        part for part in parts if not (_PHONE_NAME.fullmatch(part) or _WORD_NAME.fullmatch(part))
    )


def without_overlaps(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    """Return the intervals in order of time, without any that overlaps the one before."""
    kept: list[Interval] = []
    for interval in sorted(intervals):
        if not kept or interval.start >= kept[-1].end - SHORTEST_GAP_SECONDS:
            kept.append(interval)
    return tuple(kept)


def _with_labels_only(tier: Tier) -> Tier:
    """Return a tier without its pauses, and without intervals whose times cannot be used."""
    labelled = []
    for start, end, text in tier.intervals:
        label = " ".join(text.split())
        is_pause = not label or label.lower() in tier_kinds.PAUSE_LABELS
        if not is_pause and start < end < float("inf"):
            labelled.append(Interval(start, end, label))
    return replace(tier, intervals=without_overlaps(labelled))


def _holds_phones(tier: Tier) -> bool:
    is_named = any(map(_PHONE_NAME.fullmatch, tier_kinds.words_in(tier.name.partition("@")[0])))
    if not is_named and tier_kinds.kind_of(tier) is not TierKind.PHONETIC:
        return False
    # Such a name is also given to the phonetic spelling of whole words or sentences.
    seconds = median(end - start for start, end, _ in tier.intervals)
    n_letter = fmean(sum(map(str.isalpha, text)) for _, _, text in tier.intervals)
    return seconds < _LONGEST_PHONE_SECONDS and n_letter <= _LONGEST_PHONE_LETTERS


def _holds_words(tier: Tier, spoken: set[str]) -> bool:
    kind = tier_kinds.kind_of(tier)
    if kind is TierKind.ANALYSIS or not tier_kinds.has_single_words(tier):
        return False
    are_spoken = [plain_label(interval.text) in spoken for interval in tier.intervals]
    return kind is TierKind.WORDS or 2 * sum(are_spoken) > len(are_spoken)


def _best_by_speaker(tiers: Sequence[Tier]) -> dict[str, tuple[Interval, ...]]:
    """Return the intervals of one tier for each speaker: the newest that pstrain added, if any."""
    by_speaker = defaultdict(list)
    for tier in tiers:
        by_speaker[speaker_key(tier_kinds.speaker_of(tier))].append(tier)

    def merit(tier: Tier) -> tuple[int, bool]:
        return tier_kinds.edition_of(tier.name), tier_kinds.kind_of(tier) is TierKind.WORDS

    return {
        speaker: tuple(max(rivals, key=merit).intervals) for speaker, rivals in by_speaker.items()
    }
