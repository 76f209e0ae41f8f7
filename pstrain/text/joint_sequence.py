"""Grapheme-to-phoneme conversion (G2P) by a joint-sequence model (Bisani and Ney).

Each letter of a dictionary's words is aligned with its phones by expectation-maximisation. The
pairs, called graphones, then get an n-gram model, which runs from the end of the word.
"""

import contextlib
import hashlib
import json
import logging
import math
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from pstrain import limits
from pstrain.arrays import Int32, Ints
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry, Phones, base_word
from pstrain.kernels import g2p as kernel
from pstrain.storage import files
from pstrain.text import ngrams
from pstrain.text.ngrams import FIRST_SYMBOL, NgramModel
from pstrain.text.spelling import loose, within

log = logging.getLogger(__name__)

ORDER, N_PASS = 8, 8
_DISCOUNT_SCALE = 1.1  # on held-out English words, a little more smoothing is better
_MAX_PHONES_PER_LETTER = 6  # for scripts of syllables; an alphabet gets two
_MAX_TABLE = 1 << 24  # past this, rare graphones share their probabilities in the alignment
_BEAM_WIDTH, _BEAM_MARGIN = 32, 5.0  # the margin is in powers of ten
_METHOD = f"1 {ORDER} {N_PASS} {_DISCOUNT_SCALE}"  # raise the 1 if the training changes
_N_CACHED, _SLOW_ENTRIES = 8, 20_000

Example = tuple[str, Phones]  # a word's letters and its phones, both from last to first


class JointSequenceModel:
    """Guesses pronunciations. Get one with `train` or `cached`."""

    def __init__(self, graphones: Sequence[tuple[str, Phones]], model: NgramModel) -> None:
        """`graphones` are the model's symbols in order, with those of each letter adjacent."""
        self.graphones, self.ngrams = graphones, model
        letters = [letter for letter, _ in graphones]
        firsts = [n for n, letter in enumerate(letters) if not n or letter != letters[n - 1]]
        self._letters = {letters[first]: index for index, first in enumerate(firsts)}
        self._phones: list[Phones] = [()] * FIRST_SYMBOL + [phones for _, phones in graphones]
        starts = FIRST_SYMBOL + np.array([*firsts, len(letters)], np.int32)
        self._search = kernel.BeamSearch(model, starts, ngrams.START, ngrams.END)

    @classmethod
    def train(cls, entries: Sequence[Entry]) -> Self:
        examples = _examples(entries)
        letters, letter_starts, alphabet = _numbered([word for word, _ in examples])
        chunks, chunk_phones = _align(letters, letter_starts, [phones for _, phones in examples])
        if not (is_aligned := chunks >= 0).any():
            raise InputError("has no word from which to learn its spelling", entries[0].path)
        keys = letters[is_aligned].astype(np.int64) * len(chunk_phones) + chunks[is_aligned]
        keys, symbols = np.unique(keys, return_inverse=True)
        pairs = (divmod(key, len(chunk_phones)) for key in keys.tolist())
        graphones = [(alphabet[letter], chunk_phones[chunk]) for letter, chunk in pairs]
        ends = np.cumsum(np.diff(letter_starts)[is_aligned[letter_starts[:-1]]])
        markers = np.tile([ngrams.END, ngrams.START], len(ends))
        text = np.roll(np.insert(symbols + FIRST_SYMBOL, np.repeat(ends, 2), markers), 1)
        n_symbol = FIRST_SYMBOL + len(graphones)
        return cls(graphones, ngrams.estimate(text, n_symbol, ORDER, _DISCOUNT_SCALE))

    @classmethod
    def cached(cls, entries: Sequence[Entry]) -> Self:
        """Return the model of these entries from the user's cache, after training it if need be."""
        import platformdirs

        lines = sorted({f"{base_word(entry.word)} {' '.join(entry.phones)}" for entry in entries})
        digest = hashlib.sha256(files.encode("\n".join([_METHOD, *lines]))).hexdigest()
        path = platformdirs.user_cache_path("pstrain") / "g2p" / f"{digest}.npz"
        with contextlib.suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return cls._read(path)
        if len(entries) > _SLOW_ENTRIES:
            log.info("Learning to guess pronunciations from %s, once.", entries[0].path)
        model = cls.train(entries)
        with contextlib.suppress(OSError):  # without a cache, the next run only takes longer
            model._write(path)
        return model

    @classmethod
    def _read(cls, path: Path) -> Self:
        with np.load(path) as saved:
            graphones = [(x, tuple(phones)) for x, phones in json.loads(str(saved["graphones"]))]
            return cls(graphones, NgramModel(*(saved[name] for name in NgramModel._fields)))

    def _write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.writing(path) as draft, draft.open("wb") as stream:
            np.savez(stream, graphones=json.dumps(self.graphones), **self.ngrams._asdict())
        for old in sorted(path.parent.glob("*.npz"), key=lambda p: -p.stat().st_mtime)[_N_CACHED:]:
            old.unlink()

    def guess(self, word: str, n_best: int = 1, min_share: float = 0) -> list[Phones]:
        """Return the likeliest pronunciations, each at least `min_share` as likely as the first.

        There are none if the dictionary lacks one of the word's letters. A mark or an apostrophe
        that it lacks is passed over.
        """
        known = within(_letters(word), self._letters)
        letters = [x for x in known if x in self._letters or x.isalnum()]
        if len(letters) > limits.GUESSED_LETTERS or not all(x in self._letters for x in letters):
            return []
        numbers = np.array([self._letters[letter] for letter in letters], np.int32)
        scores, paths = self._search.search(numbers, max(_BEAM_WIDTH, 4 * n_best), _BEAM_MARGIN)
        totals: dict[Phones, float] = defaultdict(float)  # several paths may sound alike
        n_path = 4 * n_best + 4
        for score, path in zip(scores.tolist(), paths[:n_path].tolist(), strict=False):
            if phones := tuple(chain.from_iterable(map(self._phones.__getitem__, path))):
                totals[phones[::-1]] += 10**score
        ranked = sorted(totals, key=totals.__getitem__, reverse=True)[:n_best]
        return [phones for phones in ranked if totals[phones] >= min_share * totals[ranked[0]]]


