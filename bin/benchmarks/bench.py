"""Time one piece of work in this pstrain, in another installation, and in a peer."""

import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import Result
from benchmarks.timing import OURS, Command, CommandFailed, Cost, median, timed, total

SCRIPTS = Path(__file__).parent / "scripts"


class Peer(NamedTuple):
    """Another program that does the same work, by running `commands` one after another."""

    name: str
    commands: Sequence[Command]


@dataclass
class Bench:
    """What to compare, how often, and where."""

    work: Path  # keeps the inputs
    repeats: int
    scales: Sequence[int]  # the sizes of the inputs, as multiples of the small one
    other: Path | None  # the folder that has the programs of another installation of pstrain
    peers: Path | None  # the folder that has the peers' programs
    only_prepares: bool  # run nothing, so that the rows only make their inputs
    _warmed: set[Path] = field(default_factory=set)

    def compare(self, work: str, command: Command, peer: Peer | None = None) -> Result:
        """Time a command of pstrain's in each installation, and time its peer."""
        (result,) = self.compare_steps({work: command})
        if not (peer and self.peers):
            return result
        costs = self._medians(lambda: self._run(self.peers, peer.commands))
        return result._replace(peer_name=peer.name, peer=total(costs))

    def compare_steps(self, steps: Mapping[str, Command]) -> list[Result]:
        """Time some commands that share a folder, in each installation. Each has a title."""
        ours = self._costs(OURS, list(steps.values()))
        others: Sequence[Cost | None] = [None] * len(steps)
        if self.other:
            try:
                others = self._costs(self.other, list(steps.values()))
            except CommandFailed as error:  # an older version may lack an option
                print(error, file=sys.stderr)
        rows = zip(steps, ours, others, strict=True)
        return [Result(work, cost, other=other) for work, cost, other in rows]

    def _costs(self, programs: Path, commands: Sequence[Command]) -> list[Cost]:
        if programs not in self._warmed:
            # Only the first use of a dictionary trains the model that guesses its missing words.
            (words := self.work / "unknown-word.txt").write_text("blorfing\n")
            self._run(programs, [["pstrain", "g2p", words, "--dictionary", "en-us"]])
            self._warmed.add(programs)
        return self._medians(lambda: self._run(programs, commands))

    def _medians(self, run: Callable[[], list[Cost]]) -> list[Cost]:
        runs = [run() for _ in range(self.repeats)]
        return list(map(median, zip(*runs, strict=True)))

    def _run(self, programs: Path, commands: Sequence[Command]) -> list[Cost]:
        """Run some commands in a new folder, with `programs` first on the PATH."""
        if self.only_prepares:
            return [Cost(0, 0, 0)] * len(commands)
        env = {"PATH": f"{programs}{os.pathsep}{os.defpath}"}
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            return [timed(command, Path(folder), env) for command in commands]
