"""What each -feat name and -svspec makes of the cepstra."""

import re
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.frontend.setting_error import SettingError

_STATIC, _DELTA, _LONG_DELTA, _SECOND_DELTA = (0,), (2, -2), (4, -4), (3, -1, 1, -3)
_ALIASES = {"cep": "1s_c", "cep_dcep": "1s_c_d", "1s_12c_12d_3p_12dd": "s3_1x39"}
_WHOLE_FRAMES: dict[str, list[tuple[int, ...]]] = {
    "1s_c": [_STATIC],
    "1s_c_d": [_STATIC, _DELTA],
    "1s_c_d_dd": [_STATIC, _DELTA, _SECOND_DELTA],
    "1s_c_d_ld_dd": [_STATIC, _DELTA, _LONG_DELTA, _SECOND_DELTA],
    "1s_3c": [(offset,) for offset in range(-3, 4)],
    "1s_4c": [(offset,) for offset in range(-4, 5)],
}
NAMES = (*_WHOLE_FRAMES, "s2_4x", "s3_1x39")


class FeatureTerm(NamedTuple):
    """Coefficients `first` to `end` of frame a, of a - b, or of (a - b) - (c - d)."""

    first: int
    end: int
    offsets: tuple[int, ...]


def streams(name: str, n_cep: int) -> list[list[FeatureTerm]]:
    name = _ALIASES.get(name, name)
    if name in _WHOLE_FRAMES:
        return [[FeatureTerm(0, n_cep, offsets) for offsets in _WHOLE_FRAMES[name]]]
    if name in NAMES:
        if n_cep != 13:
            raise InputError(f"the feature type {name} needs 13 cepstra, not {n_cep}")
        static, delta, long_delta, second = (
            FeatureTerm(1, n_cep, offsets)
            for offsets in (_STATIC, _DELTA, _LONG_DELTA, _SECOND_DELTA)
        )
        power = [FeatureTerm(0, 1, offsets) for offsets in (_STATIC, _DELTA, _SECOND_DELTA)]
        if name == "s2_4x":
            return [[static], [delta, long_delta], power, [second]]
        return [[static, delta, *power, second]]
    return _spliced(name, n_cep)


def _spliced(name: str, n_cep: int) -> list[list[FeatureTerm]]:
    """Return the streams of WIDTHS:REACH. 6,7:2 splices 6 and 7 values over 5 frames."""
    if not (match := re.fullmatch(r"([1-9]\d{0,3}(?:,[1-9]\d{0,3})*)(?::(\d\d?))?", name)):
        raise InputError(f"unknown feature type {name}; use {', '.join(NAMES)} or WIDTHS:REACH")
    reach, first, result = int(match[2] or 0), 0, []
    for width in map(int, match[1].split(",")):
        result.append([FeatureTerm(first, first + width, (t,)) for t in range(-reach, reach + 1)])
        first += width
    if first != n_cep:
        raise InputError(f"the widths of the feature type {name} must add up to {n_cep}")
    return result


def subvectors(svspec: str, n_dim: int) -> list[list[int]]:
    """Return the dimensions of each stream of a specification such as 0-12/13-25,38."""
    result: list[list[int]] = []
    for stream in svspec.split("/"):
        result.append([])
        for item in stream.split(","):
            match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
            if not match or not int(match[1]) <= int(match[2] or match[1]) < n_dim:
                raise SettingError(f"$svspec {svspec}: '{item}' is no range within 0-{n_dim - 1}")
            result[-1] += range(int(match[1]), int(match[2] or match[1]) + 1)
    return result
