"""The phones and triphones of a model, and the untied model definition that lists them."""

from array import array
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pstrain import files, limits
from pstrain.errors import InputError
from pstrain.formats import phone_list
from pstrain.formats.mdef_table import (
    BEGIN,
    END,
    INSIDE,
    NONE,
    POSITIONS,
    SENONES,
    SILENCE,
    SINGLE,
    TMAT,
    MdefTable,
)


class Inventory:
    """The base phones. A triphone is known by a key, and keys ascend in the rows' order."""

    def __init__(self, phones: tuple[str, ...], is_filler: Sequence[bool]) -> None:
        self.phones, self.is_filler, self.ignore_position = phones, is_filler, False
        self.index = {phone: index for index, phone in enumerate(phones)}
        self.by_name = [self.index[phone] for phone in sorted(phones, key=files.encode)]
        self._rank = sorted(range(len(phones)), key=self.by_name.__getitem__)

    @cached_property
    def as_context(self) -> list[int]:
        """The phone that each counts as when it is a context: silence for a filler."""
        return [self.index[SILENCE] if x else phone for phone, x in enumerate(self.is_filler)]

    def key(self, base: int, left: int, right: int, position: int) -> int:
        rank, size = self._rank, len(self.phones)
        phones = (rank[base] * size + rank[left]) * size + rank[right]
        return phones * len(POSITIONS) + (INSIDE if self.ignore_position else position)

    def columns(self, keys: Sequence[int]) -> list[list[int]]:
        """Return the triphones' base phones, left and right contexts, and positions."""
        by_name, size, n_position = self.by_name, len(self.phones), len(POSITIONS)
        steps = (n_position * size**power for power in (2, 1, 0))
        phones = [[by_name[key // step % size] for key in keys] for step in steps]
        return [*phones, [key % n_position for key in keys]]

    def model(self, keys: Sequence[int], n_state: int, *, ties_states: bool = False) -> MdefTable:
        """Give every state of the base phones and of these triphones its own senone."""
        n_phone, n_row, width = len(self.phones), len(self.phones) + len(keys), SENONES + n_state
        step = 1 if ties_states else n_state
        if n_row * step > limits.SENONES:
            raise InputError(f"the model needs more than the limit of {limits.SENONES:,} senones")
        cells = array("i", [0]) * (n_row * width)
        for column, values in enumerate(self.columns(keys)):
            own = [NONE] * n_phone if column else list(range(n_phone))
            cells[column::width] = array("i", own + values)
        cells[TMAT::width] = cells[::width]
        for state in range(n_state):
            cells[SENONES + state :: width] = array("i", range(state % step, n_row * step, step))
        return MdefTable(self.phones, self.is_filler, cells, n_state, n_row * step, n_phone)


def is_filler(phone: str) -> bool:
    return phone == SILENCE or phone.startswith("+")


def from_list(phones: Collection[str], path: Path) -> Inventory:
    misspelt = [phone for phone in phones if phone.upper() == SILENCE]
    if misspelt and SILENCE not in phones:
        raise InputError(f"silence must be called {SILENCE}, not {misspelt[0]}", path)
    ordered = tuple(sorted({*phones, SILENCE}, key=files.encode))
    return _checked(ordered, [False] * len(ordered), path)


def from_model(model: MdefTable, path: Path) -> Inventory:
    if SILENCE not in model.phones:
        raise InputError(f"has no phone {SILENCE}", path)
    return _checked(model.phones, model.is_filler, path)


def _checked(phones: tuple[str, ...], marked: Sequence[bool], path: Path) -> Inventory:
    if len(phones) > limits.PHONES:
        raise InputError(f"has more than the limit of {limits.PHONES:,} phones", path)
    return Inventory(phones, [x or is_filler(p) for p, x in zip(phones, marked, strict=True)])


def triphones_of(inventory: Inventory, model: MdefTable) -> list[int]:
    return sorted(set(map(inventory.key, *map(model.triphone_column, range(TMAT)))))


def listed_triphones(
    inventory: Inventory, listed: Sequence[phone_list.Triphone], path: Path
) -> list[int]:
    """Return the keys of a list's triphones, less those that name a filler."""
    keys = set()
    for phones, position, line in listed:
        if unknown := [phone for phone in phones if phone not in inventory.index]:
            raise InputError(f"{unknown[0]} is not one of the base phones", path, line)
        base, left, right = own = [inventory.index[phone] for phone in phones]
        if not any(inventory.is_filler[phone] for phone in own):
            keys.add(inventory.key(base, left, right, position))
    return sorted(keys)


def possible_triphones(inventory: Inventory, words: Iterable[tuple[str, ...]]) -> list[int]:
    """Return the keys of the triphones in any sequence of these pronunciations."""
    words, index, key = set(words), inventory.index, inventory.key
    context = dict(zip(inventory.phones, inventory.as_context, strict=True))
    speech = {phone: n for phone, n in index.items() if not inventory.is_filler[n]}
    # Keys are sums, so each context that a neighbouring word can give is something to add.
    first = inventory.by_name[0]
    origin, lefts, rights = key(first, first, first, 0), {SILENCE}, {SILENCE}
    lefts.update(word[-1] for word in words)
    rights.update(word[0] for word in words)
    to_left = sorted({key(first, context[phone], first, 0) - origin for phone in lefts})
    to_right = sorted({key(first, first, context[phone], 0) - origin for phone in rights})
    spoken = [word for word in words if word[0] in speech]
    inside = {trio for word in spoken for trio in zip(word[1:], word, word[2:], strict=False)}
    keys = [key(speech[b], context[x], context[y], INSIDE) for b, x, y in inside if b in speech]
    for base, *after in {word[:2] for word in spoken}:
        if after:
            opening = key(speech[base], first, context[after[0]], BEGIN)
            keys += [opening + left for left in to_left]
        else:
            single = key(speech[base], first, first, SINGLE)
            keys += [single + left + right for left in to_left for right in to_right]
    for before, base in {word[-2:] for word in spoken if word[1:] and word[-1] in speech}:
        closing = key(speech[base], context[before], first, END)
        keys += [closing + right for right in to_right]
    keys.sort()
    return list(dict.fromkeys(keys))
