"""Count the phones and triphones of transcripts."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from pathlib import Path
from typing import NamedTuple, TypeVar

from pstrain import files
from pstrain.errors import some_of
from pstrain.formats.mdef_table import BEGIN, END, INSIDE, POSITIONS, SILENCE, SINGLE
from pstrain.text.lexicon import Lexicon
from pstrain.trees.inventory import Inventory

log = logging.getLogger(__name__)

Phones = tuple[int, ...]
Part = TypeVar("Part")


class Readings(NamedTuple):
    """The ways in which a transcript may be spoken and modelled."""

    every_pronunciation: bool = False
    optional_silence: bool = False
    decoder_contexts: bool = False


class TriphoneCounts(NamedTuple):
    phones: list[int]  # by phone
    triphones: Counter[int]  # by key


class _Word(NamedTuple):
    """What a word's pronunciations hold; a part that several of them share is here once."""

    phones: list[int]
    inside: list[Phones]  # base, left, right
    openings: set[Phones]  # base, right
    closings: set[Phones]  # base, left
    singles: set[int]
    firsts: set[int]  # the contexts that it gives its neighbours
    lasts: set[int]


def count(
    texts: Iterable[Sequence[str]], lexicon: Lexicon, inventory: Inventory, readings: Readings
) -> TriphoneCounts:
    text = _running_text(texts, lexicon)
    context, silence = inventory.as_context, inventory.index[SILENCE]
    pause = {silence} if readings.optional_silence else set()
    words = {"": _Word([], [], set(), set(), set(), {silence}, {silence})}
    for name in set(text) - {""}:
        entries = lexicon.pronunciations(name, every=readings.every_pronunciation)
        variants = [[inventory.index[phone] for phone in entry.phones] for entry in entries]
        words[name] = _word(variants, context, pause)

    rows: list[Phones] = []  # base, left, right, position, count
    phones = [0] * len(context)
    for name, n in Counter(text).items():
        rows += [(*triphone, INSIDE, n) for triphone in words[name].inside]
        for phone in words[name].phones:
            phones[phone] += n
    for (before, after), n in Counter(pairwise(text)).items():
        one, other = words[before], words[after]
        rows += [(b, left, right, END, n) for b, left in one.closings for right in other.firsts]
        rows += [(b, left, right, BEGIN, n) for b, right in other.openings for left in one.lasts]
    trios = zip(text, text[1:], text[2:], strict=False)
    for (before, name, after), n in Counter(t for t in trios if words[t[1]].singles).items():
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
    """Return all the dictionary's words in turn, with "" at line ends and for unknown words."""
    text, unknown = [""], {}
    for tokens in texts:
        for token in tokens:
            if (words := lexicon.resolve(token)) is None:
                unknown[token] = words = ("",)
            text += words
        text.append("")
    lexicon.report_respellings()
    if unknown:
        log.warning("not in the dictionary, so not counted: %s", some_of(list(unknown)))
    return text


def _word(variants: Sequence[Sequence[int]], context: Sequence[int], pause: set[int]) -> _Word:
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


def _unite(held: list[Part], parts: Sequence[Part]) -> None:
    """Add parts until `held` has each as often as `parts` does."""
    held += (Counter(parts) - Counter(held)).elements() if held else parts


def frequent(
    candidates: Sequence[int], counts: TriphoneCounts, min_count: int, max_kept: int
) -> list[int]:
    """Keep the candidates seen `min_count` times, or more often if that leaves over `max_kept`."""
    seen = list(map(counts.triphones.get, candidates, repeat(0)))
    if len(seen) > max_kept:
        min_count = max(min_count, sorted(seen)[-max_kept - 1] + 1)
    return [key for key, n in zip(candidates, seen, strict=True) if n >= min_count]


def write(path: Path, counts: TriphoneCounts, inventory: Inventory) -> None:
    names = inventory.phones
    lines = ["base\tleft\tright\twdpos\tcount\n"]
    lines += [f"{names[p]}\t-\t-\t-\t{n}\n" for p in inventory.by_name if (n := counts.phones[p])]
    keys = sorted(counts.triphones)
    for key, base, left, right, position in zip(keys, *inventory.columns(keys), strict=True):
        n = counts.triphones[key]
        lines.append(f"{names[base]}\t{names[left]}\t{names[right]}\t{POSITIONS[position]}\t{n}\n")
    files.write_text(path, "".join(lines))
