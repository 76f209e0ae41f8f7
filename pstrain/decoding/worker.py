"""One decoder in a process of its own: it answers pickled requests until its input ends.

PocketSphinx holds the GIL, and ends the process on some faults, so it cannot run on a thread.
"""

import itertools
import os
import pickle
import signal
import sys
from pathlib import Path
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
        try:
            found = decoder.hyp()
        except UnicodeDecodeError as error:  # words in a legacy encoding; only the score is lost
            return error.object.decode(errors="surrogateescape"), 0
        return (found.hypstr, decoder.logmath.log(found.score)) if found else ("", 0)

    def unknown(self, words: list[str], spare: str) -> list[str]:
        """Return the words that the language model lacks. `spare` is a free file name."""
        from pocketsphinx import NGramModel

        if "lm" not in self._settings:
            return []
        model = NGramModel.readfile(self._settings["lm"])
        absent = model.prob([NO_WORD])
        suspects = [word for word in words if model.prob([word]) == absent]
        if not suspects or absent <= self._decoder.logmath.get_zero():
            return suspects
        # <UNK> answers for absent words, and real ones may share its score: look at the list.
        model.write(spare, NGramModel.str_to_type("arpa"))
        with Path(spare).open(encoding="utf-8", errors="surrogateescape") as lines:
            unigrams = itertools.takewhile(lambda line: not line.startswith("\\2-grams"), lines)
            listed = {word for line in unigrams for word in line.split()[1:2]}
        return [word for word in suspects if word not in listed]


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
