"""The model definition: which senones and transition matrix each phone in context uses."""

from array import array
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats import mdef_table
from pstrain.formats.mdef_table import NONE, POSITIONS, SENONES, SILENCE, TMAT, MdefTable
from pstrain.memo import remembered


@dataclass(frozen=True, eq=False)
class ModelDef:
    """A table with a row for each HMM: first the `n_phone` base phones, then the triphones."""

    phones: tuple[str, ...]
    is_filler: Bools  # (n_phone,)
    triphones: Int32  # (n_row, 4): base, left, right, position
    tmat: Int32  # (n_row,)
    senones: Int32  # (n_row, n_state)
    n_senone: int
    n_tmat: int

    @classmethod
    def of_table(cls, table: MdefTable) -> "ModelDef":
        rows = np.frombuffer(table.cells, np.int32).reshape(-1, table.width)
        parts = (rows[:, part].copy() for part in (slice(TMAT), TMAT, slice(SENONES, None)))
        triphones, tmat, senones = parts
        is_filler = np.array(table.is_filler, bool)
        return cls(table.phones, is_filler, triphones, tmat, senones, table.n_senone, table.n_tmat)

    def table(self) -> MdefTable:
        rows = np.column_stack([self.triphones, self.tmat, self.senones]).astype(np.int32)
        sizes = self.n_state, self.n_senone, self.n_tmat
        return MdefTable(self.phones, self.is_filler.tolist(), array("i", rows.tobytes()), *sizes)

    @property
    def n_phone(self) -> int:
        return len(self.phones)

    @property
    def n_state(self) -> int:
        return int(self.senones.shape[1])

    @cached_property
    def n_ci_senone(self) -> int:
        return int(self.senones[: self.n_phone].max()) + 1

    @cached_property
    def phone_index(self) -> dict[str, int]:
        return {phone: index for index, phone in enumerate(self.phones)}

    @cached_property
    def senone_phone(self) -> Int32:
        """Return the base phone of each senone (of its last row, where phones share one)."""
        phone = np.zeros(self.n_senone, np.int32)
        phone[self.senones] = self.triphones[:, :1]
        return phone

    @cached_property
    def n_sequence(self) -> int:
        """Return the number of distinct rows of senones, which PocketSphinx stores once each."""
        ordered = self.senones[np.lexsort(self.senones.T)]
        return 1 + int((ordered[1:] != ordered[:-1]).any(axis=1).sum())

    def keys(self, triphones: Ints) -> Ints:
        """Return an integer for each (base, left, right, position), ascending in stock's order."""
        base, left, right, position = triphones.T.astype(np.int64) + 1
        size = self.n_phone + 1
        return np.asarray(((base * size + left) * size + right) * 5 + position)

    @cached_property
    def _sorted_keys(self) -> tuple[Ints, Ints]:
        keys = self.keys(self.triphones)
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def find(self, triphones: Ints) -> Int32:
        """Return the row of each triphone, or NONE."""
        keys, order = self._sorted_keys
        wanted = self.keys(triphones)
        indices = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[indices] == wanted, order[indices], NONE).astype(np.int32)

    def row_name(self, row: int) -> str:
        base, left, right, position = self.triphones[row].tolist()
        if row < self.n_phone:
            return self.phones[row]
        return f"{self.phones[base]} {self.phones[left]} {self.phones[right]} {POSITIONS[position]}"


@remembered(4)
def read(path: Path) -> ModelDef:
    """Read the text form, or PocketSphinx's binary one."""
    return ModelDef.of_table(mdef_table.read(path))


def write(path: Path, model: ModelDef) -> None:
    """Write the text form."""
    mdef_table.write(path, model.table())


def write_binary(path: Path, model: ModelDef) -> None:
    """Write PocketSphinx's binary form."""
    from pstrain.formats import binary_mdef

    for size, limit, what in (
        (model.n_phone, limits.DECODER_PHONES, "phones"),
        (model.n_senone, limits.DECODER_SENONES, "senones"),
        (model.n_sequence, limits.DECODER_SEQUENCES, "senone sequences"),
    ):
        if size > limit:
            raise InputError(f"the model has {size:,} {what}; PocketSphinx's limit is {limit:,}")
    sizes = model.n_ci_senone, model.n_senone, model.n_tmat, model.phone_index.get(SILENCE, NONE)
    arrays = model.is_filler, model.triphones, model.tmat, model.senones
    binary_mdef.write(path, model.phones, *arrays, binary_mdef.Sizes(*sizes))
