"""Test a grammar: count the commands that are right, wrong and missed, and the false accepts.

A test utterance is a command if its text is a sentence of the grammar. The others show how often
other speech is taken for a command.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.grammars import GrammarSearch
from pstrain.decoding.recognizer import Recognizer
from pstrain.decoding.scoring import spoken
from pstrain.formats.text.transcript import split_words

_COMPARED_MINIMA = (0, 0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class CommandCounts:
    """What happens to the test utterances with one minimum confidence."""

    min_confidence: float
    right: int
    wrong: int  # commands that were taken for another command
    missed: int  # commands that gave no words
    false_accepts: int  # other utterances that were taken for a command


@dataclass(frozen=True)
class CommandMistake:
    """A test utterance that gave the wrong result."""

    id: str
    kind: str  # "wrong", "missed" or "false accept"
    said: str
    heard: str  # the grammar's best sentence, even if it was rejected
    confidence: float


@dataclass(frozen=True)
class CommandScores:
    """The result of testing a grammar. `trade_off` has the counts for several minima."""

    grammar: Path
    n_command: int
    n_other: int
    counts: CommandCounts
    trade_off: list[CommandCounts]
    mistakes: list[CommandMistake]

    def summary(self) -> list[str]:
        """Return the lines that `pstrain test` prints."""
        counts = self.counts
        lines = [
            f"Commands right: {share(counts.right, self.n_command)}",
            f"Commands wrong: {share(counts.wrong, self.n_command)}",
            f"Commands missed: {share(counts.missed, self.n_command)}",
            f"False accepts of other speech: {share(counts.false_accepts, self.n_other)}",
            "",
            "Minimum confidence  Right  Wrong  Missed  False accepts",
        ]
        for row in self.trade_off:
            numbers = f"{row.right:7}{row.wrong:7}{row.missed:8}{row.false_accepts:15}"
            mark = "  (in use)" if row == counts else ""
            lines.append(f"{row.min_confidence:18g}{numbers}{mark}")
        return lines


class _Trial(NamedTuple):
    id: str
    said: str
    is_command: bool
    heard: str
    confidence: float

    def outcome(self, min_confidence: float) -> str:
        is_accepted = bool(self.heard) and self.confidence >= min_confidence
        if not self.is_command:
            return "false accept" if is_accepted else "rejected"
        if not is_accepted:
            return "missed"
        return "right" if self.heard == self.said else "wrong"


def share(count: int, total: int) -> str:
    """Return a count as a percentage of a total, as in "50.0% (1/2)"."""
    return f"{count / total:.1%} ({count}/{total})" if total else "unknown (the test set has none)"


def evaluate(
    recognizer: Recognizer, utterances: Sequence[Utterance], grammar: Path, min_confidence: float
) -> CommandScores:
    """Decode the utterances with a `recognizer` that has the `grammar`, and rejects nothing."""
    search = recognizer.search
    assert isinstance(search, GrammarSearch)
    trials = []
    for utterance, heard in zip(utterances, recognizer.transcribe_all(utterances), strict=True):
        said = spoken(split_words(utterance.text), recognizer.lexicon, heard.words)
        is_command = bool(said) and search.accepts(said)
        trials.append(
            _Trial(utterance.id, " ".join(said), is_command, heard.text, heard.confidence)
        )

    def counts(minimum: float) -> CommandCounts:
        outcomes = [trial.outcome(minimum) for trial in trials]
        kinds = "right", "wrong", "missed", "false accept"
        return CommandCounts(minimum, *map(outcomes.count, kinds))

    n_command = sum(trial.is_command for trial in trials)
    mistakes = [
        CommandMistake(trial.id, kind, trial.said, trial.heard, trial.confidence)
        for trial in trials
        if (kind := trial.outcome(min_confidence)) not in ("right", "rejected")
    ]
    trade_off = list(map(counts, sorted({*_COMPARED_MINIMA, min_confidence})))
    n_other = len(trials) - n_command
    return CommandScores(grammar, n_command, n_other, counts(min_confidence), trade_off, mistakes)
