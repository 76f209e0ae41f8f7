"""The model definition: which senones and transition matrix each phone in context uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pstrain import files, limits
from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats import binary_mdef, columns
from pstrain.memo import remembered

SILENCE = "SIL"
POSITIONS = "beis"  # in a word: begin, end, inside, single; a position is an index into this
BEGIN, END, INSIDE, SINGLE = range(4)
NONE = -1  # the contexts and position of a base phone
_SIZES = ("n_base", "n_tri", "n_state_map", "n_tied_state", "n_tied_ci_state", "n_tied_tmat")
_LEGEND = "#\n# Columns definitions\n#base lft  rt p attrib tmat      ... state id's ...\n"
# The rows of a phone called # are indented too, but end with N.
_INDENTED_COMMENT = re.compile(r"^[^\S\n]++#(?!.*[^\S\n]N[^\S\n]*$).*", re.MULTILINE)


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


def base_rows(n_phone: int) -> Int32:
    rows = np.full((n_phone, 4), NONE, np.int32)
    rows[:, 0] = np.arange(n_phone)
    return rows


@remembered(4)
def read(path: Path) -> ModelDef:
    """Read the text form, or PocketSphinx's binary one."""
    model = ModelDef(*binary_mdef.read(path)) if binary_mdef.is_binary(path) else _read_text(path)
    if problem := _inconsistency(model):
        raise InputError(f"the model definition {problem}", path)
    return model


def _inconsistency(model: ModelDef) -> str | None:
    contexts = model.triphones[model.n_phone :]
    if len(set(model.phones)) < model.n_phone:
        return "lists a base phone twice"
    if not np.array_equal(model.triphones[: model.n_phone], base_rows(model.n_phone)):
        return "does not begin with its base phones"
    if ((contexts < 0) | (contexts >= [*[model.n_phone] * 3, len(POSITIONS)])).any():
        return "has a triphone without a valid context or position"
    if model.n_senone > min(limits.SENONES, 16 * model.senones.size + 65536):
        return f"declares {model.n_senone:,} senones, far more than it uses"
    if model.n_tmat > len(model.tmat) + 65536 or model.n_state > limits.STATES_PER_PHONE:
        return "declares an absurd number of transition matrices or states"
    if model.senones.min() < 0 or model.senones.max() >= model.n_senone:
        return f"uses a senone outside 0 to {model.n_senone - 1}"
    if model.tmat.min() < 0 or model.tmat.max() >= model.n_tmat:
        return f"uses a transition matrix outside 0 to {model.n_tmat - 1}"
    return None


def _read_text(path: Path) -> ModelDef:
    text = files.read_text(path)
    if text.count("#") > text.count("\n#") + text.startswith("#"):
        text = _INDENTED_COMMENT.sub("", text)
    header, body = columns.Text(path, text).split(1 + len(_SIZES))
    n_phone, n_triphone, n_state_map, n_senone, _, n_tmat = _sizes(header, path)
    n_row, base_lines = n_phone + n_triphone, body.split(n_phone)[0]
    if not 1 <= n_phone == len(base_lines):
        raise InputError(f"declares {n_row} models but has {len(base_lines)}", path)
    n_state = n_state_map // n_row - 1
    if not 1 <= n_state <= limits.STATES_PER_PHONE or n_state_map % n_row:
        raise InputError("n_state_map does not fit the number of models", path, header[3][0])
    base_fields = [line.split() for _, line in base_lines]
    phones = tuple(fields[0] for fields in base_fields)
    phone = {"-": NONE} | {name: index for index, name in enumerate(phones)}
    position = {"-": NONE} | {name: index for index, name in enumerate(POSITIONS)}
    expected = (
        f"expected {n_state + 7} fields: a base phone, its contexts and position, an attribute, "
        "the matrix and the senones as whole numbers, and N"
    )
    kinds, names = f"nnnn-i{'i' * n_state}n", (phone, phone, phone, position, {"N": 0})
    table = columns.parse(body, kinds, expected, names).integers
    if len(table) != n_row:
        raise InputError(f"declares {n_row} models but has {len(table)}", path)
    if "-" in phones:
        table[table[:, 3] == NONE, 1:3] = NONE
    is_filler = np.array(["filler" in fields[4].split(",") for fields in base_fields])
    triphones, tmat, senones = (table[:, part].copy() for part in (slice(4), 4, slice(5, -1)))
    return ModelDef(phones, is_filler, triphones, tmat, senones, n_senone, n_tmat)


def _sizes(header: Sequence[tuple[int, str]], path: Path) -> list[int]:
    if len(header) <= len(_SIZES) or header[0][1] != "0.3":
        raise InputError("not a model definition: it must begin with 0.3 and six sizes", path)
    sizes = []
    for (number, line), name in zip(header[1:], _SIZES, strict=True):
        value, *rest = line.split()
        if rest != [name] or not value.isdecimal() or len(value) > 9:
            raise InputError(f"expected a number and '{name}'", path, number)
        sizes.append(int(value))
    return sizes


def write(path: Path, model: ModelDef, *, untied: bool = False) -> None:
    """Write the text form in tiestate's columns, or with `untied` in mk_mdef_gen's.

    SphinxTrain's Python package finds the table by counting lines, so the comments matter.
    """
    n_row = len(model.triphones)
    sizes = (
        model.n_phone,
        n_row - model.n_phone,
        n_row * (model.n_state + 1),
        model.n_senone,
        model.n_ci_senone,
        model.n_tmat,
    )
    header = ["# Generated by pstrain's mk_mdef_gen"] if untied else []
    header += ["0.3", *(f"{size} {name}" for size, name in zip(sizes, _SIZES, strict=True))]
    names, ending = [*model.phones, "-"], b"   N\n" if untied else b"N\n"
    base, left, right, position = model.triphones.T
    parts = [
        columns.of_texts(names, base, 5),
        *(columns.of_texts(names, context, 3) for context in (left, right)),
        columns.of_texts([*POSITIONS, "-"], position, 1),
        columns.of_texts(["n/a", "filler"], model.is_filler[base].astype(np.int32), 6),
        columns.of_numbers(model.tmat, 4),
        columns.of_numbers(model.senones, 4 if untied else 6),
        np.broadcast_to(np.frombuffer(ending, np.uint8), (n_row, len(ending))),
    ]
    files.write_bytes(path, files.encode("\n".join([*header, _LEGEND])), columns.joined(parts))


def write_binary(path: Path, model: ModelDef) -> None:
    """Write PocketSphinx's binary form."""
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
