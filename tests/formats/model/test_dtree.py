import mutation
import numpy as np
import pytest

from pstrain.errors import InputError
from pstrain.formats.model import dtree, mdef_table
from pstrain.formats.model.questions import Question
from pstrain.kernels import trees_text

QUESTIONS = {
    "A": Question(False, [True, False]),
    "B(": Question(False, [False, True]),
    "WDBNDRY_B": Question(True, [True, False]),
}
TEXTS = "((A -1))", "((!A 1 B( 0)(WDBNDRY_B 0))"


def random_tree(seed, n_split=20):
    rng = np.random.default_rng(seed)
    children = np.full((2 * n_split + 1, 2), dtree.LEAF, np.int32)
    for n_node in range(1, len(children), 2):
        children[rng.choice(np.flatnonzero(children[:n_node, 0] < 0))] = n_node, n_node + 1
    scores, occupancies = rng.integers(-(10**6), 10**6, (2, len(children))) / 1000
    asked = [TEXTS[rng.integers(2)] if yes > 0 else "" for yes, _ in children]
    return dtree.Tree([*map(tuple, children.tolist())], [*scores], [*abs(occupancies)], asked)


@pytest.mark.parametrize("seed", range(5))
def test_round_trip(tmp_path, seed):
    tree, path = random_tree(seed, 15 * seed), tmp_path / "tree"
    dtree.write(path, tree)
    np.testing.assert_equal(dtree.read(path), tree)
    path.write_text("\ufeff" + path.read_text().replace("\n", " \r\n\r\n"))
    np.testing.assert_equal(dtree.read(path), tree)


def test_a_damaged_file_is_refused_or_is_a_tree(tmp_path):
    def read(path):
        tree = dtree.read(path)
        assert sorted(trees_text.preorder(tree.children)) == list(range(len(tree.children)))
        for node in np.flatnonzero(np.array(tree.children)[:, 0] != dtree.LEAF):
            assert all(dtree.parse_question(tree.questions[node], QUESTIONS, path))

    dtree.write(tmp_path / "tree", random_tree(0))
    assert mutation.check(tmp_path / "tree", read) > 50


@pytest.mark.parametrize(
    "nodes",
    [
        ["0 0 1", "1 - -", "2 - -"],
        ["0 1 1", "1 - -", "2 - -"],
        ["0 1 3", "1 - -", "2 - -"],
        ["0 1 2", "1 - -", "1 - -"],
        ["0 - -", "1 1 2", "2 - -"],
        ["0 - -", "1 2 3", "2 1 4", "3 - -", "4 - -"],
    ],
)
def test_cycles_and_strays_are_refused(tmp_path, nodes):
    lines = [f"{node} 1 1 {'' if '-' in node else TEXTS[0]}\n" for node in nodes]
    (tmp_path / "tree").write_text(f"n_node {len(nodes)}\n{''.join(lines)}")
    with pytest.raises(InputError, match="do not form one tree"):
        dtree.read(tmp_path / "tree")


@pytest.mark.parametrize("line", ["0 - - nan 1", "0 - - 1", "0 1 2 1 1", "0 - 1 1 1 ((A 1))"])
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "tree").write_text(f"n_node 1\n\n{line}\n")
    with pytest.raises(InputError, match="tree:3: expected"):
        dtree.read(tmp_path / "tree")


def test_a_question_is_alternatives_of_conjunctions(tmp_path):
    parsed = dtree.parse_question(TEXTS[1], QUESTIONS, tmp_path)
    assert [[(term.column, term.answers) for term in terms] for terms in parsed] == [
        [(mdef_table.RIGHT, [False, True]), (mdef_table.BASE, [False, True])],
        [(mdef_table.POSITION, [True, False])],
    ]


@pytest.mark.parametrize("text", ["(())", "((A))", "((A 2))", "((A 1)", "((A 1))x", "((C 1))"])
def test_a_malformed_question_is_refused(tmp_path, text):
    with pytest.raises(InputError):
        dtree.parse_question(text, QUESTIONS, tmp_path)


def test_phones_whose_trees_would_be_one_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="would share"):
        dtree.check_names(tmp_path, ["a/", "a%2F"])
    assert not list(tmp_path.iterdir())
    (tmp_path / "a-0.dtree").touch()
    if not (tmp_path / "A-0.dtree").exists():  # imitate a file system that ignores case
        dtree.check_names(tmp_path, ["a", "A"])
        (tmp_path / "A-0.dtree").hardlink_to(tmp_path / "a-0.dtree")
    with pytest.raises(InputError, match="a and A would share"):
        dtree.check_names(tmp_path, ["a", "A"])
