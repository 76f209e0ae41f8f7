"""The phones and triphones of a model, and the untied model definition that lists them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from pstrain import files, limits
from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats import mdef, phone_list
from pstrain.formats.mdef import BEGIN, END, INSIDE, POSITIONS, SILENCE, SINGLE, ModelDef


@dataclass(frozen=True, eq=False)
class Inventory:
    """The base phones. A set of triphones is an array of keys, which ascend in the rows' order."""

    phones: tuple[str, ...]
    is_filler: Bools
    ignore_position: bool = False

    @cached_property
    def index(self) -> dict[str, int]:
        return {phone: index for index, phone in enumerate(self.phones)}

    @cached_property
    def as_context(self) -> Ints:
        """The phone that each counts as when it is a context: silence for a filler."""
        return np.where(self.is_filler, self.index[SILENCE], np.arange(len(self.phones)))

    @cached_property
    def by_name(self) -> Ints:
        return np.array([self.index[phone] for phone in sorted(self.phones, key=files.encode)])

    @property
    def _shape(self) -> tuple[int, ...]:
        return *[len(self.phones)] * 3, len(POSITIONS)

    def keys(self, base: Ints, left: Ints, right: Ints, position: Ints | int) -> Ints:
        """Return the key of each triphone; the arguments are broadcast together."""
        rank = np.argsort(self.by_name)
        parts = rank[base], rank[left], rank[right], INSIDE if self.ignore_position else position
        return np.ravel(np.ravel_multi_index(parts, self._shape))

    def triphones(self, keys: Ints) -> Int32:
        *ranks, position = np.unravel_index(keys, self._shape)
        return np.stack([*(self.by_name[rank] for rank in ranks), position], 1, dtype=np.int32)

    def model(self, keys: Ints, n_state: int) -> ModelDef:
        """Give every state of the base phones and of these triphones its own senone."""
        n_senone = (len(self.phones) + len(keys)) * n_state
        if n_senone > limits.SENONES:
            raise InputError(f"the model needs more than the limit of {limits.SENONES:,} senones")
        rows = np.concatenate([mdef.base_rows(len(self.phones)), self.triphones(keys)])
        senones = np.arange(n_senone, dtype=np.int32).reshape(-1, n_state)
        tmat = rows[:, 0].copy()
        return ModelDef(
            self.phones, self.is_filler, rows, tmat, senones, n_senone, len(self.phones)
        )


def is_filler(phone: str) -> bool:
    return phone == SILENCE or phone.startswith("+")


def from_list(phones: Collection[str], path: Path) -> Inventory:
    misspelt = [phone for phone in phones if phone.upper() == SILENCE]
    if misspelt and SILENCE not in phones:
        raise InputError(f"silence must be called {SILENCE}, not {misspelt[0]}", path)
    ordered = tuple(sorted({*phones, SILENCE}, key=files.encode))
    return _checked(ordered, np.zeros(len(ordered), bool), path)


def from_model(model: ModelDef, path: Path) -> Inventory:
    if SILENCE not in model.phones:
        raise InputError(f"has no phone {SILENCE}", path)
    return _checked(model.phones, model.is_filler, path)


def _checked(phones: tuple[str, ...], marked: Bools, path: Path) -> Inventory:
    if len(phones) > limits.PHONES:
        raise InputError(f"has more than the limit of {limits.PHONES:,} phones", path)
    return Inventory(phones, marked | [is_filler(phone) for phone in phones])


def listed_triphones(
    inventory: Inventory, listed: Sequence[phone_list.Triphone], path: Path
) -> Ints:
    """Return the keys of a list's triphones, less those that name a filler."""
    rows = []
    for phones, position, line in listed:
        if unknown := [phone for phone in phones if phone not in inventory.index]:
            raise InputError(f"{unknown[0]} is not one of the base phones", path, line)
        rows.append([*(inventory.index[phone] for phone in phones), position])
    table = np.array(rows, np.int32).reshape(-1, 4)
    return distinct(inventory.keys(*table[~inventory.is_filler[table[:, :3]].any(axis=1)].T))


def possible_triphones(inventory: Inventory, words: Sequence[Sequence[str]]) -> Ints:
    """Return the keys of the triphones in any sequence of these pronunciations."""
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    phones = np.fromiter(map(inventory.index.__getitem__, chain.from_iterable(words)), np.intp)
    contexts, last = inventory.as_context[phones], np.cumsum(lengths) - 1
    first, silence = last + 1 - lengths, inventory.index[SILENCE]
    lefts = distinct(np.append(contexts[last], silence))[:, np.newaxis]
    rights = distinct(np.append(contexts[first], silence))[:, np.newaxis, np.newaxis]

    positions = np.full(len(phones), INSIDE)
    positions[first], positions[last], positions[first[lengths == 1]] = BEGIN, END, SINGLE
    fillers = inventory.is_filler[phones]
    positions[fillers | np.repeat(fillers[first], lengths)] = mdef.NONE
    begin, end, inside, single = (
        np.flatnonzero(positions == position) for position in (BEGIN, END, INSIDE, SINGLE)
    )

    def with_neighbour(places: Ints, step: int) -> tuple[Ints, Ints]:
        size = len(inventory.phones)
        return np.divmod(distinct(phones[places] * size + contexts[places + step]), size)

    (opening, second), (closing, before) = with_neighbour(begin, 1), with_neighbour(end, -1)
    keys = [
        inventory.keys(opening, lefts, second, BEGIN),
        inventory.keys(closing, before, rights, END),
        inventory.keys(phones[inside], contexts[inside - 1], contexts[inside + 1], INSIDE),
        inventory.keys(distinct(phones[single]), lefts, rights, SINGLE),
    ]
    return distinct(np.concatenate(keys))


def distinct(values: Ints) -> Ints:
    """Return what np.unique would, by a sort, which is many times quicker than its hashing."""
    ordered = np.sort(values)
    return ordered.compress(np.diff(ordered, prepend=-1))
