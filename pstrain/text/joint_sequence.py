"""Grapheme-to-phoneme conversion (G2P) by a joint-sequence model (Bisani and Ney).

Training aligns the letters of each dictionary word with its phones, by expectation-maximisation
(EM). Each letter gets a chunk, which is a run of zero or more phones. A letter with its chunk is
called a graphone. An n-gram model of graphones is then estimated. It reads each word backwards,
from the last letter to the first.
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

ORDER = 8  # graphones in the longest n-gram
N_PASS = 8  # passes of EM, to align letters with phones
_DISCOUNT_SCALE = 1.1  # on held-out English words, a little more smoothing is better
_MAX_PHONES_PER_LETTER = 6  # for scripts that write syllables; an alphabet needs only 2
_MAX_TABLE = 1 << 24  # probabilities in EM's table; past this, rare graphones share one
_BEAM_WIDTH = 32  # paths that the search keeps after each letter
_BEAM_MARGIN = 5.0  # powers of ten; a path that is further behind the best one is dropped
_METHOD = f"1 {ORDER} {N_PASS} {_DISCOUNT_SCALE}"  # in the cache's key; raise 1 if training changes
_N_CACHED = 8  # models that the user's cache folder keeps
_SLOW_ENTRIES = 20_000  # training on a larger dictionary takes long enough to tell the user

Example = tuple[str, Phones]  # a word's letters and its phones, both from last to first


class JointSequenceModel:
    """A model that guesses pronunciations from spelling. Create one with `train` or `cached`."""

    def __init__(self, graphones: Sequence[tuple[str, Phones]], model: NgramModel) -> None:
        """Prepare the beam search that guesses pronunciations with the n-gram `model`.

        A graphone is a letter with the phones that it stands for. `graphones` lists the one for
        each symbol of the model, and is sorted by letter.
        """
        self.graphones = graphones
        self.ngrams = model
        first_graphone: dict[str, int] = {}
        for index, (letter, _) in enumerate(graphones):
            first_graphone.setdefault(letter, index)
        self._letters = {letter: number for number, letter in enumerate(first_graphone)}
        self._phones: list[Phones] = [()] * FIRST_SYMBOL + [phones for _, phones in graphones]
        starts = FIRST_SYMBOL + np.array([*first_graphone.values(), len(graphones)], np.int32)
        self._search = kernel.BeamSearch(model, starts, ngrams.START, ngrams.END)

    @classmethod
    def train(cls, entries: Sequence[Entry]) -> Self:
        """Train a model on the entries of a pronunciation dictionary."""
        examples = _examples(entries)
        letters, letter_starts, alphabet = _numbered([word for word, _ in examples])
        chunks, chunk_phones = _align(letters, letter_starts, [phones for _, phones in examples])
        is_aligned = chunks >= 0
        if not is_aligned.any():
            raise InputError("has no word from which pronunciations can be learnt", entries[0].path)
        # Number the distinct graphones, in the order of their letters.
        keys = letters[is_aligned].astype(np.int64) * len(chunk_phones) + chunks[is_aligned]
        keys, symbols = np.unique(keys, return_inverse=True)
        pairs = (divmod(key, len(chunk_phones)) for key in keys.tolist())
        graphones = [(alphabet[letter], chunk_phones[chunk]) for letter, chunk in pairs]

        # Make each word a sentence: put END and START after it, then move the last START first.
        is_word_aligned = is_aligned[letter_starts[:-1]]
        word_ends = np.cumsum(np.diff(letter_starts)[is_word_aligned])
        markers = np.tile([ngrams.END, ngrams.START], len(word_ends))
        text = np.insert(symbols + FIRST_SYMBOL, np.repeat(word_ends, 2), markers)
        text = np.roll(text, 1)
        n_symbol = FIRST_SYMBOL + len(graphones)
        return cls(graphones, ngrams.estimate(text, n_symbol, ORDER, _DISCOUNT_SCALE))

    @classmethod
    def cached(cls, entries: Sequence[Entry]) -> Self:
        """Return a G2P model for these dictionary entries, training it only if it is not cached.

        A newly trained model is saved in the user's cache folder.
        """
        import platformdirs

        lines = sorted({f"{base_word(entry.word)} {' '.join(entry.phones)}" for entry in entries})
        digest = hashlib.sha256(files.encode("\n".join([_METHOD, *lines]))).hexdigest()
        path = platformdirs.user_cache_path("pstrain") / "g2p" / f"{digest}.npz"
        with contextlib.suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return cls._read(path)
        if len(entries) > _SLOW_ENTRIES:
            log.info(
                "Learning to guess pronunciations from %s. This is done once.", entries[0].path
            )
        model = cls.train(entries)
        with contextlib.suppress(OSError):  # without a cache, the next run only takes longer
            model._write(path)
        return model

    @classmethod
    def _read(cls, path: Path) -> Self:
        with np.load(path) as saved:
            pairs = json.loads(str(saved["graphones"]))
            graphones = [(letter, tuple(phones)) for letter, phones in pairs]
            return cls(graphones, NgramModel(*(saved[name] for name in NgramModel._fields)))

    def _write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.writing(path) as draft, draft.open("wb") as stream:
            np.savez(stream, graphones=json.dumps(self.graphones), **self.ngrams._asdict())
        newest_first = sorted(path.parent.glob("*.npz"), key=lambda file: -file.stat().st_mtime)
        for old in newest_first[_N_CACHED:]:
            old.unlink()

    def guess(self, word: str, n_best: int = 1, min_share: float = 0) -> list[Phones]:
        """Return up to `n_best` pronunciations of a word, the likeliest first.

        A pronunciation is dropped if its probability is less than `min_share` times the best one's.
        The list is empty if the word has a letter that the dictionary never uses. An accent or an
        apostrophe that the dictionary never uses is ignored.
        """
        simplified = within(_letters(word), self._letters)
        letters = [letter for letter in simplified if letter in self._letters or letter.isalnum()]
        if len(letters) > limits.GUESSED_LETTERS:
            return []
        if not all(letter in self._letters for letter in letters):
            return []
        numbers = np.array([self._letters[letter] for letter in letters], np.int32)
        scores, paths = self._search.search(numbers, max(_BEAM_WIDTH, 4 * n_best), _BEAM_MARGIN)
        # Several sequences of graphones may give the same phones. Their probabilities are added.
        totals: dict[Phones, float] = defaultdict(float)
        n_path = 4 * n_best + 4
        for score, path in zip(scores.tolist(), paths[:n_path].tolist(), strict=False):
            phones = tuple(chain.from_iterable(map(self._phones.__getitem__, path)))
            if phones:
                totals[phones[::-1]] += 10**score
        ranked = sorted(totals, key=totals.__getitem__, reverse=True)[:n_best]
        return [phones for phones in ranked if totals[phones] >= min_share * totals[ranked[0]]]


def _letters(word: str) -> str:
    """Return a word's letters from last to first. Accents and Hangul jamo count as letters."""
    return unicodedata.normalize("NFD", loose(word))[::-1]


