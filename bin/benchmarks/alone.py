"""Benchmarks that compare pstrain with itself on one thread, or with a bare Python."""

from collections.abc import Iterator

from benchmarks.projects import FRONT_END, Corpus
from benchmarks.report import Result
from benchmarks.timing import OURS, median, timed

_CONVERT = """
import pathlib, sys, soundfile, soxr
for source, target in zip(sys.argv[1::2], sys.argv[2::2]):
    samples, rate = soundfile.read(source)
    soundfile.write(target, soxr.resample(samples, rate, 44100).clip(-1, 1), 44100)
"""
N_FLAC, N_START = 500, 21


def flac(corpus: Corpus) -> Iterator[Result]:
    (folder := corpus.scratch / "flac").mkdir()
    names = corpus.ids[:N_FLAC]
    pairs = ((corpus.source / f"wav/{name}.wav", f"{n}.flac") for n, name in enumerate(names))
    timed([OURS / "python", "-c", _CONVERT, *(path for pair in pairs for path in pair)], folder)
    ids = [f"{copy}/{n}" for copy in range(5) for n in range(len(names))]
    for copy in range(5):
        (folder / str(copy)).symlink_to(".")
    (folder / "list").write_text("".join(f"{name}\n" for name in ids))
    flags = [*FRONT_END, *"-c list -di . -ei flac -eo mfc -resample down".split()]  # noqa: SIM905
    for n, threads in (1, "1 thread"), (2, "2 threads"):
        command = [OURS / "sphinx_fe", *flags, "-nthreads", n]
        cost = median(
            timed([*command, "-do", f"out{n}-{x}"], folder) for x in range(corpus.repeats)
        )
        yield Result(f"sphinx_fe, {len(ids):,} FLAC files at 44.1 kHz, {threads}", cost)


def start(corpus: Corpus) -> Iterator[Result]:
    for words in (
        ("python", "-c", "pass"),
        ("bw", "--version"),
        ("pstrain", "--version"),
        ("pstrain", "train", "--help"),
        ("tiestate", "-example", "yes"),
        ("bldtree", "-example", "yes"),
        ("bw", "-example", "yes"),
    ):
        costs = (timed([OURS / words[0], *words[1:]], corpus.scratch) for _ in range(N_START))
        yield Result(f"`{' '.join(words)}`", median(costs))


ROWS = {"flac": flac, "start": start}
