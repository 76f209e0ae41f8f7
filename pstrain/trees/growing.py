"""Grow the decision tree of one state from the statistics of its triphones."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64, Int32
from pstrain.errors import some_of
from pstrain.formats import dtree
from pstrain.formats.dtree import LEAF, Tree
from pstrain.formats.mdef import ModelDef
from pstrain.formats.mdef_table import BASE, LEFT, POSITION, RIGHT
from pstrain.formats.questions import Question
from pstrain.kernels import trees as kernel
from pstrain.trees.statistics import NodeSums, Statistics

log = logging.getLogger(__name__)


class StoppingRule(NamedTuple):
    """After `min_splits` splits, a gain below `threshold` times the leaf's value ends growth."""

    min_splits: int
    max_splits: int
    threshold: float


class TreeOptions(NamedTuple):
    weights_by_distance: tuple[float, ...]  # of each state, from the tree's own
    simple: StoppingRule  # of the small trees from which composite questions are made
    composite: StoppingRule
    floor: float  # of variances, or else of weights
    min_count: float  # of every state of a triphone that takes part
    min_occupancy: float = 0


class SimpleQuestions(NamedTuple):
    columns: Int32  # (n_question,)
    answers: Bools  # (n_question, n_symbol)
    tokens: list[str]  # the text of each of the kernel's tokens


class TreeJob(NamedTuple):
    """All that one tree is grown from."""

    state: int
    triphones: Int32
    sums: NodeSums
    questions: SimpleQuestions
    options: TreeOptions


def simple_questions(questions: Mapping[str, Question], *, of_base: bool) -> SimpleQuestions:
    asked = [
        (name, column)
        for name, question in questions.items()
        for column in ([POSITION] if question.is_positional else _columns(name, of_base))
    ]
    tokens = [
        dtree.term_text(name, column, negated=negated) + ending
        for name, column in asked
        for negated in (False, True)
        for ending in (" ", ")(", "))\n((")
    ]
    columns = np.array([column for _, column in asked], np.int32)
    return SimpleQuestions(columns, np.array([questions[n].answers for n, _ in asked]), tokens)


def _columns(name: str, of_base: bool) -> list[int]:
    if "_L" in name:
        return [LEFT]
    if "_R" in name:
        return [RIGHT]
    return [LEFT, RIGHT, BASE] if of_base else [LEFT, RIGHT]


def jobs(
    model: ModelDef,
    statistics: Statistics,
    questions: Mapping[str, Question],
    options: TreeOptions,
    phones: Sequence[str] | None,
    states: Sequence[int],
) -> Iterator[TreeJob]:
    """Yield a job for each state of each phone; without `phones`, of all triphones together."""
    simple = simple_questions(questions, of_base=phones is None)
    bases, unseen = model.triphones[model.n_phone :, BASE], []
    for phone in (dtree.ALL_PHONES,) if phones is None else phones:
        chosen = ~model.is_filler[bases] if phones is None else bases == model.phone_index[phone]
        rows = model.n_phone + np.flatnonzero(chosen)
        fewest = statistics.occupancies(model.senones[rows]).min(axis=(1, 2))
        rows = rows[(fewest >= options.min_count) & (fewest > 0)]
        if not len(rows):
            unseen.append(phone)
        sums = statistics.sums(model.senones[rows], options.floor)
        yield from (
            TreeJob(state, model.triphones[rows], sums, simple, options) for state in states
        )
    if unseen:
        log.info("no triphone was trained, so each tree is one leaf: %s", some_of(unseen))


def state_weights(by_distance: Sequence[float], state: int) -> Float64:
    weights = np.array(by_distance, np.float64)[abs(np.arange(len(by_distance)) - state)]
    return np.asarray(weights / weights.sum())


def grow(job: TreeJob) -> Tree:
    if not len(job.triphones):
        return Tree([(LEAF, LEAF)], [0], [0], [""])
    options, (columns, answers, texts) = job.options, job.questions
    weights = state_weights(options.weights_by_distance, job.state)
    criterion, rows = job.sums.weighted(weights)
    finder = kernel.QuestionFinder(
        criterion, rows, job.triphones, columns, answers.view(np.uint8), options.min_occupancy
    )
    yes, scores, occupancies, tokens = kernel.grow(finder, options.simple, options.composite)
    is_branch = yes != LEAF
    tokens = tokens[is_branch]
    asked = iter("".join(["((", *map(texts.__getitem__, tokens[tokens >= 0].tolist())]).split("\n"))
    questions = [next(asked) if branch else "" for branch in is_branch.tolist()]
    children = list(zip(yes.tolist(), (yes + is_branch).tolist(), strict=True))
    return Tree(children, scores.tolist(), occupancies.tolist(), questions)
