"""The estimator against Chen and Goodman's formulas, written out with dictionaries."""

import functools
import math
import random
from collections import Counter

import numpy as np
import pytest
from pocketsphinx import LogMath, NGramModel
from projects import refusal, succeed

import pstrain
from pstrain.text.language_model import LanguageModel


def sentences(n, seed=0):
    rng, words = random.Random(seed), [f"w{n}" for n in range(150)]
    weights = [1 / (n + 1) ** 1.3 for n in range(150)]
    return [rng.choices(words, weights, k=rng.randint(1, 9)) for _ in range(n)]


def kneser_ney(texts, order, vocabulary):
    """Return a function of a word and its context that gives their probability."""
    marked = [("<s>", *words, "</s>") for words in texts]
    raw = Counter(
        x[i : i + n] for x in marked for n in range(1, order + 1) for i in range(len(x) - n + 1)
    )
    counts = Counter(gram[1:] for gram in raw if gram[1:])
    counts.update({x: n for x, n in raw.items() if len(x) == order or x[0] == "<s>"})
    del counts["<s>",]

    @functools.cache
    def discounts(length):
        n = Counter(count for gram, count in counts.items() if len(gram) == length)
        if not all(n[k] for k in (1, 2, 3, 4)):
            return [0, 0.5, 1, 1.5]
        found = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
        return [0, *found] if min(found) > 0 else [0, 0.5, 1, 1.5]

    def probability(word, context):
        lower = probability(word, context[1:]) if context else 1 / (len(vocabulary) + 1)
        own = {gram[-1]: n for gram, n in counts.items() if gram[:-1] == context}
        if not own:
            return lower
        taken = {w: discounts(len(context) + 1)[min(n, 3)] for w, n in own.items()}
        return (own.get(word, 0) - taken.get(word, 0) + sum(taken.values()) * lower) / sum(
            own.values()
        )

    return probability


def read_arpa(path):
    """Return the same kind of function for a file, and the file's n-grams."""
    rows = [line.split("\t") for line in path.read_text().splitlines() if "\t" in line]
    grams = {tuple(row[1].split()): (float(row[0]), float([*row, 0][2])) for row in rows}

    def probability(word, context):
        if (*context, word) in grams:
            return 10 ** grams[*context, word][0]
        return 10 ** grams.get(context, (0, 0))[1] * probability(word, context[1:])

    return probability, grams


@pytest.mark.parametrize(("n_sentence", "order"), [(1, 3), (3, 5), (300, 1), (300, 3), (60, 4)])
def test_probabilities_follow_the_formulas_and_sum_to_one(tmp_path, n_sentence, order):
    texts, tests = sentences(n_sentence), sentences(8, seed=1)
    vocabulary = sorted({word for words in texts + tests for word in words})
    model = LanguageModel(texts, order, vocabulary)
    model.write(tmp_path / "lm")
    (written, grams), expected = read_arpa(tmp_path / "lm"), kneser_ney(texts, order, vocabulary)
    logs = []
    for words in (("<s>", *words, "</s>") for words in tests):
        for place in range(1, len(words)):
            case = words[place], words[max(0, place - order + 1) : place]
            assert written(*case) == pytest.approx(expected(*case), rel=1e-4)
            logs.append(math.log(expected(*case)))
    assert model.perplexity(tests) == pytest.approx((math.exp(-np.mean(logs)), 0), rel=1e-4)
    for context in [(), *(gram for gram in grams if len(gram) < order and gram[-1] != "</s>")]:
        assert sum(written(w, context) for w in (*vocabulary, "</s>")) == pytest.approx(1, abs=1e-4)


@pytest.fixture
def text(tmp_path):
    (tmp_path / "words.dict").write_text(
        "call K AO L\nmr M IH S T ER\nsmith S M IH TH\nfive F AY V\n"
    )
    (tmp_path / "text.txt").write_text("Call Mr. Smith. [coughs] Call 5!\r\n\r\ncall Zork")
    return tmp_path / "text.txt"


@pytest.mark.parametrize("name", ["words.lm", "words.lm.bin"])
def test_the_command_writes_what_pocketsphinx_loads(text, tmp_path, name):
    (tmp_path / "test.transcription").write_text("<s> CALL FIVE JONES </s> (u1)\n")
    given = "--dictionary", tmp_path / "words.dict", "--test", tmp_path / "test.transcription"
    outcome = succeed("lm", text, *given, "--language", "en", "--output", tmp_path / name)
    assert "3 sentences, 7 words" in outcome.out and "33.3% of the test's words" in outcome.out
    assert "cannot be recognised (1): zork" in outcome.err
    assert (tmp_path / "words.lm.dict").read_text().split()[:4] == ["call", "K", "AO", "L"]
    assert (tmp_path / name).read_bytes().startswith(b"\\data") == (name == "words.lm")
    loaded, model = NGramModel.readfile(str(tmp_path / name)), tmp_path / "plain.lm"
    pstrain.lm(text, dictionary=tmp_path / "words.dict", language="en", output=model)
    expected = math.log10(read_arpa(model)[0]("five", ("<s>", "call")))
    assert LogMath().log_to_log10(loaded.prob(["five", "call", "<s>"])) == pytest.approx(
        expected, abs=0.01
    )


def test_a_number_is_read_in_the_context_of_each_line(tmp_path):
    words = ["may", "five", "fifth", "apples"]
    (tmp_path / "words.dict").write_text("".join(f"{word} AH\n" for word in words))
    (tmp_path / "text").write_text("May 5\n5 apples\n")
    given = {"dictionary": tmp_path / "words.dict", "language": "en", "ids": "none"}
    arpa = pstrain.lm(tmp_path / "text", output=tmp_path / "a.lm", **given).output.read_text()
    assert "may fifth" in arpa and "five apples" in arpa
    assert "fifth apples" not in arpa


def test_bad_input_is_refused(text, tmp_path):
    given = "--dictionary", tmp_path / "words.dict", "--output"
    assert "named twice" in refusal("lm", text, *given, text)
    assert "from 1 to 5" in refusal("lm", text, *given, tmp_path / "x.lm", "--order", 6)
    assert "no rules for numbers" in refusal(
        "lm", text, *given, tmp_path / "x.lm", "--language", "xx"
    )
    text.write_text("...\n")
    assert "has no words" in refusal("lm", text, *given, tmp_path / "x.lm")
    assert not list(tmp_path.glob("x.*"))