def _letters(word: str) -> str:
    """Return a word's symbols, last first. Accents, and the parts of Hangul, stand alone."""
    return unicodedata.normalize("NFD", loose(word))[::-1]


def _examples(entries: Iterable[Entry]) -> list[Example]:
    examples = {(_letters(base_word(entry.word)), entry.phones[::-1]) for entry in entries}
    limit = limits.GUESSED_LETTERS
    return sorted(x for x in examples if 0 < len(x[0]) <= limit and len(x[1]) <= 4 * limit)


def _numbered(texts: Sequence[Sequence[str]]) -> tuple[Int32, Ints, list[str]]:
    """Return the texts' symbols as numbers, where each text starts, and the symbols in order."""
    names = sorted(set(chain.from_iterable(texts)))
    numbers = {name: number for number, name in enumerate(names)}
    symbols = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int32)
    return symbols, np.cumsum([0, *map(len, texts)], dtype=np.int64), names


def _align(
    letters: Int32, letter_starts: Ints, pronunciations: Sequence[Phones]
) -> tuple[Int32, list[Phones]]:
    """Return each letter's chunk, or -1 in a word with too many phones, and each chunk's phones."""
    if not pronunciations:
        return letters, []
    phones, phone_starts, names = _numbered(pronunciations)
    ratio = np.quantile(np.diff(phone_starts) / np.diff(letter_starts), 0.99)
    max_phones = min(max(2, math.ceil(ratio)), _MAX_PHONES_PER_LETTER)
    chunks = np.zeros((len(phones) + 1, max_phones + 1), np.int32)
    chunk_phones: list[Phones] = [()]
    for length in range(1, max_phones + 1):
        last = np.resize(phones, len(phones) + length)[length - 1 :]
        keys = chunks[:, length - 1].astype(np.int64) * len(names) + last
        keys, indices = np.unique(keys, return_inverse=True)
        chunks[:, length] = len(chunk_phones) + indices
        pairs = (divmod(key, len(names)) for key in keys.tolist())
        chunk_phones += [(*chunk_phones[shorter], names[phone]) for shorter, phone in pairs]
    lattices = kernel.Lattices(letters, letter_starts, chunks, phone_starts, len(chunk_phones))
    table = np.ones(min(_MAX_TABLE, (int(letters.max()) + 1) * len(chunk_phones)))
    for _ in range(N_PASS):
        counts = lattices.expected_counts(table)
        table = counts / max(counts.max(), 1e-300)
    return lattices.best_chunks(table), chunk_phones
