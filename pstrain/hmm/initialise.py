"""Start a model from the parameters of another."""

from typing import NamedTuple

import numpy as np

from pstrain import limits
from pstrain.arrays import Floats, Ints
from pstrain.errors import InputError
from pstrain.formats.mdef import ModelDef
from pstrain.formats.mdef_table import NONE


def check_size(n_value: int) -> None:
    if n_value > limits.MODEL_VALUES:
        cause = f"the result would have {n_value:,} values; the limit is {limits.MODEL_VALUES:,}"
        raise InputError(cause)


def copied(values: Floats, sources: Ints) -> Floats:
    """Return `values[sources]`, with zeros where the source is NONE."""
    check_size(len(sources) * values[0].size)
    result = values[sources]
    result[sources == NONE] = 0
    return result


class Links(NamedTuple):
    """The distinct sources of each target: the last to be met, and pairs for any others."""

    last: Ints  # (n_target,), NONE where there is none
    other_targets: Ints
    other_sources: Ints

    @classmethod
    def between(cls, targets: Ints, sources: Ints, n_target: int) -> "Links":
        targets, sources = targets.ravel(), sources.ravel()
        _, met = np.unique(targets.astype(np.int64) << 32 | sources, return_index=True)
        latest = np.full(n_target, NONE, np.intp)
        np.maximum.at(latest, targets[met], met)
        others = met[met != latest[targets[met]]]
        # The extra entry gives NONE to a target that has no source.
        last = np.concatenate([sources, [NONE]])[latest]
        return cls(last, targets[others], sources[others])

    def summed(self, values: Floats) -> Floats:
        total = copied(values, self.last)
        np.add.at(total, self.other_targets, values[self.other_sources])
        return total


class Inheritance:
    """What each model of `target` takes from its namesake, or its base phone, in `source`."""

    def __init__(self, source: ModelDef, target: ModelDef) -> None:
        self.source, self.target = source, target
        # The extra entry keeps NONE, the context of a base phone, as it is.
        renamed = np.array([*(source.phone_index.get(p, NONE) for p in target.phones), NONE])
        triphones = np.column_stack([renamed[target.triphones[:, :3]], target.triphones[:, 3]])
        namesakes = source.find(triphones)
        # Each target row's source: the row of that name, of its base phone, or NONE.
        self.rows = np.where(namesakes == NONE, triphones[:, 0], namesakes)

    def _links(self, source_ids: Ints, target_ids: Ints, n_target: int) -> Links:
        known = self.rows != NONE
        return Links.between(target_ids[known], source_ids[self.rows[known]], n_target)

    def weights(self, mixw: Floats) -> Floats:
        """Give each senone the sum of its sources' counts, or uniform weights for a new phone."""
        links = self._links(self.source.senones, self.target.senones, self.target.n_senone)
        result = links.summed(mixw)
        new = self.target.senones[self.rows == NONE]
        result[new[links.last[new] == NONE]] = 1 / mixw.shape[2]
        return result

    def transitions(self, tmat: Floats) -> Floats:
        """Give each matrix the sum of its sources' counts, or the first's if it has none."""
        links = self._links(self.source.tmat, self.target.tmat, self.target.n_tmat)
        return links._replace(last=links.last.clip(min=0)).summed(tmat)

    def codebooks(self, source_map: Ints, target_map: Ints, n_codebook: int) -> Links:
        """Link codebooks, given each model's map from senones to them."""
        return self._links(
            source_map[self.source.senones], target_map[self.target.senones], n_codebook
        )
