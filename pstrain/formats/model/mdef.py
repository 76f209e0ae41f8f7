"""The model definition (mdef): which senones and transition matrix each triphone uses.

A senone is a tied HMM state. This module holds the definition as numpy arrays, and mdef_table.py
holds it as a plain table for programs that run without numpy.
"""

from array import array
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats.model import mdef_table
from pstrain.formats.model.mdef_table import NONE, POSITIONS, SENONES, SILENCE, TMAT, MdefTable
from pstrain.storage.memo import remembered


@dataclass(frozen=True, eq=False)
class ModelDef:
    """A model definition: a table with one row for each HMM.

    The first `n_phone` rows are the base phones, which have no context. The triphones follow.
    """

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
        triphones = rows[:, :TMAT].copy()
        tmat = rows[:, TMAT].copy()
        senones = rows[:, SENONES:].copy()
        is_filler = np.array(table.is_filler, bool)
        return cls(table.phones, is_filler, triphones, tmat, senones, table.n_senone, table.n_tmat)

    def table(self) -> MdefTable:
        rows = np.column_stack([self.triphones, self.tmat, self.senones]).astype(np.int32)
        cells = array("i", rows.tobytes())
        is_filler = self.is_filler.tolist()
        return MdefTable(self.phones, is_filler, cells, self.n_state, self.n_senone, self.n_tmat)

    @property
    def n_phone(self) -> int:
        return len(self.phones)

    @property
    def n_state(self) -> int:
        """The number of emitting states in each HMM."""
        return int(self.senones.shape[1])

    @cached_property
    def n_ci_senone(self) -> int:
        """The number of context-independent senones, which are numbered before all others."""
        return int(self.senones[: self.n_phone].max()) + 1

    @cached_property
    def phone_index(self) -> dict[str, int]:
        return {phone: index for index, phone in enumerate(self.phones)}

    @cached_property
    def senone_phone(self) -> Int32:
        """The index of each senone's base phone.

        If several base phones share a senone, the last HMM in the model definition that uses it
        decides.
        """
        phone = np.zeros(self.n_senone, np.int32)
        phone[self.senones] = self.triphones[:, :1]
        return phone

    @cached_property
    def n_sequence(self) -> int:
        """The number of HMMs that differ in their senones. PocketSphinx limits this number."""
        ordered = self.senones[np.lexsort(self.senones.T)]
        return 1 + int((ordered[1:] != ordered[:-1]).any(axis=1).sum())

    def keys(self, triphones: Ints) -> Ints:
        """Return an integer that identifies each triphone, for sorting and searching.

        Each row of `triphones` is (base phone, left phone, right phone, word position). Sorting by
        the integers puts the triphones in SphinxTrain's order.
        """
        # Adding 1 makes room for NONE, which is -1.
        base, left, right, position = triphones.T.astype(np.int64) + 1
        n_position = len(POSITIONS) + 1
        size = self.n_phone + 1
        return np.asarray(((base * size + left) * size + right) * n_position + position)

    @cached_property
    def _sorted_keys(self) -> tuple[Ints, Ints]:
        keys = self.keys(self.triphones)
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def find(self, triphones: Ints) -> Int32:
        """Return each triphone's row in the model definition, or NONE (-1) if it is not there.

        Each row of `triphones` is (base phone, left phone, right phone, word position).
        """
        keys, order = self._sorted_keys
        wanted = self.keys(triphones)
        indices = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[indices] == wanted, order[indices], NONE).astype(np.int32)

    def row_name(self, row: int) -> str:
        """Return the name of the HMM in one row of the model definition.

        It is the name of a base phone, or "base left right position" for a triphone.
        """
        base, left, right, position = self.triphones[row].tolist()
        if row < self.n_phone:
            return self.phones[row]
        return f"{self.phones[base]} {self.phones[left]} {self.phones[right]} {POSITIONS[position]}"


@remembered(4)
def read(path: Path) -> ModelDef:
    """Read a model definition, in the text form or in PocketSphinx's binary form."""
    return ModelDef.of_table(mdef_table.read(path))


def write(path: Path, model: ModelDef) -> None:
    """Write a model definition in the text form."""
    mdef_table.write(path, model.table())


def write_binary(path: Path, model: ModelDef) -> None:
    """Write a model definition in PocketSphinx's binary form.

    Raise `InputError` if the model is too large for PocketSphinx.
    """
    from pstrain.formats.model import binary_mdef

    for size, limit, what in (
        (model.n_phone, limits.DECODER_PHONES, "phones"),
        (model.n_senone, limits.DECODER_SENONES, "senones"),
        (model.n_sequence, limits.DECODER_SEQUENCES, "senone sequences"),
    ):
        if size > limit:
            raise InputError(f"the model has {size:,} {what}; PocketSphinx's limit is {limit:,}")
    silence = model.phone_index.get(SILENCE, NONE)
    sizes = binary_mdef.Sizes(model.n_ci_senone, model.n_senone, model.n_tmat, silence)
    binary_mdef.write(
        path, model.phones, model.is_filler, model.triphones, model.tmat, model.senones, sizes
    )
