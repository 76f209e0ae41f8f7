"""Benchmarks of the subcommands that work on text and on lists of recordings."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import soundfile

from benchmarks.bench import Bench, Peer
from benchmarks.inputs import (
    ENGLISH_DICTIONARY,
    RATE,
    Inputs,
    english_words,
    length,
    sentences,
    write_lines,
)
from benchmarks.report import Result

_WITH_EMPTY_CACHE = "sh", "-c", 'XDG_CACHE_HOME=$PWD exec "$@"', "sh"
_LM = "--dictionary=en-us", "--output=text.lm"


def _kenlm(text: Path) -> Peer:
    files = "--text", text, "--arpa=text.lm", "--temp_prefix=."
    return Peer("KenLM", [["lmplz", "--order=3", "--memory=200M", "--discount_fallback", *files]])


def lm(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    def make(n_sentence: int, folder: Path) -> None:
        write_lines(folder / "text.txt", map(" ".join, sentences(n_sentence)))

    for scale in bench.scales:
        n_sentence = 20_000 * scale
        text = inputs.made(f"prose-{scale}", partial(make, n_sentence)) / "text.txt"
        title = f"`lm`, {10 * n_sentence:,} words"
        yield bench.compare(title, ["pstrain", "lm", text, *_LM], _kenlm(text))


def numbers(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    """KenLM does not read numbers out, so it is no peer here."""

    def make(n_number: int, folder: Path) -> None:
        chosen = random.Random(0).sample(range(1_000_000), n_number)
        write_lines(folder / "text.txt", (f"the total is {number} today" for number in chosen))

    for scale in bench.scales:
        n_number = 2000 * scale
        text = inputs.made(f"numbers-{scale}", partial(make, n_number)) / "text.txt"
        yield bench.compare(f"`lm`, {n_number:,} different numbers", ["pstrain", "lm", text, *_LM])


def g2p(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    """Train on a part of PocketSphinx's dictionary, and guess other words."""

    def make(n_word: int, folder: Path) -> None:
        known = set(english_words()[:n_word])
        lines = ENGLISH_DICTIONARY.read_text().splitlines()
        write_lines(folder / "known.dict", (line for line in lines if line.split()[0] in known))
        write_lines(folder / "words.txt", english_words()[-n_word // 20 :])

    for scale in bench.scales:
        n_word = 10_000 * scale
        folder = inputs.made(f"g2p-{scale}", partial(make, n_word))
        command = ["pstrain", "g2p", folder / "words.txt", "--dictionary", folder / "known.dict"]
        title = f"`g2p`, learning {n_word:,} words and guessing {n_word // 20:,}"
        yield bench.compare(title, [*_WITH_EMPTY_CACHE, *command])


def score(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    """Both sides print every alignment. jiwer takes no ids, so it gets files without them."""

    def make(n_row: int, folder: Path) -> None:
        rng = random.Random(0)
        said = sentences(n_row)
        heard = [_misheard(words, rng) for words in said]
        for name, rows in ("said", said), ("heard", heard):
            lines = list(map(" ".join, rows))
            write_lines(folder / f"{name}.txt", lines)
            write_lines(folder / f"{name}.trn", (f"{x} (utt_{n})" for n, x in enumerate(lines)))

    for scale in bench.scales:
        n_row = 10_000 * scale
        folder = inputs.made(f"score-{scale}", partial(make, n_row))
        jiwer = ["jiwer", "-r", folder / "said.txt", "-h", folder / "heard.txt", "--align"]
        command = ["pstrain", "score", folder / "said.trn", folder / "heard.trn"]
        yield bench.compare(f"`score`, {n_row:,} rows", command, Peer("jiwer", [jiwer]))


def _misheard(words: list[str], rng: random.Random) -> list[str]:
    """Replace a tenth of the words, and make a few deletions and insertions."""
    heard = []
    for word in words:
        other = rng.choice(english_words())
        heard += rng.choices([[word], [other], [], [word, other]], [84, 10, 3, 3])[0]
    return heard


def mix(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    def make_speech(seconds: int, folder: Path) -> None:
        clips = inputs.clips(seconds)
        source = f"{{name: a, audio: {clips / 'wav'}, transcription: {clips / 'text.txt'}}}"
        _write_recipe(folder, source, "trim: true", "split: {validation: 0, test: 0}")

    def make_table(n_row: int, folder: Path) -> None:
        """Write a table like Common Voice's. Its clips are short, so the audio costs little."""
        (folder / "clips").mkdir()
        samples = inputs.utterances[0].samples()
        rows = ["client_id\tpath\tsentence\taccents"]
        for number, words in enumerate(sentences(n_row)):
            start = number % (len(samples) - RATE // 10)
            clip = samples[start : start + RATE // 10]
            soundfile.write(folder / f"clips/{number}.wav", clip, RATE)
            accent = "Irish" if number % 3 else "Welsh"
            rows.append(f"s{number % 500}\t{number}.wav\t{' '.join(words).capitalize()}.\t{accent}")
        write_lines(folder / "validated.tsv", rows)
        files = f"audio: {folder / 'clips'}, transcription: {folder / 'validated.tsv'}"
        _write_recipe(folder, f"{{name: a, {files}, keep: {{accents: [Irish]}}}}", "hours: 0.02")

    recipes = {}
    for scale in bench.scales:
        seconds, n_row = 180 * scale, 10_000 * scale
        trimmed = inputs.made(f"mix-speech-{scale}", partial(make_speech, seconds))
        recipes[f"`mix`, trimming {length(seconds)}"] = trimmed
        filtered = inputs.made(f"mix-table-{scale}", partial(make_table, n_row))
        recipes[f"`mix`, choosing among {n_row:,} recordings"] = filtered
    for title, folder in sorted(recipes.items()):
        # The output is written beside the recipe, so each run has its own copy of that.
        steps = {"": ["cp", folder / "recipe.yaml", "."], title: ["pstrain", "mix", "recipe.yaml"]}
        yield bench.compare_steps(steps)[-1]


def _write_recipe(folder: Path, source: str, *settings: str) -> None:
    lines = f"sources: [{source}]", "dictionary: en-us", "script: Latin", *settings
    write_lines(folder / "recipe.yaml", lines)


ROWS = {"lm": lm, "numbers": numbers, "g2p": g2p, "score": score, "mix": mix}
