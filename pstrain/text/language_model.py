"""Build an n-gram language model of words, and write it in ARPA or PocketSphinx's format."""

import gzip
import itertools
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pstrain.arrays import Int32
from pstrain.errors import InputError
from pstrain.formats.text.transcript import END, START
from pstrain.kernels import arpa
from pstrain.storage import files
from pstrain.text import ngrams

ORDER = 3  # PocketSphinx's search uses nothing longer than trigrams
BINARY_SUFFIX = ".bin"
_BLOCK = 100_000  # n-grams that are formatted at once, to bound the memory


class LanguageModel:
    """An n-gram language model of words, estimated from `sentences`.

    The words of `vocabulary` are in the model too, even if no sentence has them.
    """

    def __init__(
        self, sentences: Iterable[Iterable[str]], order: int, vocabulary: Iterable[str] = ()
    ) -> None:
        self.symbols = {START: ngrams.START, END: ngrams.END}
        for word in vocabulary:
            self.symbols.setdefault(word, len(self.symbols))
        text = self._numbered(sentences, add_new_words=True)
        self.n_sentence = int(np.count_nonzero(text == ngrams.START))
        self.n_word = len(text) - 2 * self.n_sentence
        self.ngrams = ngrams.estimate(text, len(self.symbols), order)

    def _numbered(self, sentences: Iterable[Iterable[str]], *, add_new_words: bool) -> Int32:
        """Encode sentences as one array of word numbers, with START and END around each.

        A word that the model lacks gets a new number if `add_new_words` is set, and -1 otherwise.
        """
        text = array("i")
        symbols = self.symbols
        for sentence in sentences:
            if add_new_words:
                words = [symbols.setdefault(word, len(symbols)) for word in sentence]
            else:
                words = [symbols.get(word, -1) for word in sentence]
            if words:
                text.extend((ngrams.START, *words, ngrams.END))
        return np.frombuffer(text, np.int32)

    def perplexity(self, sentences: Iterable[Iterable[str]]) -> tuple[float, float]:
        """Return the perplexity of test sentences, and their out-of-vocabulary rate.

        The perplexity counts the ends of sentences, and leaves out the words that the model lacks.
        """
        text = self._numbered(sentences, add_new_words=False)
        n_unknown = np.count_nonzero(text < 0)
        n_known = np.count_nonzero(text > ngrams.END)
        mean = np.nanmean(self.ngrams.scores(text))
        return float(10**-mean), float(n_unknown / (n_unknown + n_known))

    def write(self, path: Path) -> None:
        """Write the model: in binary if `path` ends in .bin, as gzipped ARPA for .gz, else ARPA."""
        writers = {BINARY_SUFFIX: self._write_binary, ".gz": self._write_compressed}
        write = writers.get(path.suffix.lower(), self._write_arpa)
        with files.writing(path) as draft:
            write(draft)

    def _write_arpa(self, path: Path) -> None:
        with path.open("wb") as stream:
            stream.writelines(self._arpa())

    def _write_compressed(self, path: Path) -> None:
        # With no name or time in its header, the file is the same on every run.
        with path.open("wb") as raw, gzip.GzipFile("", "wb", fileobj=raw, mtime=0) as stream:
            stream.writelines(self._arpa())

    def _write_binary(self, path: Path) -> None:
        from pocketsphinx import NGramModel, set_loglevel

        set_loglevel("ERROR")
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            text = Path(folder, "arpa")
            self._write_arpa(text)
            try:
                NGramModel.readfile(str(text)).write(str(path), NGramModel.str_to_type("bin"))
            except (RuntimeError, ValueError):
                raise InputError("PocketSphinx could not write the binary form") from None

    def _arpa(self) -> Iterator[bytes]:
        """Yield the text of the ARPA file, in blocks of lines."""
        words = list(map(files.encode, self.symbols))
        spellings = b"".join(words)
        word_starts = np.cumsum([0, *map(len, words)])
        model = self.ngrams
        starts = model.order_starts.tolist()
        yield b"\\data\\\n"
        for order, size in enumerate(np.diff(starts), 1):
            yield b"ngram %d=%d\n" % (order, size)
        for order, (start, end) in enumerate(itertools.pairwise(starts), 1):
            yield b"\n\\%d-grams:\n" % order
            columns = [model.log_probabilities]
            if order < model.order:
                columns.append(model.back_offs)
            for first in range(start, end, _BLOCK):
                nodes = np.arange(first, min(first + _BLOCK, end))
                logarithms = np.column_stack([column[nodes] for column in columns])
                yield arpa.lines(spellings, word_starts, model.spelt(nodes, order), logarithms)
        yield b"\n\\end\\\n"
