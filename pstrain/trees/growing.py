"""Grow the decision tree of one state from the statistics of its triphones."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pstrain.errors import some_of
from pstrain.formats import dtree
from pstrain.formats.dtree import LEAF, Tree
from pstrain.formats.mdef_table import BASE, LEFT, POSITION, RIGHT, SENONES, TMAT, MdefTable
from pstrain.formats.questions import Question
from pstrain.kernels import trees as kernel
from pstrain.trees.statistics import Members, as_table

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
    columns: "array[int]"  # the one that each asks about
    answers: "array[int]"  # each one's for every symbol
    tokens: list[str]  # the text of each of the kernel's tokens


class TreeJob(NamedTuple):
    """All that one tree is grown from."""

    triphones: "array[int]"  # each one's base, left, right and position
    members: Members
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
        for ending in (" ", ")(", "))")
    ]
    columns = array("i", [column for _, column in asked])
    answers = array("B", [answer for name, _ in asked for answer in questions[name].answers])
    return SimpleQuestions(columns, answers, tokens)


def _columns(name: str, of_base: bool) -> list[int]:
    if "_L" in name:
        return [LEFT]
    if "_R" in name:
        return [RIGHT]
    return [LEFT, RIGHT, BASE] if of_base else [LEFT, RIGHT]


def jobs(
    model: MdefTable,
    senones: kernel.Senones,
    questions: Mapping[str, Question],
    options: TreeOptions,
    phones: Sequence[str] | None,
    states: Sequence[int],
) -> Iterator[TreeJob]:
    """Yield a job for each state of each phone; without `phones`, of all triphones together."""
    simple = simple_questions(questions, of_base=phones is None)
    rows_of, unseen = defaultdict(list), []
    for row, base in enumerate(model.triphone_column(BASE), len(model.phones)):
        if phones is not None:
            rows_of[model.phones[base]].append(row)
        elif not model.is_filler[base]:
            rows_of[dtree.ALL_PHONES].append(row)
    for phone in (dtree.ALL_PHONES,) if phones is None else phones:
        seen = [
            row
            for row in map(model.row, rows_of[phone])
            if 0 < senones.least_occupancy(row[SENONES:]) >= options.min_count
        ]
        if not seen:
            unseen.append(phone)
        triphones = array("i", [symbol for row in seen for symbol in row[:TMAT]])
        for state in states:
            weights = _state_weights(options.weights_by_distance, state)
            members = Members.of(senones, seen, weights, options.floor)
            yield TreeJob(triphones, members, simple, options)
    if unseen:
        log.info("no triphone was trained, so each tree is one leaf: %s", some_of(unseen))


def _state_weights(by_distance: Sequence[float], state: int) -> list[float]:
    weights = [by_distance[abs(other - state)] for other in range(len(by_distance))]
    return [weight / sum(weights) for weight in weights]


def grow(job: TreeJob) -> Tree:
    triphones, members, (columns, answers, texts), options = job
    if not (n_member := len(triphones) // TMAT):
        return Tree([(LEAF, LEAF)], [0], [0], [""])
    finder = kernel.QuestionFinder(
        members.criterion(),
        as_table(members.rows, n_member),
        as_table(triphones, n_member),
        columns,
        as_table(answers, len(columns)),
        options.min_occupancy,
    )
    yeses, scores, occupancies, tokens = kernel.grow(finder, options.simple, options.composite)
    questions = ["".join(["((", *map(texts.__getitem__, own)]) if own else "" for own in tokens]
    return Tree([(yes, yes + (yes != LEAF)) for yes in yeses], scores, occupancies, questions)
