"""Count how often each phone and triphone occurs in the transcripts.

The counts decide which triphones the untied model has. Phones are indices into an `Inventory`.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from pathlib import Path
from typing import NamedTuple, TypeVar

from pstrain.errors import some_of
from pstrain.formats.model.mdef_table import BEGIN, END, INSIDE, POSITIONS, SILENCE, SINGLE
from pstrain.storage import files
from pstrain.text.lexicon import Lexicon
from pstrain.trees.inventory import Inventory

log = logging.getLogger(__name__)

Phones = tuple[int, ...]
Item = TypeVar("Item")

_BOUNDARY = ""  # stands for the edge of an utterance, or for a word that is out of vocabulary


class Readings(NamedTuple):
    """Options for counting a transcript's triphones: which pronunciations and pauses count."""

    every_pronunciation: bool = False  # count all the pronunciations of each word
    optional_silence: bool = False  # also count the triphones beside a pause between words
    decoder_contexts: bool = False  # a one-phone word has SIL on its right, as in PocketSphinx


class TriphoneCounts(NamedTuple):
    """The number of times that each phone and each triphone occurs."""

    phones: list[int]  # indexed by phone
    triphones: Counter[int]  # indexed by `Inventory.key`


class _Word(NamedTuple):
    """The phones and triphone contexts of one word, over all its pronunciations.

    A phone or triphone that several of the pronunciations share is listed only once.
    """

    phones: list[int]
    inside: list[Phones]  # word-internal triphones: (base, left, right)
    openings: set[Phones]  # first phones: (base, right)
    closings: set[Phones]  # last phones: (base, left)
    singles: set[int]  # pronunciations that have only one phone
    firsts: set[int]  # the right contexts that this word gives to the previous word
    lasts: set[int]  # the left contexts that this word gives to the next word


def count(
    texts: Iterable[Sequence[str]], lexicon: Lexicon, inventory: Inventory, readings: Readings
) -> TriphoneCounts:
    """Count the phones and triphones in `texts`, which holds the words of each utterance."""
    text = _running_text(texts, lexicon)
    silence = inventory.index[SILENCE]
    pause = {silence} if readings.optional_silence else set()
    words = {_BOUNDARY: _Word([], [], set(), set(), set(), {silence}, {silence})}
    for name in set(text) - {_BOUNDARY}:
        entries = lexicon.pronunciations(name, every=readings.every_pronunciation)
        variants = [[inventory.index[phone] for phone in entry.phones] for entry in entries]
        words[name] = _word(variants, inventory.as_context, pause)

    rows: list[Phones] = []  # (base, left, right, position, count)
    phones = [0] * len(inventory.phones)
    # Phones and word-internal triphones depend on one word.
    for name, n in Counter(text).items():
        rows += [(*triphone, INSIDE, n) for triphone in words[name].inside]
        for phone in words[name].phones:
            phones[phone] += n
    # The triphones at a word boundary depend on two words.
    for (before, after), n in Counter(pairwise(text)).items():
        first = words[before]
        second = words[after]
        for base, left in first.closings:
            rows += [(base, left, right, END, n) for right in second.firsts]
        for base, right in second.openings:
            rows += [(base, left, right, BEGIN, n) for left in first.lasts]
    # The triphone of a one-phone word depends on three words.
    trigrams = zip(text, text[1:], text[2:], strict=False)
    around_singles = Counter(trigram for trigram in trigrams if words[trigram[1]].singles)
    for (before, name, after), n in around_singles.items():
        lefts = words[before].lasts
        rights = {silence} if readings.decoder_contexts else words[after].firsts
        for base in words[name].singles:
            rows += [(base, left, right, SINGLE, n) for left in lefts for right in rights]

    triphones = Counter[int]()
    for base, left, right, position, n in rows:
        if not inventory.is_filler[base]:
            key = inventory.key(base, left, right, position)
            triphones[key] = triphones.get(key, 0) + n
    return TriphoneCounts(phones, triphones)


def _running_text(texts: Iterable[Sequence[str]], lexicon: Lexicon) -> list[str]:
    """Join the utterances into one list of dictionary words.

    _BOUNDARY surrounds each utterance, and replaces each word that is out of vocabulary.
    """
    text = [_BOUNDARY]
    unknown: dict[str, None] = {}  # used as a set that keeps its order
    for tokens in texts:
        for token in tokens:
            words = lexicon.resolve(token)
            if words is None:
                unknown[token] = None
                text.append(_BOUNDARY)
            else:
                text += words
        text.append(_BOUNDARY)
    lexicon.report_respellings()
    if unknown:
        log.warning("not in the dictionary, so not counted: %s", some_of(list(unknown)))
    return text


def _word(variants: Sequence[Sequence[int]], context: Sequence[int], pause: set[int]) -> _Word:
    """Collect the phones and triphone contexts of a word's pronunciations, `variants`.

    `context` maps each phone to the phone that represents it as a context: SIL for a filler, and
    otherwise itself. `pause` holds SIL if a pause may come before or after the word, and is
    otherwise empty.
    """
    word = _Word([], [], set(), set(), set(), set(pause), set(pause))
    for phones in variants:
        seen_as = [context[phone] for phone in phones]
        _unite(word.phones, phones)
        _unite(word.inside, list(zip(phones[1:], seen_as, seen_as[2:], strict=False)))
        word.firsts.add(seen_as[0])
        word.lasts.add(seen_as[-1])
        if len(phones) == 1:
            word.singles.add(phones[0])
        else:
            word.openings.add((phones[0], seen_as[1]))
            word.closings.add((phones[-1], seen_as[-2]))
    return word


def _unite(held: list[Item], items: Sequence[Item]) -> None:
    """Extend `held` until it contains each item at least as many times as `items` does."""
    if held:
        missing = Counter(items) - Counter(held)
        held.extend(missing.elements())
    else:
        held.extend(items)


def frequent(
    candidates: Sequence[int], counts: TriphoneCounts, min_count: int, max_kept: int
) -> list[int]:
    """Return the triphones in `candidates` that occur at least `min_count` times.

    Each triphone is an integer from `Inventory.key`. If more than `max_kept` triphones would
    remain, `min_count` is increased until at most that many do.
    """
    seen = list(map(counts.triphones.get, candidates, repeat(0)))
    if len(seen) > max_kept:
        min_count = max(min_count, sorted(seen)[-max_kept - 1] + 1)
    return [key for key, n in zip(candidates, seen, strict=True) if n >= min_count]


def write(path: Path, counts: TriphoneCounts, inventory: Inventory) -> None:
    """Write the phone and triphone counts as a tab-separated table."""
    names = inventory.phones
    lines = ["base\tleft\tright\twdpos\tcount\n"]
    for phone in inventory.by_name:
        if counts.phones[phone]:
            lines.append(f"{names[phone]}\t-\t-\t-\t{counts.phones[phone]}\n")
    keys = sorted(counts.triphones)
    for key, base, left, right, position in zip(keys, *inventory.columns(keys), strict=True):
        n = counts.triphones[key]
        lines.append(f"{names[base]}\t{names[left]}\t{names[right]}\t{POSITIONS[position]}\t{n}\n")
    files.write_text(path, "".join(lines))
