"""One decoder in a process of its own: it answers pickled requests until its input ends.

PocketSphinx holds the GIL, and ends the process on some faults, so it cannot run on a thread.
"""

import os
import pickle
import signal
import sys
from typing import Any

NO_WORD = "\t"  # no language model can hold it


class Worker:
    def __init__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._mllr: str | None = None
        self._decoder = self._load()

    def _load(self) -> Any:
        from pocketsphinx import Decoder

        return Decoder(**{"lm": None, "loglevel": "ERROR", **self._settings, "mllr": self._mllr})

    def decode(self, samples: bytes, mllr: str | None) -> tuple[str, int]:
        if mllr != self._mllr:
            self._mllr = mllr
            self._decoder = self._load()
        decoder = self._decoder
        decoder.reinit_feat()  # or the noise level and mean of earlier audio would carry over
        decoder.start_utt()
        decoder.process_raw(samples, full_utt=True)
        decoder.end_utt()
        found = decoder.hyp()
        return (found.hypstr, decoder.logmath.log(found.score)) if found else ("", 0)

    def unknown(self, words: list[str]) -> list[str]:
        """Return the words to which the language model gives the scores of no word."""
        if "lm" not in self._settings:
            return []
        model = self._decoder.get_lm()

        def scores(word: str) -> tuple[int, int]:
            return model.prob([word]), model.prob(["</s>", word])

        return [word for word in words if scores(word) == scores(NO_WORD)]


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the grammar parser prints on standard output
    try:
        worker = Worker(pickle.load(requests))
        while True:
            method, *arguments = pickle.load(requests)
            pickle.dump(getattr(worker, method)(*arguments), answers)
            answers.flush()
    except EOFError:
        pass
    except (RuntimeError, KeyError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    serve()
