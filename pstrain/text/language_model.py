"""Build an n-gram language model of words, and write it in ARPA or PocketSphinx's format."""

import gzip
import itertools
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pstrain.arrays import Float32, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats.text.transcript import END, START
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
            stream.writelines(map(files.encode, self._arpa()))

    def _write_compressed(self, path: Path) -> None:
        # With no name or time in its header, the file is the same on every run.
        with path.open("wb") as raw, gzip.GzipFile("", "wb", fileobj=raw, mtime=0) as stream:
            stream.writelines(map(files.encode, self._arpa()))

    def _write_binary(self, path: Path) -> None:
        from pocketsphinx import NGramModel, set_loglevel

        set_loglevel("ERROR")
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            arpa = Path(folder, "arpa")
            self._write_arpa(arpa)
            try:
                NGramModel.readfile(str(arpa)).write(str(path), NGramModel.str_to_type("bin"))
            except (RuntimeError, ValueError):
                raise InputError("PocketSphinx could not write the binary form") from None

    def _arpa(self) -> Iterator[str]:
        """Yield the text of the ARPA file, in blocks of lines."""
        words = np.array(list(self.symbols), object)
        starts = self.ngrams.order_starts.tolist()
        yield "\\data\\\n"
        for order, size in enumerate(np.diff(starts), 1):
            yield f"ngram {order}={size}\n"
        for order, (start, end) in enumerate(itertools.pairwise(starts), 1):
            yield f"\n\\{order}-grams:\n"
            for first in range(start, end, _BLOCK):
                nodes = np.arange(first, min(first + _BLOCK, end))
                yield self._arpa_lines(nodes, order, words)
        yield "\n\\end\\\n"

    def _arpa_lines(self, nodes: Ints, order: int, words: NDArray[np.object_]) -> str:
        """Return the lines of an ARPA file for some n-grams that all have the same order.

        `nodes` are their indices in the model. Each line has the log probability, the words and,
        below the highest order, the back-off weight.
        """
        model = self.ngrams
        has_back_offs = order < model.order
        # Each row has the pieces of one line: the fields, and the space or the tab after each.
        pieces = np.full((len(nodes), 2 * (1 + order + has_back_offs)), " ", object)
        pieces[:, 0] = _as_text(model.log_probabilities[nodes])
        pieces[:, 1] = "\t"
        prefixes = nodes
        for place in range(order, 0, -1):  # the tree gives an n-gram's words from last to first
            pieces[:, 2 * place] = words[model.symbols[prefixes]]
            prefixes = model.parents[prefixes]
        if has_back_offs:
            pieces[:, -3] = "\t"
            pieces[:, -2] = _as_text(model.back_offs[nodes])
        pieces[:, -1] = "\n"
        return "".join(pieces.ravel().tolist())


def _as_text(logarithms: Float32) -> NDArray[np.object_]:
    """Write numbers with five decimals. Most of them recur, so each is converted only once."""
    distinct, places = np.unique(logarithms, return_inverse=True)
    return np.array([f"{value:.5f}" for value in distinct.tolist()], object)[places]
