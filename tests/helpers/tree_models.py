"""Invented untied models, and ways to compare decision trees."""

import itertools
from array import array

import numpy as np
import pytest

from pstrain.formats.model import dtree, mdef, parameters, questions
from pstrain.kernels import trees_text
from pstrain.trees import inventory, tying

PHONES = ("A", "B", "C", "D", "E", "F", "G", "H")
RECIPE = {"mwfloor": 1e-8, "ssplitmax": 7, "ssplitthr": 0, "csplitmax": 2000, "csplitthr": 0}


def fields(path):
    """A text file without its comments and padding."""
    return [line.split() for line in path.read_text().splitlines() if not line.startswith("#")]


def invent(folder, phones=PHONES, n_state=3, lengths=(5,), n_density=2, full=False, n_triphone=120):
    """Write a model in which contexts matter, and return bldtree's flags for it."""
    rng = np.random.default_rng(0)
    names = inventory.from_list(phones, folder)
    speech, every = np.flatnonzero(np.logical_not(names.is_filler)), range(len(names.phones))
    keys = list(itertools.starmap(names.key, itertools.product(speech, every, every, range(4))))
    model = mdef.ModelDef.of_table(names.model(sorted(rng.permutation(keys)[:n_triphone]), n_state))
    shape = model.n_senone, n_density
    triphones = np.repeat(model.triphones, n_state, axis=0)
    means, variances = [], []
    for length in lengths:
        effects = rng.normal(size=(4, len(names.phones) + 4, 1, length))
        means.append(effects[range(4), triphones].sum(axis=1) + rng.normal(size=(*shape, length)))
        spread = rng.uniform(0.5, 2, (*shape, length))
        variances.append((np.eye(length) + 0.1) * spread[..., None] if full else spread)
    shares = rng.dirichlet(np.ones(n_density), (model.n_senone, len(lengths)))
    flags = {name: folder / name for name in ("moddeffn", "meanfn", "varfn", "mixwfn", "psetfn")}
    mdef.write(flags["moddeffn"], model)
    parameters.write_gaussians(flags["meanfn"], means)
    parameters.write_gaussians(flags["varfn"], variances)
    parameters.write_mixw(flags["mixwfn"], shares * rng.uniform(2, 40, (model.n_senone, 1, 1)))
    sets = {f"Q{n}{side}": rng.permutation(names.phones)[: 1 + n % 4] for n, side in _NAMES}
    questions.write(flags["psetfn"], sets)
    weights = ",".join(map(str, [1, 0.3, 0.1, 0, 0][:n_state]))
    return flags | {"ts2cbfn": ".cont.", "fullvar": full, "stwt": weights}


_NAMES = list(enumerate(["", "", "_L", "_R", ""] * 3))


def partitions(path, flags, phone=None):
    """Map each node's trained triphones to its two sides, its score and its occupancy."""
    model, tree = mdef.read(flags["moddeffn"]), dtree.read(path)
    counts = parameters.read_mixw(flags["mixwfn"]).sum(axis=2).min(axis=1)
    chosen = counts[model.senones].min(axis=1) >= flags.get("cntthresh", 1e-5)
    chosen[: model.n_phone] = False
    if phone:
        chosen &= model.triphones[:, 0] == model.phone_index[phone]
    asked = questions.read(flags["psetfn"], model.phones)
    leaves = list(tying.leaves(path, asked, model.table(), array("i", np.flatnonzero(chosen))))
    members, found = {}, {}
    for node in trees_text.preorder(tree.children)[::-1]:
        sides = {members[child] for child in tree.children[node] if child != dtree.LEAF}
        members[node] = frozenset.union(*sides) if sides else frozenset(leaves.pop().tolist())
        found[members[node]] = sides, tree.scores[node], tree.occupancies[node]
    return found


def assert_same_tree(path, reference, flags, phone=None):
    found, expected = partitions(path, flags, phone), partitions(reference, flags, phone)
    assert found.keys() == expected.keys()
    for members, (_, score, occupancy) in expected.items():
        assert found[members][1:] == pytest.approx((score, occupancy), rel=1e-4, abs=2e-3)
    return len(found)
