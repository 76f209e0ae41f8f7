"""Error rates of words, sentences and phones, with confidence intervals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pstrain.decoding import recognizer, scoring
from pstrain.steps.testing import DecodingTask
from pstrain.text import lexicon as lexicons
from pstrain.text.lexicon import Lexicon

N_RESAMPLE = 2000
N_COMMONEST = 15
Texts = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Rate:
    """`low` and `high` bound the 95% interval, from a bootstrap over utterances."""

    errors: int
    total: int
    rate: float
    low: float
    high: float

    @classmethod
    def of(cls, counts: Sequence[tuple[int, int]]) -> "Rate":
        """`counts` has the errors and the total of each utterance."""
        table = np.array(counts or [(0, 0)], np.int64)
        generator = np.random.default_rng(0)
        draws = (generator.integers(len(table), size=len(table)) for _ in range(N_RESAMPLE))
        sums = np.array([table[drawn].sum(axis=0) for drawn in draws])
        low, high = np.quantile(sums[:, 0] / sums[:, 1].clip(1), [0.025, 0.975]).tolist()
        errors, total = table.sum(axis=0).tolist()
        if total and not errors:  # no resample can then show an error: take the binomial's bound
            high = 1 - 0.025 ** (1 / total)
        return cls(errors, total, errors / max(1, total), low, high)

    def __str__(self) -> str:
        interval = f"95% interval {self.low:.1%} to {self.high:.1%}"
        return f"{self.rate:.1%} ({self.errors}/{self.total}; {interval})"


def aligned(references: Texts, hypotheses: Texts, *, cased: bool) -> list[scoring.Sentence]:
    ids = [""] * len(references)
    return scoring.score(ids, references, hypotheses, scoring.Style(cased)).sentences


def of_words(sentences: Sequence[scoring.Sentence]) -> Rate:
    return Rate.of([(each.n_error, each.n_word) for each in sentences])


def of_sentences(sentences: Sequence[scoring.Sentence]) -> Rate:
    return Rate.of([(each.n_error > 0, 1) for each in sentences])


def of_phones(references: Texts, hypotheses: Texts, lexicon: Lexicon) -> Rate:
    return Rate.of(_phone_errors(references, hypotheses, lexicon))


def decode_phones(trial: DecodingTask, model: Path, n_worker: int) -> list[tuple[int, int]]:
    """Decode, and return the phone errors and the phones of each utterance."""
    words, tests = lexicons.load(trial.dictionary, model / "noisedict"), trial.recorded()
    with recognizer.Recognizer(model, words, trial.search, n_worker) as decoders:
        heard = decoders.decode([recognizer.Excerpt(trial.recording(x.entry)) for x in tests])
        hypotheses = [scoring.spoken(each.words, words) for each in heard]
    return _phone_errors([scoring.spoken(each.words, words) for each in tests], hypotheses, words)


def _phone_errors(references: Texts, hypotheses: Texts, lexicon: Lexicon) -> list[tuple[int, int]]:
    """Compare the words' first pronunciations, in the utterances whose words all have one."""
    numbers: dict[str, str] = {}  # scoring would split a phone's name at _ or .

    def phones(words: Sequence[str]) -> list[str]:
        names = (phone for word in words for phone in lexicon.entries[word].phones)
        return [numbers.setdefault(name, str(len(numbers))) for name in names]

    pairs = [
        (phones(said), phones(heard))
        for said, heard in zip(references, hypotheses, strict=True)
        if all(word in lexicon.entries for word in said)
    ]
    sentences = aligned([said for said, _ in pairs], [heard for _, heard in pairs], cased=True)
    return [(each.n_error, each.n_word) for each in sentences]


def commonest_errors(sentences: Sequence[scoring.Sentence]) -> list[tuple[str, str, int]]:
    """Return what was said, what was heard, and how often. One may be empty."""
    wrong = Counter(pair for each in sentences for pair in each.pairs if pair[0] != pair[1])
    return [(said or "", heard or "", n) for (said, heard), n in wrong.most_common(N_COMMONEST)]
