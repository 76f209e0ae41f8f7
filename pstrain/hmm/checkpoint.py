"""Save the counts of an unfinished Baum-Welch pass, so that an interrupted run can resume."""

import hashlib
import json
import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pstrain.errors import InputError, Kind
from pstrain.hmm.baum_welch import Accumulator
from pstrain.hmm.model import Hmm
from pstrain.hmm.search import Result
from pstrain.storage import files

log = logging.getLogger(__name__)


class Checkpoint:
    """A file with the counts of an unfinished Baum-Welch pass, from which the pass resumes.

    `work` is any object whose `repr` identifies the corpus and the command-line flags. The file is
    ignored if it was saved with a different `model` or `work`.
    """

    def __init__(self, path: Path, model: Hmm, work: object) -> None:
        self._path = path
        digest = hashlib.sha256(files.encode(repr(work)))
        for array in (*model.means, *model.variances, model.mixw, model.tmat, model.mdef.senones):
            digest.update(np.ascontiguousarray(array).data)
        self._fingerprint = digest.hexdigest()

    def save(self, totals: Accumulator, results: Sequence[Result]) -> None:
        """Save the Baum-Welch counts so far, and the result of each finished utterance."""
        progress = json.dumps([self._fingerprint, list(map(_to_row, results))]).encode()
        with files.writing(self._path) as draft, draft.open("wb") as stream:
            np.savez(stream, np.frombuffer(progress, np.uint8), *totals.arrays)

    def restore(self, totals: Accumulator) -> list[Result]:
        """Load the saved counts into `totals`, and return the results of the finished utterances.

        Without a usable checkpoint, the list is empty and `totals` is unchanged.
        """
        if not self._path.exists():
            return []
        try:
            with np.load(self._path) as saved:
                progress, *arrays = saved.values()
            fingerprint, results = json.loads(progress.tobytes())
        except (ValueError, EOFError, zipfile.BadZipFile):
            fingerprint = None
        if fingerprint != self._fingerprint:
            log.warning(
                "%s does not match this model, corpus and flags; starting again", self._path
            )
            return []
        for total, array in zip(totals.arrays, arrays, strict=True):
            total[...] = array
        log.info("resuming after %d utterances", len(results))
        return [_from_row(*row) for row in results]


def _to_row(result: Result) -> tuple[object, ...]:
    """Return the Baum-Welch result of one utterance as a tuple that JSON can store.

    If the utterance was skipped, its error becomes two values: the message and the kind of error.
    """
    if result.problem is None:
        return result
    return (*result[:-1], str(result.problem), result.problem.kind)


def _from_row(
    name: str,
    n_frame: int,
    log_likelihood: float,
    attempts: int,
    message: str | None,
    kind: str = Kind.OTHER,
) -> Result:
    problem = None if message is None else InputError(message, kind=Kind(kind))
    return Result(name, n_frame, log_likelihood, attempts, problem)
