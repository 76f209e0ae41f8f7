import pickle

import numpy as np
import pytest
from support import ours, refusal
from tree_models import PHONES, RECIPE, assert_same_tree, invent, partitions

from pstrain.formats.model import dtree, mdef, mdef_table, questions
from pstrain.trees import growing, statistics

SEMI = {"ts2cbfn": ".semi.", "meanfn": None, "varfn": None}


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ({}, {}),
        ({}, RECIPE),
        ({}, {"csplitmax": 4, "ssplitmax": 1}),
        ({}, {"cntthresh": 6, "varfloor": 3}),
        ({"n_state": 1}, RECIPE),
        ({"n_state": 2, "n_density": 1}, RECIPE),
        ({"n_state": 5, "lengths": (70,)}, RECIPE),
        ({"full": True}, RECIPE),
        ({"lengths": (4, 9, 3)}, RECIPE),
        ({"n_triphone": 60}, {"allphones": True, "phone": None}),
        ({"lengths": (2,) * 4, "n_density": 20}, SEMI | RECIPE),
        ({"lengths": (2,) * 4, "n_density": 20}, SEMI | {"mwfloor": 0.02}),
        ({"n_density": 12}, SEMI | {"ssplitthr": 0.02, "csplitthr": 0.03, "csplitmin": 2}),
    ],
)
def test_trees_are_those_of_stock(stock, tmp_path, model, changes):
    flags = invent(tmp_path, **{"n_triphone": 240} | model) | {"phone": "C"} | changes
    for state in {0, model.get("n_state", 3) // 2}:
        stock("bldtree", **flags, state=state, treefn=tmp_path / "stock")
        ours("bldtree", **flags, state=state, treefn=tmp_path / "ours")
        assert assert_same_tree(tmp_path / "ours", tmp_path / "stock", flags, flags["phone"]) >= 7


def test_trees_of_real_speech_have_stocks_splits_and_gains(stock_an4, tmp_path):
    untied = stock_an4 / "untied"
    flags = {
        "moddeffn": untied / "mdef",
        "meanfn": untied / "means",
        "varfn": untied / "variances",
        "mixwfn": untied / "mixture_weights",
        "psetfn": stock_an4 / "questions",
    }
    ours("bldtree", **flags, ts2cbfn=".cont.", stwt="1,0.05,0", treedir=tmp_path)
    errors = []
    for reference in (stock_an4 / "trees").iterdir():
        phone = reference.name.split("-")[0]
        found = partitions(tmp_path / reference.name, flags, phone)
        for members, (sides, gain, _) in partitions(reference, flags, phone).items():
            if sides:
                is_same = members in found and found[members][0] == sides
                errors.append(abs(found[members][1] / gain - 1) if is_same else 1)
    # Stock's single precision blurs the floored variance of a triphone that has one frame.
    assert len(errors) > 2000
    assert np.quantile(errors, 0.99) < 0.02
    assert np.median(errors) < 1e-5


@pytest.mark.parametrize("allphones", [False, True])
def test_treedir_writes_the_bytes_of_the_single_calls(tmp_path, allphones):
    flags = invent(tmp_path, ("A", "B", "C", "+N+")) | {"allphones": allphones}
    for n_threads in 1, 3:
        ours("bldtree", **flags, treedir=tmp_path / f"on{n_threads}", nthreads=n_threads)
    phones = ["ALLPHONES"] if allphones else "ABC"
    assert len(list((tmp_path / "on3").iterdir())) == 3 * len(phones)
    for phone in phones:
        for state in range(3):
            ours("bldtree", **flags, phone=phone, state=state, treefn=tmp_path / "one")
            for folder in "on1", "on3":
                written = tmp_path / folder / f"{phone}-{state}.dtree"
                assert written.read_bytes() == (tmp_path / "one").read_bytes()


def test_a_job_can_be_sent_to_another_process(tmp_path):
    flags = invent(tmp_path)
    model, growth = mdef_table.read(flags["moddeffn"]), growing.StoppingRule(1, 5, 0)
    counts = statistics.read_discrete(model, flags["mixwfn"])
    asked = questions.read(flags["psetfn"], model.phones)
    settings = growing.TreeOptions((1, 0, 0), growth, growth, 1e-4, 1e-5)
    (job,) = growing.jobs(model, counts, asked, settings, ["A"], [1])
    grow, copy = pickle.loads(pickle.dumps((growing.grow, job)))
    np.testing.assert_equal(grow(copy), growing.grow(job))


def test_an_untrained_phone_gets_a_tree_of_one_leaf(tmp_path):
    flags = invent(tmp_path) | {"phone": "A", "state": 0, "treefn": tmp_path / "tree"}
    assert "one leaf: A" in ours("bldtree", **flags, cntthresh=1000).err
    assert dtree.read(tmp_path / "tree").children == [(dtree.LEAF,) * 2]


def test_minocc_leaves_enough_frames_on_both_sides(tmp_path):
    flags = invent(tmp_path) | {"allphones": True, "state": 1, "treefn": tmp_path / "tree"}
    fewest = []
    for minocc in 0, 100:
        ours("bldtree", **flags, minocc=minocc)
        tree = dtree.read(tmp_path / "tree")
        assert len(tree.children) > 20
        fewest.append(min(tree.occupancies))
    assert fewest[0] < 100 <= fewest[1]


def test_any_phone_name_goes_through_trees_pruning_and_tying(tmp_path):
    phones = ("../up", "/", "a", "A", "r\\`", "@U", "tʃ", "#", "(", "!")
    flags = invent(tmp_path, phones, n_state=1)
    inputs = set(tmp_path.iterdir())
    trees, pruned, tied = (tmp_path / name for name in ("trees", "pruned", "tied"))
    ours("bldtree", **flags, treedir=trees)
    both = {"psetfn": flags["psetfn"]}
    ours("prunetree", **both, moddeffn=flags["moddeffn"], itreedir=trees, otreedir=pruned, nseno=40)
    ours("tiestate", **both, imoddeffn=flags["moddeffn"], treedir=pruned, omoddeffn=tied)
    assert set(tmp_path.iterdir()) == inputs | {trees, pruned, tied}
    assert len(list(trees.glob("*.dtree"))) == len(phones)
    model = mdef.read(tied)
    assert set(model.phones) == {*phones, "SIL"}
    assert len(np.unique(model.senones)) == len(phones) + 1 + 40


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stwt": "1,0"}, "needs 3 weights"),
        ({"stwt": "0,0,0"}, "not zero"),
        ({"phone": "Q"}, "no phone Q"),
        ({"state": 3}, "states 0 to 2"),
        ({"treefn": None}, "-treefn must be given"),
        ({"meanfn": None}, "-meanfn must be given"),
        ({"fullvar": True}, "holds diagonal variances"),
        ({"treedir": "."}, "leave out"),
    ],
)
def test_bad_flags_are_refused(tmp_path, changes, message):
    flags = invent(tmp_path) | {"phone": "A", "state": 0, "treefn": tmp_path / "tree"}
    assert message in refusal("bldtree", **flags | changes)
    assert not (tmp_path / "tree").exists()


@pytest.mark.parametrize("name", ["mixwfn", "meanfn", "varfn"])
def test_a_file_from_another_model_is_refused(tmp_path, name):
    (tmp_path / "other").mkdir()
    other = invent(tmp_path / "other", PHONES[1:])
    flags = invent(tmp_path) | {name: other[name]}
    assert str(other[name]) in refusal("bldtree", **flags, treedir=tmp_path / "trees")
