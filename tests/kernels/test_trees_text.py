import numpy as np
import pytest

from pstrain.kernels import trees_text


def test_lines_are_those_that_python_prints():
    rng = np.random.default_rng(0)
    awkward = [0, -0.0, 1, 1e7, 9.9999995, 9.99999949, 1234567.5, 0.1, -1e-300, 1.7e308, 1e-9]
    values = np.concatenate([awkward, rng.normal(size=4990) * 10.0 ** rng.integers(-12, 12, 4990)])
    children = np.full((len(values), 2), -1, np.int32)
    children[:-1:2] = np.arange(1, len(values)).reshape(-1, 2)
    questions = [f"((Q{yes} 1))" if yes > 0 else "" for yes, _ in children]
    expected = [
        f"{node} {yes} {no} {value:e} {-value:e} {question}".replace("-1 -1", "- -", 1).strip()
        for node, ((yes, no), value, question) in enumerate(
            zip(children, values, questions, strict=True)
        )
    ]
    text = trees_text.lines(children.tolist(), [*values], [*-values], [*map(str.encode, questions)])
    assert text.decode().split("\n") == [*expected, ""]


def test_preorder_is_depth_first_and_yes_before_no():
    children = [(2, 1), (-1, -1), (3, 4), (-1, -1), (-1, -1), (-1, -1)]
    assert trees_text.preorder(children) == [0, 2, 3, 4, 1]


@pytest.mark.parametrize("children", [[[0, 0]], [[1, 2], [-1, -1]], [[1, -1], [-1, -1]], []])
def test_what_is_no_tree_is_refused(children):
    with pytest.raises(ValueError):
        trees_text.preorder(children)
