"""Grow the decision trees that cluster triphone states, for the bldtree program.

A simple question asks whether one context phone, or the position in the word, is in a set. Each
split of a tree uses a composite question, which combines simple ones with AND and OR.
"""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pstrain.errors import some_of
from pstrain.formats.model import dtree
from pstrain.formats.model.dtree import LEAF, Tree
from pstrain.formats.model.mdef_table import BASE, LEFT, POSITION, RIGHT, SENONES, TMAT, MdefTable
from pstrain.formats.model.questions import Question
from pstrain.kernels import trees as kernel
from pstrain.trees.statistics import Members, as_table

log = logging.getLogger(__name__)


class StoppingRule(NamedTuple):
    """When a tree stops growing.

    A tree has at most `max_splits` splits. After `min_splits` splits, growth also stops when the
    best gain is below `threshold` times the likelihood score of the leaf to be split.
    """

    min_splits: int
    max_splits: int
    threshold: float


class TreeOptions(NamedTuple):
    """The settings for growing a decision tree."""

    # The weights of the statistics of the tree's own state, and of the states 1, 2, ... away.
    weights_by_distance: tuple[float, ...]
    simple: StoppingRule  # for the small trees from which composite questions are made
    composite: StoppingRule  # for the decision tree itself
    floor: float  # for variances in a continuous model, and for mixture weights in other models
    min_count: float  # a triphone is left out if any of its states has fewer frames
    min_occupancy: float = 0  # the fewest frames on either side of a split


class SimpleQuestions(NamedTuple):
    """The simple questions of a decision tree, as arrays for the compiled tree code.

    A simple question asks whether one phone of a triphone, or its position in the word, is in a
    set.
    """

    columns: "array[int]"  # the model definition column that each question asks about
    answers: "array[int]"  # (n_question, n_symbol), flattened; a symbol is a phone or a position
    tokens: list[str]  # the text in a tree file for each token that the kernel can return


class TreeJob(NamedTuple):
    """The inputs for growing one decision tree."""

    triphones: "array[int]"  # (n_triphone, 4), flattened: base, left, right and position
    members: Members
    questions: SimpleQuestions
    options: TreeOptions


def simple_questions(questions: Mapping[str, Question], *, of_base: bool) -> SimpleQuestions:
    """Turn named sets of phones into questions such as "is the left context in this set?".

    A set gives one question for each context that it applies to. A set of word positions gives one
    question. With `of_base`, the base phone is asked about too, which is needed when all phones
    share one decision tree.
    """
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
    """Return which phones of a triphone a question asks about, as model definition columns.

    A name that contains _L means the left context, and _R means the right context. Any other name
    means both contexts, and also the base phone if `of_base` is true.
    """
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
    """Yield the inputs for growing a decision tree, for each HMM state of each base phone.

    Only the given `states` and `phones` get trees. If `phones` is None, each state has one tree for
    the triphones of all phones.
    """
    simple = simple_questions(questions, of_base=phones is None)
    rows_of = defaultdict(list)
    unseen = []
    for row, base in enumerate(model.triphone_column(BASE), len(model.phones)):
        if phones is not None:
            rows_of[model.phones[base]].append(row)
        elif not model.is_filler[base]:
            rows_of[dtree.ALL_PHONES].append(row)
    for phone in (dtree.ALL_PHONES,) if phones is None else phones:
        seen = []
        for definition in map(model.row, rows_of[phone]):
            occupancy = senones.least_occupancy(definition[SENONES:])
            if occupancy > 0 and occupancy >= options.min_count:
                seen.append(definition)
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
    """Return how much each HMM state's statistics count in the decision tree for `state`.

    `by_distance[d]` is the relative weight of a state that is d states away from `state`. The
    returned weights sum to 1.
    """
    weights = [by_distance[abs(other - state)] for other in range(len(by_distance))]
    return [weight / sum(weights) for weight in weights]


def grow(job: TreeJob) -> Tree:
    """Grow one decision tree. If the job has no triphones, the tree is a single leaf."""
    n_triphone = len(job.triphones) // TMAT  # the columns before TMAT identify a triphone
    if not n_triphone:
        return Tree([(LEAF, LEAF)], [0], [0], [""])
    simple = job.questions
    options = job.options
    finder = kernel.QuestionFinder(
        job.members.criterion(),
        as_table(job.members.rows, n_triphone),
        as_table(job.triphones, n_triphone),
        simple.columns,
        as_table(simple.answers, len(simple.columns)),
        options.min_occupancy,
    )
    yes_children, scores, occupancies, tokens = kernel.grow(
        finder, options.simple, options.composite
    )
    # The kernel numbers a node's "no" child directly after its "yes" child.
    children = [(LEAF, LEAF) if yes == LEAF else (yes, yes + 1) for yes in yes_children]
    questions = []
    for node_tokens in tokens:
        terms = "".join([simple.tokens[token] for token in node_tokens])
        questions.append(f"(({terms}" if terms else "")
    return Tree(children, scores, occupancies, questions)
