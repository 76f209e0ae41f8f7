"""Save a pass of Baum-Welch part of the way through, so that it can go on after a kill."""

import hashlib
import json
import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pstrain import files
from pstrain.hmm.baum_welch import Accumulator
from pstrain.hmm.model import Hmm
from pstrain.hmm.search import Result

log = logging.getLogger(__name__)


class Checkpoint:
    """The saved counts of the pass that `work` describes. A file of any other is ignored."""

    def __init__(self, path: Path, model: Hmm, work: object) -> None:
        self._path = path
        digest = hashlib.sha256(files.encode(repr(work)))
        for array in (*model.means, *model.variances, model.mixw, model.tmat, model.mdef.senones):
            digest.update(np.ascontiguousarray(array).data)
        self._fingerprint = digest.hexdigest()

    def save(self, totals: Accumulator, results: Sequence[Result]) -> None:
        progress = json.dumps([self._fingerprint, results]).encode()
        with files.writing(self._path) as draft, draft.open("wb") as stream:
            np.savez(stream, np.frombuffer(progress, np.uint8), *totals.arrays)

    def restore(self, totals: Accumulator) -> list[Result]:
        """Fill `totals`, and return the results of the utterances that they cover."""
        if not self._path.exists():
            return []
        try:
            with np.load(self._path) as saved:
                progress, *arrays = saved.values()
            fingerprint, results = json.loads(progress.tobytes())
        except (ValueError, EOFError, zipfile.BadZipFile):
            fingerprint = None
        if fingerprint != self._fingerprint:
            log.warning("%s is not from this model, corpus and flags; starting anew", self._path)
            return []
        for total, array in zip(totals.arrays, arrays, strict=True):
            total[...] = array
        log.info("going on after %d utterances", len(results))
        return [Result(*result) for result in results]
