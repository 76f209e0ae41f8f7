"""The model definition: which senones and transition matrix each phone in context uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pstrain import files, limits
from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats import binary_mdef
from pstrain.memo import remembered

SILENCE = "SIL"
POSITIONS = "beis"  # in a word: begin, end, inside, single; a position is an index into this
BEGIN, END, INSIDE, SINGLE = range(4)
NONE = -1  # the contexts and position of a base phone
_SIZES = ("n_base", "n_tri", "n_state_map", "n_tied_state", "n_tied_ci_state", "n_tied_tmat")


@dataclass(frozen=True, eq=False)
class ModelDef:
    """A row is one model. The first `n_phone` rows are the base phones, the rest triphones."""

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
        """The base phone of each senone (of its last row, where phones share one)."""
        phone = np.zeros(self.n_senone, np.int32)
        phone[self.senones] = self.triphones[:, :1]
        return phone

    def keys(self, triphones: Ints) -> Ints:
        """One integer for each (base, left, right, position), ascending in stock's row order."""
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
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[places] == wanted, order[places], NONE).astype(np.int32)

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
    if len(model.phone_index) < model.n_phone:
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
    lines = [line for line in files.read_lines(path) if line[1][0] != "#"]
    if len(lines) < 8 or lines[0][1] != "0.3":
        raise InputError("not a model definition: it must begin with 0.3 and six sizes", path)
    sizes = []
    for (number, line), name in zip(lines[1:], _SIZES, strict=False):
        value, *rest = line.split()
        if rest != [name] or not value.isdecimal() or len(value) > 9:
            raise InputError(f"expected a number and '{name}'", path, number)
        sizes.append(int(value))
    n_phone, n_triphone, n_state_map, n_senone, _, n_tmat = sizes
    rows = lines[7:]
    if not n_phone or len(rows) != n_phone + n_triphone:
        raise InputError(f"declares {n_phone + n_triphone} models but has {len(rows)}", path)
    n_state = n_state_map // len(rows) - 1
    if n_state < 1 or n_state_map % len(rows):
        raise InputError("n_state_map does not fit the number of models", path, lines[3][0])
    phones = tuple(line.split()[0] for _, line in rows[:n_phone])
    try:
        is_filler, table = _parse_rows([line for _, line in rows], phones, n_state)
    except ValueError:
        raise _first_bad_row(rows, phones, n_state, path) from None
    columns = (np.ascontiguousarray(part) for part in (table[:, :4], table[:, 4], table[:, 5:]))
    triphones, tmat, senones = columns
    return ModelDef(phones, is_filler[:n_phone], triphones, tmat, senones, n_senone, n_tmat)


def _parse_rows(lines: Sequence[str], phones: Sequence[str], n_state: int) -> tuple[Bools, Int32]:
    """Parse column by column, which is several times as fast as line by line."""
    width = n_state + 7
    fields = " ".join(lines).split()
    if len(fields) != width * len(lines) or set(fields[width - 1 :: width]) != {"N"}:
        raise ValueError(f"expected {width} fields, the last being N")
    phone = {"-": NONE} | {name: index for index, name in enumerate(phones)}
    position = {"-": NONE} | {name: index for index, name in enumerate(POSITIONS)}
    table = np.empty((len(lines), n_state + 5), np.int32)
    try:
        for column, names in enumerate((phone, phone, phone, position)):
            table[:, column] = [names[field] for field in fields[column::width]]
        for column in range(5, width - 1):
            table[:, column - 1] = list(map(int, fields[column::width]))
    except KeyError as error:
        raise ValueError(f"{error} is not a base phone or a position") from None
    except (ValueError, OverflowError):
        raise ValueError("the matrix and the senones must be whole numbers") from None
    if "-" in phones:
        table[table[:, 3] == NONE, 1:3] = NONE
    attributes = fields[4 : width * len(phones) : width]
    return np.array(["filler" in attribute.split(",") for attribute in attributes]), table


def _first_bad_row(
    rows: Sequence[tuple[int, str]], phones: Sequence[str], n_state: int, path: Path
) -> InputError:
    for number, line in rows:
        try:
            _parse_rows([line], phones, n_state)
        except ValueError as error:
            return InputError(str(error), path, number)
    return InputError("its rows cannot be read", path)


def write(path: Path, model: ModelDef) -> None:
    n_row = len(model.triphones)
    sizes = (
        model.n_phone,
        n_row - model.n_phone,
        n_row * (model.n_state + 1),
        model.n_senone,
        model.n_ci_senone,
        model.n_tmat,
    )
    header = ["0.3", *(f"{size} {name}" for size, name in zip(sizes, _SIZES, strict=True))]
    header.append("# base left right position attribute matrix senones... exit\n")
    names = [*model.phones, "-"]
    base, left, right, position = model.triphones.T
    numbers = [str(number) for number in range(max(model.n_senone, model.n_tmat))]
    columns = [
        *(_column(names, phones) for phones in (base, left, right)),
        _column([*POSITIONS, "-"], position),
        _column(["n/a", "filler"], model.is_filler[base].astype(np.int32)),
        _column(numbers, np.column_stack([model.tmat, model.senones])),
        np.tile(np.frombuffer(b"N\n", np.uint8), (n_row, 1)),
    ]
    files.write_bytes(path, files.encode("\n".join(header)), np.hstack(columns).tobytes())


def _column(texts: Sequence[str], indices: Ints) -> NDArray[np.uint8]:
    """Return the bytes of `texts[index]` for each row, right-aligned and followed by a space."""
    encoded = [files.encode(text) for text in texts]
    width = max(map(len, encoded)) + 1
    table = np.array([text.rjust(width) + b" " for text in encoded])
    return table[indices].view(np.uint8).reshape(len(indices), -1)
