"""List the phones and triphones of a model, and build an untied model definition from them.

In an untied model, every state of every triphone has a separate senone.
"""

from array import array
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.model.mdef_table import (
    BASE,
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
from pstrain.formats.text import phone_list
from pstrain.storage import files


class Inventory:
    """The base phones of a model, and a numbering of all their possible triphones.

    A phone is an index into `phones`. A triphone is one integer, called its key. Sorting the
    keys puts the triphones in the order of a model definition's rows.
    """

    def __init__(self, phones: tuple[str, ...], is_filler: Sequence[bool]) -> None:
        self.phones = phones
        self.is_filler = is_filler
        self.ignore_position = False  # if True, every triphone counts as word-internal
        self.index = {phone: index for index, phone in enumerate(phones)}
        # The phones in the byte order of their names, and each phone's place in that order.
        self.by_name = [self.index[phone] for phone in sorted(phones, key=files.encode)]
        self._rank = sorted(range(len(phones)), key=self.by_name.__getitem__)

    @cached_property
    def as_context(self) -> list[int]:
        """For each phone, the phone that represents it as a triphone's left or right context.

        That is SIL for a filler. Every other phone represents itself.
        """
        return [
            self.index[SILENCE] if filler else phone for phone, filler in enumerate(self.is_filler)
        ]

    def key(self, base: int, left: int, right: int, position: int) -> int:
        """Return the integer that identifies a triphone. `position` is its position in the word."""
        rank = self._rank
        size = len(self.phones)
        phones = (rank[base] * size + rank[left]) * size + rank[right]
        return phones * len(POSITIONS) + (INSIDE if self.ignore_position else position)

    def columns(self, keys: Sequence[int]) -> list[list[int]]:
        """Decode the integers from `key` into four lists that describe their triphones.

        The lists hold the base phones, the left contexts, the right contexts and the word
        positions.
        """
        by_name = self.by_name
        size = len(self.phones)
        n_position = len(POSITIONS)
        steps = (n_position * size**power for power in (2, 1, 0))
        phones = [[by_name[key // step % size] for key in keys] for step in steps]
        return [*phones, [key % n_position for key in keys]]

    def model(self, keys: Sequence[int], n_state: int, *, ties_states: bool = False) -> MdefTable:
        """Return an untied model definition of the base phones and the triphones in `keys`.

        Each phone has `n_state` emitting states, each with a separate senone. With
        `ties_states`, all the states of a phone share one senone.
        """
        n_phone = len(self.phones)
        n_row = n_phone + len(keys)
        width = SENONES + n_state
        senones_per_row = 1 if ties_states else n_state
        n_senone = n_row * senones_per_row
        if n_senone > limits.SENONES:
            raise InputError(f"the model needs more than the limit of {limits.SENONES:,} senones")
        cells = array("i", [0]) * (n_row * width)
        for column, of_triphones in enumerate(self.columns(keys)):
            # The base phones come first. They have no contexts and no position.
            of_base_phones = list(range(n_phone)) if column == BASE else [NONE] * n_phone
            cells[column::width] = array("i", of_base_phones + of_triphones)
        cells[TMAT::width] = cells[BASE::width]  # each base phone has one transition matrix
        for state in range(n_state):
            first = 0 if ties_states else state
            cells[SENONES + state :: width] = array("i", range(first, n_senone, senones_per_row))
        return MdefTable(self.phones, self.is_filler, cells, n_state, n_senone, n_phone)


def is_filler(phone: str) -> bool:
    """Return whether a phone's name marks it as silence or noise: SIL, or a name such as +NSN+."""
    return phone == SILENCE or phone.startswith("+")


def from_list(phones: Collection[str], path: Path) -> Inventory:
    """Return an `Inventory` whose base phones are `phones` and SIL, in sorted order.

    `path` is the file that listed the phones. It is used only in error messages.
    """
    misspelt = [phone for phone in phones if phone.upper() == SILENCE]
    if misspelt and SILENCE not in phones:
        raise InputError(f"silence must be called {SILENCE}, not {misspelt[0]}", path)
    ordered = tuple(sorted({*phones, SILENCE}, key=files.encode))
    return _checked(ordered, [False] * len(ordered), path)


def from_model(model: MdefTable, path: Path) -> Inventory:
    """Return an `Inventory` with the base phones of a model definition.

    `path` is the model definition's file. It is used only in error messages.
    """
    if SILENCE not in model.phones:
        raise InputError(f"has no phone {SILENCE}", path)
    return _checked(model.phones, model.is_filler, path)


def _checked(phones: tuple[str, ...], marked: Sequence[bool], path: Path) -> Inventory:
    """Return an `Inventory` of `phones`, or raise InputError if there are too many phones.

    A phone is a filler if its entry in `marked` is true, or if its name is that of a filler.
    """
    if len(phones) > limits.PHONES:
        raise InputError(f"has more than the limit of {limits.PHONES:,} phones", path)
    fillers = [mark or is_filler(phone) for phone, mark in zip(phones, marked, strict=True)]
    return Inventory(phones, fillers)


def triphones_of(inventory: Inventory, model: MdefTable) -> list[int]:
    """Return a model definition's triphones, as sorted integers from `Inventory.key`."""
    columns = [model.triphone_column(column) for column in range(TMAT)]
    return sorted(set(map(inventory.key, *columns)))


def listed_triphones(
    inventory: Inventory, listed: Sequence[phone_list.Triphone], path: Path
) -> list[int]:
    """Return the triphones of a phone list file, as sorted integers from `Inventory.key`.

    Triphones that contain a filler are left out. `path` names the file in error messages.
    """
    keys = set()
    for phones, position, line in listed:
        unknown = [phone for phone in phones if phone not in inventory.index]
        if unknown:
            raise InputError(f"{unknown[0]} is not one of the base phones", path, line)
        indices = [inventory.index[phone] for phone in phones]
        if not any(inventory.is_filler[phone] for phone in indices):
            base, left, right = indices
            keys.add(inventory.key(base, left, right, position))
    return sorted(keys)


def possible_triphones(inventory: Inventory, words: Iterable[tuple[str, ...]]) -> list[int]:
    """Return all the triphones that can occur within words and across word boundaries.

    The triphones are sorted integers from `Inventory.key`. `words` holds the pronunciations, each a
    tuple of phone names. Any word may follow any other.
    """
    words = set(words)
    key = inventory.key
    context = dict(zip(inventory.phones, inventory.as_context, strict=True))
    speech = {
        name: phone for name, phone in inventory.index.items() if not inventory.is_filler[phone]
    }
    spoken = [word for word in words if word[0] in speech]

    # A key is a sum of one term for each of its phones, and the term of the phone `zero` is 0.
    # So a key is computed once with `zero` as a context, and each real context is an offset.
    zero = inventory.by_name[0]
    origin = key(zero, zero, zero, 0)
    lefts = {SILENCE} | {word[-1] for word in words}
    rights = {SILENCE} | {word[0] for word in words}
    left_offsets = sorted({key(zero, context[name], zero, 0) - origin for name in lefts})
    right_offsets = sorted({key(zero, zero, context[name], 0) - origin for name in rights})

    inside = {trio for word in spoken for trio in zip(word[1:], word, word[2:], strict=False)}
    keys = [
        key(speech[base], context[before], context[after], INSIDE)
        for base, before, after in inside
        if base in speech
    ]
    for start in {word[:2] for word in spoken}:
        if len(start) == 2:
            opening = key(speech[start[0]], zero, context[start[1]], BEGIN)
            keys += [opening + left for left in left_offsets]
        else:
            single = key(speech[start[0]], zero, zero, SINGLE)
            keys += [single + left + right for left in left_offsets for right in right_offsets]
    for before, base in {word[-2:] for word in spoken if len(word) > 1 and word[-1] in speech}:
        closing = key(speech[base], context[before], zero, END)
        keys += [closing + right for right in right_offsets]
    keys.sort()
    return list(dict.fromkeys(keys))