def _examples(entries: Iterable[Entry]) -> list[Example]:
    """Return the distinct (letters, phones) pairs of a dictionary, sorted, to train G2P on.

    Extremely long words are left out.
    """
    examples = {(_letters(base_word(entry.word)), entry.phones[::-1]) for entry in entries}
    limit = limits.GUESSED_LETTERS
    return sorted(
        (letters, phones)
        for letters, phones in examples
        if 0 < len(letters) <= limit and len(phones) <= 4 * limit
    )


def _numbered(texts: Sequence[Sequence[str]]) -> tuple[Int32, Ints, list[str]]:
    """Encode sequences of letters or phones as one array of numbers.

    Return that array, the index at which each sequence starts (and the last one ends), and the
    letter or phone that each number stands for.
    """
    names = sorted(set(chain.from_iterable(texts)))
    numbers = {name: number for number, name in enumerate(names)}
    symbols = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int32)
    return symbols, np.cumsum([0, *map(len, texts)], dtype=np.int64), names


def _align(
    letters: Int32, letter_starts: Ints, pronunciations: Sequence[Phones]
) -> tuple[Int32, list[Phones]]:
    """Align the letters of all dictionary words with their phones, by the EM algorithm.

    Each letter gets a chunk, which is a sequence of zero or more phones. Return the index of each
    letter's chunk, and the phones of each chunk. All letters of a word get -1 if the word has too
    many phones to be aligned.
    """
    if not pronunciations:
        return letters, []
    phones, phone_starts, names = _numbered(pronunciations)
    ratio = np.quantile(np.diff(phone_starts) / np.diff(letter_starts), 0.99)
    max_phones = min(max(2, math.ceil(ratio)), _MAX_PHONES_PER_LETTER)
    # chunks[i, n] is the number of the chunk of n phones that starts at phone i.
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
