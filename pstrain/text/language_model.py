"""A language model of words, and its files: ARPA text, or PocketSphinx's binary form."""

import gzip
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pstrain.arrays import Int32
from pstrain.errors import InputError
from pstrain.formats.text.transcript import END, START
from pstrain.storage import files
from pstrain.text import ngrams

ORDER = 3  # the highest that PocketSphinx's search makes use of
BINARY_SUFFIX = ".bin"
_BLOCK = 100_000  # n-grams are written so many at a time


class LanguageModel:
    """A model of some sentences. It also has any word of `vocabulary` that they lack."""

    def __init__(
        self, sentences: Iterable[Iterable[str]], order: int, vocabulary: Iterable[str] = ()
    ) -> None:
        self.symbols = {START: ngrams.START, END: ngrams.END}
        for word in vocabulary:
            self.symbols.setdefault(word, len(self.symbols))
        text = self._numbered(sentences, adds=True)
        self.n_sentence = int(np.count_nonzero(text == ngrams.START))
        self.n_word = len(text) - 2 * self.n_sentence
        self.ngrams = ngrams.estimate(text, len(self.symbols), order)

    def _numbered(self, sentences: Iterable[Iterable[str]], *, adds: bool) -> Int32:
        text, symbols = array("i"), self.symbols
        for sentence in sentences:
            if adds:
                words = [symbols.setdefault(word, len(symbols)) for word in sentence]
            else:
                words = [symbols.get(word, -1) for word in sentence]
            if words:
                text.extend((ngrams.START, *words, ngrams.END))
        return np.frombuffer(text, np.int32)

    def perplexity(self, sentences: Iterable[Iterable[str]]) -> tuple[float, float]:
        """Return the perplexity of the known words and sentence ends, and the unknown share."""
        text = self._numbered(sentences, adds=False)
        n_unknown, n_known = np.count_nonzero(text < 0), np.count_nonzero(text > ngrams.END)
        mean = np.nanmean(self.ngrams.scores(text))
        return float(10**-mean), float(n_unknown / (n_unknown + n_known))

    def write(self, path: Path) -> None:
        """Write the binary form if the name ends in .bin, or else ARPA, compressed for .gz."""
        writers = {BINARY_SUFFIX: self._write_binary, ".gz": self._write_compressed}
        write = writers.get(path.suffix.lower(), self._write_arpa)
        with files.writing(path) as draft:
            write(draft)

    def _write_arpa(self, path: Path) -> None:
        with path.open("wb") as stream:
            stream.writelines(map(files.encode, self._arpa()))

    def _write_compressed(self, path: Path) -> None:
        # With no name or time in its header, the file is the same on every run.
        with path.open("wb") as raw, gzip.GzipFile("", "wb", fileobj=raw, mtime=0) as stream:
            stream.writelines(map(files.encode, self._arpa()))

    def _write_binary(self, path: Path) -> None:
        from pocketsphinx import NGramModel, set_loglevel

        set_loglevel("ERROR")
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            self._write_arpa(arpa := Path(folder, "arpa"))
            try:
                NGramModel.readfile(str(arpa)).write(str(path), NGramModel.str_to_type("bin"))
            except (RuntimeError, ValueError):
                raise InputError("PocketSphinx could not write the binary form") from None

    def _arpa(self) -> Iterator[str]:
        model, words = self.ngrams, np.array(list(self.symbols), object)
        starts = model.order_starts.tolist()
        yield "\\data\\\n"
        yield from (f"ngram {n}={size}\n" for n, size in enumerate(np.diff(starts), 1))
        for n in range(1, model.order + 1):
            yield f"\n\\{n}-grams:\n"
            has_back_off = n < model.order
            layout = "%.5f\t" + " ".join(["%s"] * n) + "\t%.5f" * has_back_off + "\n"
            for first in range(starts[n - 1], starts[n], _BLOCK):
                nodes = own = np.arange(first, min(first + _BLOCK, starts[n]))
                columns = [model.back_offs[own].tolist()] * has_back_off
                for _ in range(n):
                    columns.insert(0, words[model.symbols[nodes]].tolist())
                    nodes = model.parents[nodes]
                rows = zip(model.log_probabilities[own].tolist(), *columns, strict=True)
                yield "".join([layout % row for row in rows])
        yield "\n\\end\\\n"
