"""Give a new model its first parameters by copying them from an existing model.

For example, each triphone starts as a copy of its base phone. The existing model is called the
source, and the new one the target.
"""

from typing import NamedTuple

import numpy as np

from pstrain import limits
from pstrain.arrays import Floats, Ints
from pstrain.errors import InputError
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import NONE


def check_size(n_value: int) -> None:
    """Raise `InputError` if an array of `n_value` values would be too large for a model."""
    if n_value > limits.MODEL_VALUES:
        cause = f"the result would have {n_value:,} values; the limit is {limits.MODEL_VALUES:,}"
        raise InputError(cause)


def copied(values: Floats, sources: Ints) -> Floats:
    """Return the rows of `values` at the indices `sources`. The index NONE gives zeros."""
    check_size(len(sources) * values[0].size)
    result = values[sources]
    result[sources == NONE] = 0
    return result


class Links(NamedTuple):
    """Says which senones, codebooks or matrices of an old model initialise those of a new model.

    A source is an index in the old model, and a target is an index in the new one. Most targets
    have one source, which is `last[target]`. If a target has several, `last` has the final one that
    was linked to it. Each remaining link is a pair in `other_targets` and `other_sources`.
    """

    last: Ints  # (n_target,), NONE where there is none
    other_targets: Ints
    other_sources: Ints

    @classmethod
    def between(cls, targets: Ints, sources: Ints, n_target: int) -> "Links":
        """Link index `targets[i]` of the new model to index `sources[i]` of the old, for each i.

        A pair that is repeated makes only one link.
        """
        targets = targets.ravel()
        sources = sources.ravel()
        pair_keys = targets.astype(np.int64) << 32 | sources
        _, positions = np.unique(pair_keys, return_index=True)
        latest = np.full(n_target, NONE, np.intp)
        np.maximum.at(latest, targets[positions], positions)
        others = positions[positions != latest[targets[positions]]]
        # The extra entry gives NONE to a target that has no source.
        last = np.concatenate([sources, [NONE]])[latest]
        return cls(last, targets[others], sources[others])

    def summed(self, values: Floats) -> Floats:
        """For each index of the new model, sum the old model's rows of `values` linked to it."""
        total = copied(values, self.last)
        np.add.at(total, self.other_targets, values[self.other_sources])
        return total


class Inheritance:
    """For each HMM of a new model, `target`, finds the HMM to copy from an old one, `source`.

    That is the same triphone if the old model has it, and otherwise the triphone's base phone.
    """

    def __init__(self, source: ModelDef, target: ModelDef) -> None:
        self.source = source
        self.target = target
        # A base phone has the context NONE, or -1. That selects the last entry, and so stays NONE.
        renamed = np.array([*(source.phone_index.get(p, NONE) for p in target.phones), NONE])
        triphones = np.column_stack([renamed[target.triphones[:, :3]], target.triphones[:, 3]])
        matches = source.find(triphones)
        # For each target row, the source row to copy, or NONE if the source lacks the phone.
        self.rows = np.where(matches == NONE, triphones[:, 0], matches)

    def _links(self, source_ids: Ints, target_ids: Ints, n_target: int) -> Links:
        known = self.rows != NONE
        return Links.between(target_ids[known], source_ids[self.rows[known]], n_target)

    def weights(self, mixw: Floats) -> Floats:
        """Return the new model's mixture weight counts, copied from the old model's `mixw`.

        A senone that is copied from several old senones gets the sum of their counts. The senones
        of a phone that the old model lacks get uniform weights.
        """
        links = self._links(self.source.senones, self.target.senones, self.target.n_senone)
        result = links.summed(mixw)
        new = self.target.senones[self.rows == NONE]
        result[new[links.last[new] == NONE]] = 1 / mixw.shape[2]
        return result

    def transitions(self, tmat: Floats) -> Floats:
        """Return the new model's transition counts, copied from the old model's `tmat`.

        A matrix that is copied from several old matrices gets their sum. A matrix with no
        counterpart in the old model is a copy of that model's first matrix.
        """
        links = self._links(self.source.tmat, self.target.tmat, self.target.n_tmat)
        return links._replace(last=links.last.clip(min=0)).summed(tmat)

    def codebooks(self, source_map: Ints, target_map: Ints, n_codebook: int) -> Links:
        """Return which codebooks of the old model initialise each codebook of the new model.

        `source_map` gives the codebook of each senone in the old model. `target_map` does so for
        the new model, which has `n_codebook` codebooks.
        """
        return self._links(
            source_map[self.source.senones], target_map[self.target.senones], n_codebook
        )
